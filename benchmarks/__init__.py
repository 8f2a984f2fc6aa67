"""The scripts behind docs/benchmarks.md: measurements too slow or too noisy for a test."""
