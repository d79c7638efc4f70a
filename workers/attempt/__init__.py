"""One try at a piece of work: its lease, its heartbeat and its turn on the connection."""
