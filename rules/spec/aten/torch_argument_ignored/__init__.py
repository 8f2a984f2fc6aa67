"""The `torch-argument-ignored` rule."""
