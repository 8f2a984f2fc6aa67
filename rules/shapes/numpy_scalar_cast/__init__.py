"""`numpy-scalar-cast` finds `int()` or `float()` of an array that may have a dimension."""
