"""`torch-argument-position` finds arguments that are read from the wrong position."""
