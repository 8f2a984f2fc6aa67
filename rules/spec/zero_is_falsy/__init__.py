"""The `zero-is-falsy` rule."""
