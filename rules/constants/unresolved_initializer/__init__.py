"""The `unresolved-initializer` rule."""
