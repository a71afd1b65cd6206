"""Training from files, and retraining from a sample of the stream."""
