"""Validates upstream's commits to the ONNX, PyTorch and TFLite importers, or the undoing of each.

Usage: python -m benchmarks.probes.fixes replay|undo TVM_CLONE PYTHON [COMMIT...]

PYTHON has the apache-tvm 0.26.0 wheel, which fits the commits from 5 July to 22 August 2026.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from reviewer.engine.caches import cache_folder
from reviewer.validation.report import Validation

from .checkout import FRONTEND, Checkout

LAST = "5d4dc87213"
JOBS = (1, 2, 8)
SINCE = "2026-07-05T00:00Z"


def commits(clone: str) -> dict[str, str]:
    folders = [str(FRONTEND / each) for each in ("onnx", "torch", "tflite")]
    log = ["git", "-C", clone, "log", f"--since={SINCE}", "--format=%h %s", "--abbrev=10", LAST]
    lines = subprocess.check_output([*log, "--", *folders], text=True).splitlines()
    return dict(line.split(" ", 1) for line in lines)


def validated(clone: str, python: str, commit: str, *, is_undone: bool) -> list[Validation]:
    """Validate a commit or its reversal.

    A reversal is run with each of `JOBS`, on its own cache.
    """
    old, new = (commit, f"{commit}^") if is_undone else (f"{commit}^", commit)
    with tempfile.TemporaryDirectory() as folder:
        checkout = Checkout(Path(folder, "tvm"), f"--python={python}")
        subprocess.run(["git", "clone", "-qn", "--shared", clone, checkout.root], check=True)
        checkout.git("checkout", "--quiet", old)
        checkout.git("restore", f"--source={new}", str(FRONTEND))
        if not is_undone:
            return [checkout.validate()]
        reports = []
        for jobs in JOBS:
            checkout.variables = {"REVIEWER_CACHE_DIR": str(cache_folder() / f"with-{jobs}-jobs")}
            reports.append(checkout.validate(f"--jobs={jobs}"))
        return reports


def main(mode: str, clone: str, python: str, *only: str) -> None:
    is_undone = {"replay": False, "undo": True}[mode]
    chosen = {name: title for name, title in commits(clone).items() if name in only or not only}
    if is_undone:  # A sweeping change that passes through the frontend is not a fix.
        chosen = {e: title for e, title in chosen.items() if "ONNX]" in title or "Torch]" in title}
    verdicts: Counter[str] = Counter()
    reached = 0
    for commit, title in chosen.items():
        report, *others = validated(clone, python, commit, is_undone=is_undone)
        if any(each != report for each in others):
            verdicts["depends on the jobs"] += 1
            print(f"{commit}: the report depends on the number of jobs")
        lines = {line for each in report.operators for line in each.changed_lines_run}
        verdicts[report.verdict] += 1
        reached += bool(lines)
        print(f"{commit} {report.verdict}, {len(lines)} changed lines ran; {title}")
        for each in () if is_undone else report.failures:
            print(f"    {each.cases} x {each.model}: {each.detail}; {each.right}; {each.wrong}")
        print("".join(f"    {problem}\n" for problem in report.problems), end="", flush=True)
    print(f"Changed code ran for {reached} of {len(chosen)}: {dict(verdicts)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
