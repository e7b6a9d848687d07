"""Where the road lies in a recording, as the shipped road network makes it out."""
