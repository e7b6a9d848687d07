"""Recordings: finding and reading them, and the path that they drove."""
