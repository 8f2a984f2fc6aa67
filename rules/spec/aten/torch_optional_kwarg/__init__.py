"""`torch-optional-kwarg` finds reads of `node.kwargs` that may raise a KeyError."""
