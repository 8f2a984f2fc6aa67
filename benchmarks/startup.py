"""Compares the shortest runs of `reviewer` with starting Python.

Usage: python -m benchmarks.startup
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import REVIEWER, compare
from reviewer.api import Example
from reviewer.engine.registry import find_rule

ROUNDS = 41


def main() -> None:
    block = find_rule("infer-value-try").bad[0]
    # libcst adds the helper to an import of several names.
    several = block.code.replace("import infer_value", "import infer_shape, infer_value")
    samples = {
        "a clean converter": find_rule("int32-index").good[0],
        "a converter with a finding": find_rule("int32-index").bad[0],
        "a converter with a `try` to rewrite": block,
        "a converter whose fix needs libcst": Example(several, path=block.path, files=block.files),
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
            commands[f"Checking {label}"] = [
                REVIEWER,
                "check",
                "--no-cache",
                str(folder / example.path),
            ]
        compare(commands, ROUNDS)


if __name__ == "__main__":
    main()
