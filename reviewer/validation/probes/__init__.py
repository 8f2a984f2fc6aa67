"""Probes: one-operator models, generated for the converters that a change touches."""
