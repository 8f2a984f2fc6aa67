"""Reads a model as a graph of nodes, and writes any subgraph as a case of its own.

Each node is kept as Python source, which runs the reference and also becomes the script.
"""
