"""A World made of a generated track, and its expert driver."""
