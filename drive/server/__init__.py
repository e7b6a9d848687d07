"""The link to the car: sockets, sessions, recording and the model that drives."""
