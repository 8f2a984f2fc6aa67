"""What to compile for, given the user's choice and what the machine has."""

from __future__ import annotations

from dataclasses import dataclass

from reviewer.errors import ReviewerError
from reviewer.validation.options import Options
from reviewer.validation.supervisor import Worker

CPU = "llvm"


@dataclass(frozen=True)
class Targets:
    """A model is compiled for all `names`, and run on the first.

    `gpu` names the device that it runs on, if any. `note` says why a GPU is not used.
    """

    names: tuple[str, ...] = (CPU,)
    gpu: str | None = None
    nvcc_version: str = ""
    note: str | None = None


def choose_targets(worker: Worker, options: Options, *, has_driver: bool) -> Targets:
    if options.target == CPU:
        if options.require_gpu:
            raise ReviewerError("--require-gpu cannot go with --target llvm")
        return Targets()
    gpu, obstacle = _find_gpu(worker) if has_driver else (None, None)
    if options.require_gpu and not (gpu or obstacle):
        raise ReviewerError("--require-gpu was given, and TVM finds no GPU to run on")
    if not (gpu or obstacle or options.target == "cuda"):
        return Targets()

    architecture = gpu["architecture"] if gpu else options.architecture
    tried = worker.call("try_nvcc", architecture=architecture)
    if obstacle := (tried.failure and tried.failure.message) or obstacle:
        if options.require_gpu or options.target == "cuda":
            raise ReviewerError(obstacle)
        return Targets(note=f"The GPU was not used, and models are compared on llvm: {obstacle}.")
    if gpu:
        return Targets((architecture,), gpu["name"], tried.facts["nvcc"])
    return Targets((CPU, architecture), None, tried.facts["nvcc"])


def _find_gpu(worker: Worker) -> tuple[dict[str, str] | None, str | None]:
    """The GPU, or else what kept TVM from looking for one."""
    found = worker.call("find_gpu", on_gpu=True)
    if found.failure:
        return None, found.failure.message
    return found.facts["gpu"], None
