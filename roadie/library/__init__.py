"""Songs and previews on shared storage, and their index in Redis."""
