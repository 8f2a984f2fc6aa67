"""Times a rerun beside a cold run, and the review of a one-file change beside a check of the file.

Usage: python -m benchmarks.incremental TVM_CLONE [rerun] [review]

It works in a clone of its own, and needs git and ruff.
"""

import ast
import os
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import REVIEWER, compare
from reviewer.analysis.syntax import first_line
from reviewer.git import Repository

ROUNDS = 5
FILES = (
    "python/tvm/relax/frontend/onnx/onnx_frontend.py",
    "python/tvm/relax/frontend/tflite/tflite_frontend.py",
    "python/tvm/relax/frontend/torch/exported_program_translator.py",
    "tests/python/relax/test_frontend_onnx.py",
    "tests/python/relax/test_op_nn.py",
    "python/tvm/relax/op/nn/nn.py",
)
# The second is a finding with a fix.
STATEMENTS = ("unused = 0", "print(__name__)")
_IDENTITY = "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"


def rerun(cache: Path) -> None:
    check = [REVIEWER, "check", "--output-format=json"]
    outputs = {
        subprocess.run(each, capture_output=True).stdout
        for each in (check, check, [*check, "--no-cache"])
    }
    if len(outputs) > 1:
        sys.exit("a cold run, a rerun and a run without the cache differ")
    commands = {
        "Cold run": ["sh", "-c", 'rm -rf "$0" && exec "$1" check', str(cache), REVIEWER],
        "Rerun": [REVIEWER, "check"],
        "`--no-cache`": [REVIEWER, "check", "--no-cache"],
        "ruff, cold": [str(Path(REVIEWER).with_name("ruff")), "check", "--no-cache"],
    }
    compare(commands, rounds=3)


def review(clone: Repository, name: str, statement: str) -> None:
    """The change adds a statement at the start of the file's middle function."""
    path = clone.root / name
    lines = path.read_text().splitlines(keepends=True)
    functions = [e for e in ast.walk(ast.parse("".join(lines))) if isinstance(e, ast.FunctionDef)]
    middle = sorted(functions, key=lambda each: each.lineno)[len(functions) // 2]
    first = middle.body[ast.get_docstring(middle) is not None]
    lines.insert(first_line(first) - 1, f"{' ' * first.col_offset}{statement}\n")
    path.write_text("".join(lines))
    clone.run(*_IDENTITY, "commit", "--quiet", "--no-verify", "--all", "--message=edit")
    print(f"\n{name}, with `{statement}`\n")
    commands = {
        "Check of the file": [REVIEWER, "check", "--no-cache", name],
        "Review": [REVIEWER, "pr", "--dry-run", "--base=HEAD~"],
    }
    compare(commands, ROUNDS)
    clone.run("reset", "--quiet", "--hard", "HEAD~")


def main(arguments: list[str]) -> None:
    if not arguments or not shutil.which("git"):
        sys.exit(__doc__)
    source, parts = Repository.around(Path(arguments[0])), arguments[1:] or ["rerun", "review"]
    with TemporaryDirectory() as folder:
        clone, cache = Repository(Path(folder).resolve() / "tvm"), Path(folder, "cache")
        source.run("clone", "--quiet", "--shared", "--no-checkout", ".", str(clone.root))
        clone.run("checkout", "--quiet", "--detach", source.commit("HEAD"))
        os.environ["REVIEWER_CACHE_DIR"] = str(cache)
        os.chdir(clone.root)
        if "rerun" in parts:
            rerun(cache)
        for name, statement in product(FILES, STATEMENTS) if "review" in parts else ():
            review(clone, name, statement)


if __name__ == "__main__":
    main(sys.argv[1:])
