"""The car: its units, state, cameras and motion."""
