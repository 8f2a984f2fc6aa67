"""`zero-is-falsy` finds truth tests that take a valid 0 for a missing value."""
