"""Validates upstream's ONNX and PyTorch fixes with their own tests left in, or taken out.

Usage: python -m benchmarks.probes.own_tests with|without TVM_CLONE PYTHON [COMMIT...]

PYTHON has the apache-tvm 0.26.0 wheel. A test that is added is checked by plain pytest and ruff.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from reviewer.validation.report import Suggestion, SuiteResult

from .checkout import FRONTEND, Checkout
from .fixes import commits

_FINDING_TVM = "import importlib.util as u; print(u.find_spec('tvm').submodule_search_locations[0])"


@contextmanager
def checkout_of(clone: str, python: str, commit: str, *paths: str) -> Iterator[Checkout]:
    """The commit's parent, with its changes to these paths uncommitted."""
    with tempfile.TemporaryDirectory() as folder:
        checkout = Checkout(Path(folder, "tvm"), f"--python={python}")
        subprocess.run(["git", "clone", "-qn", "--shared", clone, checkout.root], check=True)
        checkout.git("checkout", "--quiet", f"{commit}^")
        checkout.git("restore", f"--source={commit}", *paths)
        yield checkout


def passes_plain_pytest(checkout: Checkout, python: str, test: Suggestion) -> bool:
    """In a copy of the wheel that has the checkout's frontend."""
    installed = subprocess.check_output([python, "-c", _FINDING_TVM], text=True).strip()
    name = re.findall(r"def (\w+)", test.code)[0]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(installed, f"{folder}/tvm", copy_function=os.symlink)
        shutil.rmtree(f"{folder}/tvm/relax/frontend")
        shutil.copytree(checkout.frontend, f"{folder}/tvm/relax/frontend")
        variables = {**os.environ, "PYTHONPATH": folder, "PYTHONDONTWRITEBYTECODE": "1"}
        command = [python, "-m", "pytest", f"{test.path}::{name}"]
        status = subprocess.run(command, cwd=checkout.root, env=variables, capture_output=True)
    # Only a pass, a failure or a crash, which is negative, is expected.
    assert status.returncode < 2, status.stdout
    return status.returncode == 0


def passes_ruff(checkout: Checkout, test: Suggestion) -> bool:
    commands = (
        [sys.executable, "-m", "ruff", *e, "-q", test.path]
        for e in (["check"], ["format", "--check"])
    )
    return not any(subprocess.run(each, cwd=checkout.root).returncode for each in commands)


def without_tests(clone: str, python: str, commit: str) -> bool:
    with checkout_of(clone, python, commit, str(FRONTEND)) as checkout:
        report = checkout.report("--model=changed", "--add-tests")
        result = report.tests or SuiteResult()
        tests = result.suggested
        is_good = all(
            passes_plain_pytest(checkout, python, e) and passes_ruff(checkout, e) for e in tests
        )
        checkout.git("restore", str(FRONTEND))
        is_good &= not any(passes_plain_pytest(checkout, python, each) for each in tests)
    added = subprocess.check_output(
        ["git", "-C", clone, "show", "--format=", commit, "--", "tests"]
    )
    theirs = sum(bool(re.match(rb"\+(?!\+\+).*\S", each)) for each in added.splitlines())
    ours = sum(bool(line.strip()) for each in tests for line in each.code.splitlines())
    print(f"  {report.verdict}; {len(tests)} tests of {ours} lines, and the author's {theirs}")
    print(f"  checked: {is_good}; broken: {result.broken}; untested: {result.untested}")
    print(*report.problems, *(each.code for each in tests), sep="\n")
    return bool(tests) and is_good


def with_tests(clone: str, python: str, commit: str) -> tuple[SuiteResult, float]:
    """Validate a commit with its tests left in. Also returns the seconds that the tests add."""
    with checkout_of(clone, python, commit, str(FRONTEND), "tests") as checkout:
        checkout.validate()
        seconds = []
        for models in ([], ["--model=tests"]):
            began = time.monotonic()
            report = checkout.validate(*models)
            seconds.append(time.monotonic() - began)
    result, added = report.tests or SuiteResult(), seconds[1] - seconds[0]
    print(f"  {report.verdict}; {result.ran} ran in {added:.0f} s; {len(result.need_change)} need")
    for each in (*result.suggested, *result.errors, *result.not_run, *report.problems):
        print(f"  {each}")
    for failure in report.failures:
        print(f"  {failure.test}: {failure.model}: {failure.detail}; {failure.wrong}")
    return result, added


def main(mode: str, clone: str, python: str, *only: str) -> None:
    fixes = {e: title for e, title in commits(clone).items() if re.search(r"ONNX]|Torch]", title)}
    written, results = [], []
    for commit in only or fixes:
        print(commit, fixes[commit], flush=True)
        if mode == "without":
            written.append(without_tests(clone, python, commit))
        else:
            results.append(with_tests(clone, python, commit))
    if written:
        print(f"{sum(written)} of {len(written)} got a test.")
    if results:
        needed = sum(bool(each.need_change) for each, _ in results)
        told = sum(bool(each.suggested or each.untested) for each, _ in results)
        seconds = [each for _, each in results]
        print(f"Of {len(results)}, {needed} have a test that needs them; {told} are told to add.")
        print(f"Tests add a median of {median(seconds):.0f} s, and at most {max(seconds):.0f} s.")


if __name__ == "__main__":
    main(*sys.argv[1:])
