"""Times `--model changed` with an empty cache, on edits to converters chosen at random.

Usage: python -m benchmarks.probes.speed harmful|harmless EDITS_OF_EACH_FRAMEWORK [OTHER_CHECKOUT]

With another checkout of this project, each edit is validated by both, one after the other.
"""

import resource
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from .checkout import Checkout, installed_frontend
from .mutations import HARMFUL, HARMLESS, draw

SEED = 1
THIS_CHECKOUT = str(Path(__file__).parents[2])


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: int


def timed(checkout: Checkout, reviewer: str) -> Timing:
    """`megabytes` is of the largest process so far, in this run or an earlier one."""
    with tempfile.TemporaryDirectory() as cache:
        checkout.variables = {"REVIEWER_CACHE_DIR": cache, "PYTHONPATH": reviewer}
        began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        problems = checkout.validate().problems
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        assert not problems, problems
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Timing(time.monotonic() - began, cpu, after.ru_maxrss // 1024)


def main(kind: str, count: str, *other: str) -> None:
    edits = {"harmful": HARMFUL, "harmless": HARMLESS}[kind]
    for framework in ("onnx", "torch"):
        drawn = (e for e in draw(installed_frontend(), edits, SEED) if e.file.startswith(framework))
        rows = []
        for mutation in islice(drawn, int(count)):
            with tempfile.TemporaryDirectory() as folder:
                checkout = Checkout.of_installed_tvm(Path(folder))
                (checkout.frontend / mutation.file).write_bytes(mutation.data)
                rows.append([timed(checkout, each) for each in (THIS_CHECKOUT, *other)])
            print(*(f"{e.cpu_seconds:6.1f} s" for e in rows[-1]), mutation.name, flush=True)
        for name, timings in zip(("this", *other), zip(*rows, strict=True), strict=True):
            seconds, cpu, megabytes = zip(*timings, strict=True)
            print(
                f"{framework}, {name}: median {median(seconds):.0f} s,",
                f"at most {max(seconds):.0f} s; {sum(cpu):.0f} s of CPU in all;",
                f"no process over {max(megabytes)} MB",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
