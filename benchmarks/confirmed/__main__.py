"""Runs a model for each finding that the audit does not show, and fails if one is not confirmed.

Usage: python -m benchmarks.confirmed [MODULE...]
"""

import json
import pkgutil
import subprocess
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import tvm

from .model import Case

_SHOWN_VALUES = 4


def findings() -> list[dict[str, Any]]:
    frontend = Path(tvm.__file__).parent / "relax/frontend"
    check = [sys.executable, "-m", "reviewer", "check", "--select=ALL", "--output-format=json"]
    done = subprocess.run([*check, frontend], capture_output=True, cwd=frontend)
    return list(json.loads(done.stdout)["findings"])


def results(case: Case) -> tuple[str, str] | None:
    """TVM's result and the right one, if they differ."""
    run_tvm, run_reference = case.runs()
    right = np.asarray(run_reference())
    try:
        with redirect_stdout(sys.stderr):  # The ONNX frontend prints when it fails.
            actual = run_tvm()
    except Exception as error:
        return f"raises {type(error).__name__}", _values(right.ravel())
    if actual.shape != right.shape:
        return f"shape {actual.shape}", f"shape {right.shape}"
    wrong = ~np.isclose(actual, right, rtol=1e-2, atol=1e-3, equal_nan=True)
    if wrong.any():
        return _values(actual[wrong]), _values(right[wrong])
    return (str(actual.dtype), str(right.dtype)) if actual.dtype != right.dtype else None


def _values(array: Any) -> str:
    return ", ".join(f"{float(each):.3g}" for each in array[:_SHOWN_VALUES])


def main(names: list[str]) -> int:
    modules = (each.name for each in pkgutil.iter_modules([str(Path(__file__).parent)]))
    names = names or [each for each in modules if each not in ("__main__", "model")]
    cases = [case for name in names for case in import_module(f"{__package__}.{name}").CASES]
    found, confirmed = findings(), 0
    print("| Rule | Model | TVM gives | Right |\n|---|---|---|---|")
    for case in cases:
        if not any(e["rule"] == case.rule and case.mentions in e["message"] for e in found):
            print(f"| {case.rule} | {case.title} | NOT REPORTED | |")
        elif difference := results(case):
            print(f"| {case.rule} | {case.title} | {difference[0]} | {difference[1]} |")
            confirmed += 1
        else:
            print(f"| {case.rule} | {case.title} | NO DIFFERENCE | |")
    print(f"\n{confirmed} of {len(cases)} confirmed on TVM {tvm.__version__}.")
    return int(confirmed < len(cases))


sys.exit(main(sys.argv[1:]))
