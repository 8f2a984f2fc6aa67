"""The `numpy-int-shape` rule."""
