"""Helpers that an edit copies into a frontend, where the only global names are `tvm` and `relax`.

A helper that replaces an operator takes that operator, followed by its arguments.
"""
