"""The scripts of a report's failures: writing them, and saying how to run them."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reviewer.cli import terminal

if TYPE_CHECKING:
    from reviewer.validation.report import CaseFailure

NOT_WRITTEN = "The failures' scripts could not be written."


def write(
    failures: Sequence[CaseFailure], folder: Path | None, *, by_default: bool
) -> dict[str, Path] | None:
    """Write the scripts, and return their files by symptom, or None if writing failed.

    A saved report may come from anybody, so its scripts are not written `by_default`.
    """
    from reviewer.validation.reproducers import write_reproducers

    try:
        return write_reproducers(failures, folder) if folder or by_default else {}
    except OSError as error:  # Still show the report, which matters more than its scripts.
        terminal.show_error(f"the scripts cannot be written: {error}")
        return None


def commands(
    files: Mapping[str, Path] | None, choices: Mapping[str, Any], *, is_installed: bool = False
) -> dict[str, str]:
    """The command that runs each script, by symptom. `choices` are this run's options."""
    program, options = [choices["python"]], []
    if not is_installed:
        program = ["reviewer", "reproduce"]
        if choices["python"] != sys.executable:
            options += ["--python", choices["python"]]
        if choices["frontend"]:
            options += ["--frontend", str(choices["frontend"])]
    return {name: shlex.join([*program, str(e), *options]) for name, e in (files or {}).items()}
