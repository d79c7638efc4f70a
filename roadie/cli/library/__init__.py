"""`roadie library`."""
