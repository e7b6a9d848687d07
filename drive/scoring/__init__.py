"""Models scored in either world, and the results in words."""
