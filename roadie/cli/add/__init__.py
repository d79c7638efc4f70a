"""`roadie add`."""
