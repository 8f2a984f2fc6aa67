"""Dtypes that differ from the model's."""
