"""Other people's Keras files, rebuilt without running any code that they hold."""
