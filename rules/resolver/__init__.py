"""Rules about evaluating graph values while a model is imported."""
