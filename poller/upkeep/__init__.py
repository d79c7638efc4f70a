"""What one poller does for the whole cluster."""
