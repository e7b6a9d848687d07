"""Traffic sign recognition."""
