"""The `uncollected-test` rule: finds tests that pytest never runs."""
