"""The `test-arguments` rule: finds tests with parameters that pytest cannot supply."""
