"""A World made of a recording."""
