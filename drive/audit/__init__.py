"""How good a recording is: whether its frames bear out its log, its crashes, and its grade."""
