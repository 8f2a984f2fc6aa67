"""The `test-arguments` rule."""
