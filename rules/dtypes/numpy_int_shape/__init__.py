"""`numpy-int-shape` finds NumPy scalars where TVM needs Python ints, and converts them."""
