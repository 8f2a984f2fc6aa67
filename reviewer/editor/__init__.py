"""The language server: findings and fixes for the files that are open in an editor."""
