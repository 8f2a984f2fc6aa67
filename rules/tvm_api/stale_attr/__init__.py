"""The `stale-attr` rule."""
