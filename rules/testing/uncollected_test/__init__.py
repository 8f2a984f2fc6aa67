"""The `uncollected-test` rule."""
