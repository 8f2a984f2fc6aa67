"""The repository's own tests: running them, making cases of their models, and writing more."""
