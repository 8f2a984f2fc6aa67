"""Rules that check uses of TVM's Python API against TVM's own source."""
