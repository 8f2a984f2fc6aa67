"""Analyses a change to a frontend: its diff, the changed code that ran, and affected operators."""
