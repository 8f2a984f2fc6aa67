"""The `infer-value-try` rule."""
