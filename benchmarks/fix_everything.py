"""Applies every fix, safe or not, to all of TVM, and looks for damage.

Usage: python -m benchmarks.fix_everything TVM_CLONE COMMIT...

Each commit gets a temporary checkout; the clone is only read. Needs ruff, from the dev extra.
"""

import argparse
import ast
import json
import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from reviewer.git import Repository

_FIX = ("reviewer", "fix", "--unsafe-fixes", "--select", "ALL")
# Undefined names, those that only a star import may define, and locals read too early.
_UNDEFINED = ("ruff", "check", "--isolated", "--no-cache", "--ignore-noqa", "--exit-zero")
_UNDEFINED_RULES = "--select=F405,F821,F822,F823"


def run(folder: Path, *command: str) -> subprocess.CompletedProcess[str]:
    # -I, since the checkout's folders must not stand in for the tools' modules.
    words = [sys.executable, "-I", "-m", *command]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True)


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*.py") if path.is_file()}


def differing(before: dict[Path, bytes], after: dict[Path, bytes]) -> list[Path]:
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def compiles(data: bytes) -> bool:
    """Whether it compiles. Parsing alone accepts a misplaced `return` or `nonlocal`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(ast.parse(data), "<file>", "exec")
        except SyntaxError:
            return False
    return True


def undefined_names(folder: Path) -> Counter[str]:
    found = json.loads(run(folder, *_UNDEFINED, _UNDEFINED_RULES, "--output-format=json").stdout)
    return Counter(f"{each['filename']}: {each['message']}" for each in found)


def try_commit(clone: Path, commit: str, folder: Path) -> list[str]:
    """Print the commit's row, and return its faults."""
    checkout = Repository(folder)
    checkout.run("clone", "--quiet", "--shared", "--no-checkout", str(clone), ".")
    checkout.run("checkout", "--quiet", "--detach", Repository(clone).commit(commit))
    old, undefined = contents(folder), undefined_names(folder)
    first = run(folder, *_FIX)
    new = contents(folder)
    changed = differing(old, new)
    broken = [p for p in changed if compiles(old.get(p, b"")) and not compiles(new[p])]
    added = undefined_names(folder) - undefined
    second = run(folder, *_FIX)
    unstable = differing(new, contents(folder))
    errors = sorted({*first.stderr.splitlines(), *second.stderr.splitlines()})
    counts = map(len, (old, changed, broken, added, unstable, errors))
    print(f"| {commit} |", *(f"{count} |" for count in counts), flush=True)
    return [
        *([] if changed else ["nothing was fixed"]),
        *(f"{path} no longer compiles" for path in broken),
        *added,
        *(f"{path} changed on the second run" for path in unstable),
        *errors,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("commits", nargs="+")
    options = parser.parse_args()
    print("| Commit | Files | Changed | Broken | New undefined names | Changed again | Errors |")
    print("|---" * 7 + "|")
    faults = []
    for commit in options.commits:
        with TemporaryDirectory() as scratch:
            found = try_commit(options.clone.resolve(), commit, Path(scratch).resolve())
        faults += [f"{commit}: {fault}" for fault in found]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
