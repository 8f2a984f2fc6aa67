"""Builds edits, and writes them safely."""
