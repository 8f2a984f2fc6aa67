"""Generators, a module for each family of operators. The registry imports every module here."""
