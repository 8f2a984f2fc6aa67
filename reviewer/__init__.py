"""A linter, autofixer and pull-request bot for Apache TVM's model frontends.

`reviewer.api` is the only public module. Every other module is private and may change.
"""

__all__ = ["__version__"]
__version__ = "0.1.0"
