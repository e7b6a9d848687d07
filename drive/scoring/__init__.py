"""Models scored in either world, graded and ranked."""
