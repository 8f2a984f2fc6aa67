"""The repository's own tests: which a change breaks or needs, their models, and the missing one."""
