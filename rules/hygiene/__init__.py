"""Rules about what development leaves behind."""
