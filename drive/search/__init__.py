"""The search for scenarios that a model fails in."""
