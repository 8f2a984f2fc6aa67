"""Finds a failing model's *blockers*: the nodes at fault, each with a minimal example.

A *part* is a subgraph that is run as a model of its own. Operands from outside it are *frozen*:
replaced by the values that the reference computed. A blocker is then *bypassed*: left out of later
parts, with its results frozen, so that the search can go on past it.
"""
