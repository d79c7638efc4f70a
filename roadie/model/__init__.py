"""Records and pure rules."""
