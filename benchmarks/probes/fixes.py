"""Validates each of upstream's frontend commits, and the undoing of each.

Usage: python -m benchmarks.probes.fixes TVM_CLONE PYTHON [COMMIT...]

PYTHON has the apache-tvm 0.26.0 wheel, which fits the commits from 5 July to 22 August 2026.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from .checkout import FRONTEND, Checkout

LAST = "5d4dc87213"
SINCE = "2026-07-05T00:00Z"


def commits(clone: str) -> dict[str, str]:
    """Those that say that they are to a frontend, and not sweeping changes that pass through it."""
    folders = [str(FRONTEND / each) for each in ("onnx", "torch")]
    log = ["git", "-C", clone, "log", f"--since={SINCE}", "--format=%h %s", "--abbrev=10", LAST]
    lines = subprocess.check_output([*log, "--", *folders], text=True).splitlines()
    found = (line.split(" ", 1) for line in lines)
    return {commit: title for commit, title in found if "ONNX]" in title or "Torch]" in title}


def extracted(clone: str, commit: str, folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "-C", clone, "archive", commit, str(FRONTEND)])
    subprocess.run(["tar", "-x", "-C", str(folder)], input=archive, check=True)
    return folder / FRONTEND


def main(clone: str, python: str, *only: str) -> None:
    chosen = {name: title for name, title in commits(clone).items() if name in only or not only}
    caught = blamed = 0
    for commit, title in chosen.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            before = extracted(clone, f"{commit}^", folder / "before")
            after = extracted(clone, commit, folder / "after")
            undoing = Checkout(folder / "undoing", after, f"--python={python}")
            undoing.replace_frontend(before)
            fixing = Checkout(folder / "fixing", before, f"--python={python}")
            fixing.replace_frontend(after)
            undone, fixed = undoing.regression_or_whole(), fixing.validate()
        caught += undone.verdict == "regressed"
        blamed += fixed.verdict == "regressed"
        print(f"{commit} undone: {undone.verdict}, fix: {fixed.verdict}; {title}", flush=True)
        for each in fixed.failures:
            print(f"    {each.cases} x {each.model}: {each.detail}; {each.right}; {each.wrong}")
        for problem in (*undone.problems, *fixed.problems):
            print(f"    {problem}")
    print(f"Of {len(chosen)}: undoing regressed {caught}, and the fix itself {blamed}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
