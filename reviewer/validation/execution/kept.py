"""`--keep`: leaves the head's compiled models in a folder, with a script that runs them."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from reviewer.errors import ReviewerError
from reviewer.validation.execution.supervisor import install_worker
from reviewer.validation.options import Options
from reviewer.validation.trial import Subject
from reviewer.worker.protocol import Target


def prepare(folder: Path, models: Iterable[Subject], ir: str) -> None:
    """Install the runner, and delete earlier builds of these models, which would be stale."""
    with _writing(folder):
        install_worker(folder)
        for each in models:
            for earlier in folder.glob(f"{_name(each, ir)}-*/manifest.json"):
                shutil.rmtree(earlier.parent)


def keep(options: Options, model: Subject, ir: str, target: Target, artifact: Path) -> None:
    assert options.keep
    with _writing(options.keep):
        kept = options.keep / f"{_name(model, ir)}-{target.architecture or target.name}"
        shutil.copytree(artifact, kept, dirs_exist_ok=True)
        shutil.copymode(options.keep, kept)  # The artifact's folder was private.


def _name(model: Subject, ir: str) -> str:
    stem = re.sub(r"[^\w-]+", "_", model.name).strip("_")
    return f"{stem}-{ir}-{model.route}"


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReviewerError(f"--keep cannot write to {folder}: {error}") from None
