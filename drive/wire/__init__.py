"""The simulator's messages and the sockets that carry them."""
