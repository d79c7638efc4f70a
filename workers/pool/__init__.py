"""Celery and the slots."""
