"""Rules for dtypes that differ from the model's."""
