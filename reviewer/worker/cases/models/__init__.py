"""Whole models as cases: the detectors, the fixed one-operator models, and a user's own."""
