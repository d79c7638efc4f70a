"""`roadie init`."""
