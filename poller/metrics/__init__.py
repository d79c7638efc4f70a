"""`/metrics` for the whole cluster, and the poller's `/healthz`."""
