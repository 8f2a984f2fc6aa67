"""Finds every node that keeps a model from working, and the smallest part that shows each."""
