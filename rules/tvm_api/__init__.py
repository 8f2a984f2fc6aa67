"""Uses of TVM's Python API, checked against TVM's own source."""
