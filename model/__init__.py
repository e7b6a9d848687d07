"""What a network is and how to run it."""
