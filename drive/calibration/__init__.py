"""A camera and a car, worked out from a recording of them."""
