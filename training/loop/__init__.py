"""The trainer that steering and signs share."""
