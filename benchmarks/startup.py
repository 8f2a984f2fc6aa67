"""Compares the shortest runs of `reviewer` with starting Python.

Usage: python -m benchmarks.startup
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import REVIEWER, compare
from reviewer.engine.registry import find_rule

ROUNDS = 41


def main() -> None:
    samples = {
        "a clean converter": find_rule("int32-index").good[0],
        "a converter with a finding": find_rule("int32-index").bad[0],
        "a converter whose fix needs libcst": find_rule("infer-value-try").bad[0],
    }
    commands = {
        "`python -c pass`": [sys.executable, "-c", "pass"],
        "`reviewer --version`": [REVIEWER, "--version"],
    }
    with TemporaryDirectory() as scratch:
        for label, example in samples.items():
            folder = Path(scratch, label)
            for name, text in {example.path: example.code, **example.files}.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
            commands[f"Checking {label}"] = [REVIEWER, "check", str(folder / example.path)]
        compare(commands, ROUNDS)


if __name__ == "__main__":
    main()
