"""Validates upstream's commits to the ONNX, PyTorch and TFLite importers, or the undoing of each.

Usage: python -m benchmarks.probes.fixes replay|undo TVM_CLONE PYTHON [COMMIT...]

PYTHON has the apache-tvm 0.26.0 wheel, which fits the commits from 5 July to 22 August 2026.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from reviewer.validation.report import Validation

from .checkout import FRONTEND, Checkout

LAST = "5d4dc87213"
SINCE = "2026-07-05T00:00Z"


def commits(clone: str) -> dict[str, str]:
    folders = [str(FRONTEND / each) for each in ("onnx", "torch", "tflite")]
    log = ["git", "-C", clone, "log", f"--since={SINCE}", "--format=%h %s", "--abbrev=10", LAST]
    lines = subprocess.check_output([*log, "--", *folders], text=True).splitlines()
    return dict(line.split(" ", 1) for line in lines)


def extracted(clone: str, commit: str, folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "-C", clone, "archive", commit, str(FRONTEND)])
    subprocess.run(["tar", "-x", "-C", str(folder)], input=archive, check=True)
    return folder / FRONTEND


def validated(clone: str, python: str, commit: str, *, is_undone: bool) -> Validation:
    old, new = (commit, f"{commit}^") if is_undone else (f"{commit}^", commit)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        base = extracted(clone, old, folder / "old")
        checkout = Checkout(folder / "checkout", base, f"--python={python}")
        checkout.replace_frontend(extracted(clone, new, folder / "new"))
        return checkout.regression_or_whole() if is_undone else checkout.validate()


def main(mode: str, clone: str, python: str, *only: str) -> None:
    is_undone = {"replay": False, "undo": True}[mode]
    chosen = {name: title for name, title in commits(clone).items() if name in only or not only}
    if is_undone:  # A sweeping change that passes through the frontend is not a fix.
        chosen = {e: title for e, title in chosen.items() if "ONNX]" in title or "Torch]" in title}
    verdicts: Counter[str] = Counter()
    reached = 0
    for commit, title in chosen.items():
        report = validated(clone, python, commit, is_undone=is_undone)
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
