"""Excuses an uncaught slip only if a valid model runs the edit and comes out as before."""

import subprocess
import sys
from pathlib import Path

from reviewer.toml import parse_toml

from .mutations import Mutation


def try_excuse(edit: Mutation, frontend: Path) -> tuple[bool, str]:
    """Whether it is excused, and why. `frontend` holds the edit."""
    text = parse_toml(Path(__file__).with_name("excuses.toml").read_text()).get(edit.name)
    return try_model(text, edit, frontend) if text else (False, "It has no excuse.")


def try_model(text: str, edit: Mutation, frontend: Path) -> tuple[bool, str]:
    where = frontend, edit.file, edit.lines.start, edit.lines.stop
    command = [sys.executable, "-B", "-m", f"{__package__}.before_and_after", *map(str, where)]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, input=text, capture_output=True, text=True)
    said = (done.stdout or done.stderr).strip().splitlines() or ["It crashed."]
    return done.returncode == 0, f"Its model: {said[-1]}"
