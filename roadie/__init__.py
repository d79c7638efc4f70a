"""What every role shares, and the `roadie` command."""
