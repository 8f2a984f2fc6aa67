"""The `int32-index` rule."""
