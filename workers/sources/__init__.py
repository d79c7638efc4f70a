"""Where songs come from. A new source is a folder here, and a line in `registry.py`."""
