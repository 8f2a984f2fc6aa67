"""`torch-argument-ignored` finds arguments that a converter neither reads nor refuses."""
