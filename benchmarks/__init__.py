"""Measurements of the whole product against the stand-ins."""
