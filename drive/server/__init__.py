"""The drive server."""
