"""Training and fine-tuning steering models."""
