"""Compares `reviewer check` with parsing the same files, and with other linters.

Usage: python -m benchmarks.speed [--rivals] PATH...

`--rivals` needs ruff, ast-grep, semgrep, torchfix and fixit on PATH.
"""

import shutil
import sys
from pathlib import Path

from benchmarks.timing import REVIEWER, compare

ROUNDS = 7
PARSE = "import ast, sys\nfor name in sys.argv[1:]: ast.parse(open(name, 'rb').read())"
RULES = Path(__file__).with_name("rivals")
OFFLINE = ["--metrics=off", "--disable-version-check"]
RIVALS = {
    "ruff": ["ruff", "check", "--isolated", "--no-cache", "--select=F,T10,T20,BLE,PT"],
    "ast-grep": ["ast-grep", "scan", f"--rule={RULES / 'ast-grep.yml'}"],
    "semgrep": ["semgrep", "scan", *OFFLINE, "--timeout=0", f"--config={RULES / 'semgrep.yml'}"],
    "TorchFix": ["torchfix"],
    "Fixit": ["fixit", "lint"],
}


def main(arguments: list[str]) -> None:
    paths = [each for each in arguments if each != "--rivals"]
    rivals = RIVALS if "--rivals" in arguments else {}
    files = [str(file) for path in map(Path, paths) for file in sorted(path.rglob("*.py"))]
    files += [path for path in paths if path.endswith(".py")]
    if not files or not all(shutil.which(command[0]) for command in rivals.values()):
        sys.exit(__doc__)
    commands = {
        "`ast.parse`": [sys.executable, "-c", PARSE, *files],
        "`reviewer check`, concise": [REVIEWER, "check", "--output-format=concise", *paths],
        "`reviewer check`, full": [REVIEWER, "check", *paths],
    }
    print(f"{len(files)} files\n")
    # The others get each file by name, since semgrep would pass over a folder of tests.
    commands |= {name: [*command, *files] for name, command in rivals.items()}
    compare(commands, ROUNDS, is_cold=True)


if __name__ == "__main__":
    main(sys.argv[1:])
