"""The `resolver-misuse` rule."""
