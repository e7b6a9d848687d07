"""The web page beside the server: watch, take over, record, train and swap models."""
