"""What the user asked of a validation."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    """The command line's say. Any `python` is as the user wrote it: a virtualenv's is a link."""

    python: str
    models: tuple[str, ...] = ()
    routes: tuple[str, ...] = ()
    frontend: Path | None = None
    target: str = "auto"
    architecture: str = "sm_90"
    require_gpu: bool = False
    always_compile: bool = False
    keep: Path | None = None
    timeout: float = 1800

    @property
    def compiles_identical_ir(self) -> bool:
        return self.always_compile or bool(self.keep) or self.target == "cuda" or self.require_gpu
