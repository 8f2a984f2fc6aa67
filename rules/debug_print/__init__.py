"""The `debug-print` rule."""
