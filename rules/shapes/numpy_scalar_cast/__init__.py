"""The `numpy-scalar-cast` rule."""
