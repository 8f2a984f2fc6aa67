"""What the user asked of a validation."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from reviewer.errors import ReviewerError
from reviewer.validation.report import Shard, Validation


@dataclass(frozen=True)
class Options:
    """Options from the command line. `python` is not resolved, which would leave its virtualenv."""

    python: str
    models: tuple[str, ...] = ()
    routes: tuple[str, ...] = ()
    frontend: Path | None = None
    target: str = "auto"
    architecture: str | None = None
    require_gpu: bool = False
    always_compile: bool = False
    keep: Path | None = None
    timeout: float = 1800
    budget: int = 200
    include_optional: bool = True
    jobs: int | None = None
    shard: Shard = field(default_factory=Shard)
    inputs: Path | None = None
    sizes: tuple[tuple[str, int], ...] = ()
    add_tests: bool = False

    def __post_init__(self) -> None:
        if self.require_gpu and self.target == "llvm":
            raise ReviewerError("--require-gpu cannot go with --target llvm")

    @property
    def demands_cuda(self) -> bool:
        return self.target == "cuda" or self.require_gpu

    @property
    def compiles_identical_ir(self) -> bool:
        return self.always_compile or bool(self.keep) or self.demands_cuda

    def unmet_demands(self, report: Validation) -> list[str]:
        """The problems to report if CUDA or a GPU was asked for, and no model got that far."""
        is_idle_shard = self.shard.count > 1 and not any(each.ran_on for each in report.models)
        if is_idle_shard or any(each.ran_on not in (None, "llvm") for each in report.models):
            return []
        if self.require_gpu:
            return ["No model ran on the GPU."]
        is_compiled = any(each.compiled_only_for for each in report.models)
        return ["No model compiled for CUDA."] if self.target == "cuda" and not is_compiled else []
