"""Finds files, runs rules on them, and applies their fixes."""
