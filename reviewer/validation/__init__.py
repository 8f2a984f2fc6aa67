"""Takes cases through a frontend, before and after a change or with no change to judge.

This is the host's side. It imports no framework: `reviewer.worker` does, in other processes.
"""
