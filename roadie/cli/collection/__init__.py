"""`roadie collection`."""
