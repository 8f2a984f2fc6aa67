"""Runs a script for each cause in an audit, and prints those that fail as the audit says.

Usage: python -m benchmarks.probes.confirm AUDIT.json...

causes.toml joins the causes that are one bug, and leaves out the limits that TVM states.
"""

import importlib
import multiprocessing
import os
import re
import sys
import traceback
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from reviewer.toml import parse_toml
from reviewer.validation.audit_report import Audit, by_cause
from reviewer.validation.report import CaseFailure
from reviewer.validation.saved import AUDIT, load_reports

_FAILS_AS_REPORTED = 3
_SECONDS = 120
_CHECK = "InternalError: Check failed: "


def name_in(patterns: Mapping[str, str], failure: CaseFailure) -> str | None:
    operator = re.sub(r"^aten\.(\w+).*", r"\1", failure.operator)
    text = f"{operator} by {failure.route}, {failure.kind}: {failure.model}: {failure.detail}"
    return next((name for name, each in patterns.items() if re.search(each, text)), None)


def run_script(failure: CaseFailure) -> None:
    """Run a script, and exit with how it failed. Called in a fork, to load the frameworks once."""
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    for name in [each for each in sys.modules if each.startswith("reviewer")]:
        sys.modules[name] = None  # type: ignore[assignment] # Importing it now fails.
    try:
        exec(compile(failure.reproducer or "", "script", "exec"), {"__name__": "__main__"})
    except Exception as error:
        files = [each.filename for each in traceback.extract_tb(error.__traceback__)]
        if failure.kind == "crash":
            is_alike = failure.detail.startswith(type(error).__name__)
        else:
            is_alike = isinstance(error, AssertionError) and not any("/tvm/" in e for e in files)
        sys.exit(_FAILS_AS_REPORTED if is_alike else 2)


def is_confirmed(failure: CaseFailure) -> bool:
    process = multiprocessing.get_context("fork").Process(target=run_script, args=[failure])
    process.start()
    process.join(_SECONDS)
    process.kill()
    process.join()
    status = process.exitcode or 0
    if failure.detail.startswith("it hung"):
        return status == 1
    return status < 0 if "worker crashed" in failure.detail else status == _FAILS_AS_REPORTED


def row(alike: Sequence[CaseFailure]) -> str:
    first = alike[0]
    others = len({each.operator for each in alike}) - 1
    operator = f"`{first.operator}` by {first.route}"
    if others:
        operator += f", and {others} more"
    if first.kind == "crash":
        what = f"At {first.stage}: {cell(first.detail.replace(_CHECK, ''), 80)}"
    else:
        what = f"{cell(first.wrong, 45)}, not {cell(first.right, 45)}"
        what = first.detail if first.wrong[:45] == first.right[:45] else what
    return f"| {operator} | {cell(first.model, 140)} | {what} |"


def cell(text: str, width: int) -> str:
    text = text if len(text) <= width else f"{text[:width]}…"
    return "`" + text.replace("`", "'").replace("|", "\\|") + "`"


def main(*reports: str) -> None:
    os.environ.update(TVM_FFI_DISABLE_TORCH_C_DLPACK="1", OMP_NUM_THREADS="1", TVM_NUM_THREADS="1")
    for name in ("torch._dynamo", "torchvision", "tvm.relax.frontend.torch", "onnx", "tflite"):
        importlib.import_module(name)
    labels = parse_toml(Path(__file__).with_name("causes.toml").read_text())
    bugs: dict[str, list[CaseFailure]] = {}
    outcomes: Counter[str] = Counter()
    for alike in by_cause(Audit.of(load_reports(reports, AUDIT)).failures):
        name = name_in(labels["same"], alike[0]) or alike[0].cause
        if name_in(labels["limits"], alike[0]):
            outcomes["not counted"] += 1
        elif is_confirmed(alike[0]):
            outcomes["confirmed"] += 1
            bugs.setdefault(name, []).extend(alike)
        else:
            outcomes["not confirmed"] += 1
            print(f"Not confirmed: {alike[0].model}: {alike[0].detail}", file=sys.stderr)
    print("| Operator | Smallest model | TVM gives |\n|---|---|---|")
    print(*map(row, bugs.values()), sep="\n")
    kinds = Counter(f"{each[0].route} {each[0].kind}" for each in bugs.values())
    print(f"{len(bugs)} bugs, of causes {dict(outcomes)}: {dict(kinds)}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
