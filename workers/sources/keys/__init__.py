"""Songs in another key."""
