"""Runs cases in worker processes: the pool of jobs, process supervision and the result cache."""
