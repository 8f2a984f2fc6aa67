"""`int32-index` finds indices and sizes that are cast to a narrow integer, and widens them."""
