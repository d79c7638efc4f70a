"""Roadie and the peer's way, in turn on the same stand-in: `python -m benchmarks.speed`."""
