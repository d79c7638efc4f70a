"""The home lab in two virtual machines. `scripts/lab` runs it, and pytest does not."""
