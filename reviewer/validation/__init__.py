"""Private. Compares models through a frontend before and after a change.

Only `worker` imports TVM and PyTorch, and it runs in a process of its own.
"""
