"""Rules about what a converter assumes of a value: its dtype, rank, size or constness."""
