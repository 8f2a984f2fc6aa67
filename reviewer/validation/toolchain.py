"""What the user's interpreter has, and what to say when it lacks something."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reviewer.errors import ReviewerError
from reviewer.validation.cache import digest
from reviewer.validation.fit import misfit_error
from reviewer.validation.options import Options
from reviewer.validation.outcomes import Failure
from reviewer.validation.supervisor import Worker
from reviewer.validation.targets import Targets, choose_targets

_EXTRA = "install the extra, `pip install 'tvm-reviewer[validate]'`"
_PACKAGES_OF_THE_EXTRA = ("torch", "torchvision", "numpy", "onnx", "onnxscript")


@dataclass(frozen=True)
class Toolchain:
    """`tvm` is the installed package's folder. `packages` and `build` are digests."""

    tvm: Path
    targets: Targets
    packages: str
    build: str


def find_toolchain(workers: Sequence[Worker], ir: str, options: Options) -> Toolchain:
    """Asks the first of `workers` that loads. If only the head's does not, that is a regression."""
    for worker in workers:
        described = worker.call("describe")
        if not described.failure:
            facts = described.facts
            targets = choose_targets(worker, options, has_driver=facts["has_driver"])
            packages = digest(*facts["packages"])
            return Toolchain(
                Path(facts["tvm"]), targets, packages, digest(packages, *facts["build"])
            )
    assert described.failure
    raise _cannot_load(described.failure, ir, options.python)


def why_not_exported(failure: Failure, python: str) -> str:
    if failure.missing_module in _PACKAGES_OF_THE_EXTRA:
        return f"{python} has no {failure.missing_module}; install it there, or {_EXTRA}."
    return f"It could not be exported: {failure.message}"


def _cannot_load(failure: Failure, ir: str, python: str) -> ReviewerError:
    if failure.missing_module in ("tvm", "tvm.relay", "tvm.relax") and ir == "relay":
        return ReviewerError(
            f"{python} has no TVM with Relay, and no wheel has one; build this tree and name its"
            " interpreter with --python"
        )
    if failure.missing_module == "tvm":
        return ReviewerError(f"{python} has no TVM; {_EXTRA}, or name one that has with --python")
    if failure.is_transient:
        return ReviewerError(f"{python} could not load TVM: {failure.message}")
    return misfit_error(failure, python)
