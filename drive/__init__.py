"""Everything that moves a car. Nothing here imports TensorFlow."""
