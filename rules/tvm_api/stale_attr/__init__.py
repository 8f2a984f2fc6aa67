"""`stale-attr` finds reads of attributes that the operator's C++ does not declare."""
