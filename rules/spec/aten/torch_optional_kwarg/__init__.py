"""The `torch-optional-kwarg` rule."""
