"""The owner's console.

Every page is directly under `/console/` and every link is relative, so it works behind any path prefix.
"""
