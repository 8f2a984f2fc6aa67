"""Rules about the dtypes that converters choose."""
