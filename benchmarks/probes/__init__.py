"""Measures how well `reviewer validate` tells harmful edits to TVM from harmless ones."""
