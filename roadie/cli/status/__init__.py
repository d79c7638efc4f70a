"""`roadie status`."""
