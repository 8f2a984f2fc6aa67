"""Helpers that an edit copies into a frontend, where the only global names are `tvm` and `relax`.

One that stands in for an operator takes it, and then its arguments.
"""
