"""The commands that need no TensorFlow. Each imports its work when it runs."""
