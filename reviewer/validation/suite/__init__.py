"""Runs the repository's own tests, checks their models, and writes the test that a change lacks."""
