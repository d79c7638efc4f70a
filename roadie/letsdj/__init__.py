"""Everything that is said to lets.dj."""
