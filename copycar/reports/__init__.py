"""Pages and plots, for any report."""
