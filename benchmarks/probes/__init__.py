"""The figures for `reviewer validate --model changed`."""
