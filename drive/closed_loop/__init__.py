"""The one closed loop, over a World and a Driver, and its scores."""
