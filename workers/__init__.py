"""The Celery pools that search, preview and fetch."""
