"""Ranks and dimensions that a converter takes for granted."""
