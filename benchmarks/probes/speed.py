"""Times `--model changed` with an empty cache, on edits to converters chosen at random.

Usage: python -m benchmarks.probes.speed harmful|harmless [EDITS_OF_EACH_FRAMEWORK]

It runs in this process, so that it can add up what the workers tell of their time and memory.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from unittest.mock import patch

from reviewer.validation.options import Options
from reviewer.validation.outcomes import Outcome
from reviewer.validation.validate import validate_working_tree
from reviewer.validation.execution.supervisor import Worker

from .checkout import Checkout, installed_frontend
from .mutations import HARMFUL, HARMLESS, Mutation, draw

SEED = 1
_PARTS = {
    "import": "TVM",
    "compile": "TVM",
    "run": "TVM",
    "generate": "making cases",
    "export": "exporting",
}


class Timing(NamedTuple):
    seconds: float
    megabytes: int
    parts: Counter[str]


def timed(mutation: Mutation, folder: Path) -> Timing:
    checkout = Checkout(folder / "tvm", installed_frontend())
    (checkout.frontend / mutation.file).write_bytes(mutation.data)
    outcomes: list[Outcome] = []
    exchange = Worker._exchange

    def recording(*arguments: Any) -> Outcome:
        outcomes.append(outcome := exchange(*arguments))
        return outcome

    os.environ["REVIEWER_CACHE_DIR"] = str(folder / "cache")
    os.chdir(checkout.root)
    began, host = time.monotonic(), time.process_time()
    with patch.object(Worker, "_exchange", recording):
        report = validate_working_tree(
            "HEAD", Options(sys.executable, ("changed",)), lambda _: None
        )
    seconds = time.monotonic() - began
    parts = Counter({"reviewer's own process": round(1000 * (time.process_time() - host))})
    for stage, spent in (item for each in outcomes for item in each.seconds.items()):
        parts[_PARTS.get(stage, "loading and forking")] += round(1000 * spent)
    print(f"{seconds:5.1f} s {report.verdict}: {mutation.name}", flush=True)
    return Timing(seconds, max((each.megabytes for each in outcomes), default=0), parts)


def main(kind: str, count: str = "7") -> None:
    edits = {"harmful": HARMFUL, "harmless": HARMLESS}[kind]
    for framework in ("onnx", "torch"):
        drawn = draw(installed_frontend(), edits, SEED)
        timings = []
        for mutation in islice((e for e in drawn if e.file.startswith(framework)), int(count)):
            with tempfile.TemporaryDirectory() as folder:
                timings.append(timed(mutation, Path(folder)))
        seconds = [each.seconds for each in timings]
        parts = sum((each.parts for each in timings), Counter[str]())
        shares = ", ".join(f"{name} {n / parts.total():.0%}" for name, n in parts.most_common())
        print(f"{framework}: median {median(seconds):.0f} s, at most {max(seconds):.0f} s")
        print(f"  largest worker {max(each.megabytes for each in timings)} MB; {shares}")


if __name__ == "__main__":
    main(*sys.argv[1:])
