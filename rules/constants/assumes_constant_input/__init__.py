"""The `assumes-constant-input` rule."""
