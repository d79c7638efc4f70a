"""How things stand, and what is wrong."""
