"""Checks one open file, as `reviewer check` would if every buffer were saved."""

from __future__ import annotations

import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reviewer.editor.buffers import Buffer
from reviewer.engine.baseline import Baseline
from reviewer.engine.checker import Job
from reviewer.engine.config import find_root, load_settings
from reviewer.engine.registry import choose_rules
from reviewer.engine.review import Review
from reviewer.errors import ReviewerError
from reviewer.findings import Diagnostic
from reviewer.trees import INSTALL_FOLDERS, Tree


class Findings(NamedTuple):
    """`errors` are the file's own, such as half-typed code. A `blocker` is the project's."""

    diagnostics: Sequence[Diagnostic] = ()
    errors: Sequence[str] = ()
    blocker: str | None = None


def check(buffer: Buffer, tree: Tree) -> Findings:
    try:
        report = review_of(buffer, tree).check()
    except ReviewerError as error:
        return Findings(blocker=str(error))
    except (Exception, SystemExit) as error:  # The server must go on to other files.
        return Findings(errors=[traceback.format_exc()], blocker=f"reviewer crashed: {error!r}")
    return Findings(report.diagnostics, [error.message for error in report.errors])


def review_of(buffer: Buffer, tree: Tree) -> Review:
    """It has no file to check if the settings exclude this one."""
    settings = load_settings(find_root([buffer.path], tree, buffer.path.parent), tree)
    job = Job(settings, tree, choose_rules(settings))
    if settings.excludes(buffer.path) or settings.excludes(buffer.target):
        return Review(job, [])
    return Review(job, [buffer.path], baseline=Baseline.load(settings, tree))


def is_checked(path: Path) -> bool:
    """Going to a definition opens installed files, which are not the user's to mend."""
    return path.suffix == ".py" and INSTALL_FOLDERS.isdisjoint(path.parts)
