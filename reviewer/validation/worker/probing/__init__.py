"""The worker's side of probes.

One worker serves both versions of a frontend. It loads TVM without either, and each task's fork
then loads the version that it needs. So a case is exported once, and TVM is loaded once.
"""
