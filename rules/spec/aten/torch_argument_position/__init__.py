"""The `torch-argument-position` rule."""
