"""Static analysis of Python: names, dataflow, conditions, calls and imports."""
