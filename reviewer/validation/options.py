"""What the user asked of a validation."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from reviewer.validation.results import Shard


@dataclass(frozen=True)
class Options:
    """Options from the command line. `python` is not resolved, which would leave its virtualenv."""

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
    budget: int = 200
    jobs: int | None = None
    shard: Shard = field(default_factory=Shard)

    @property
    def compiles_identical_ir(self) -> bool:
        return self.always_compile or bool(self.keep) or self.target == "cuda" or self.require_gpu
