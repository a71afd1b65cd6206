"""Talking to the brokers outside any role: topics, one-off reads and shared state."""
