"""What the user's interpreter has, and what to say when it lacks something."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from reviewer.engine.caches import digest
from reviewer.errors import ReviewerError
from reviewer.validation.fit import misfit_error
from reviewer.validation.options import Options
from reviewer.validation.outcomes import Failure
from reviewer.validation.supervisor import Worker
from reviewer.validation.targets import Targets, choose_targets

_EXTRA = "install the extra, `pip install 'tvm-reviewer[validate]'`"
_PACKAGES_OF_THE_EXTRA = (
    "ai_edge_litert",
    "expecttest",
    "flatbuffers",
    "numpy",
    "onnx",
    "onnxruntime",
    "onnxscript",
    "tflite",
    "torch",
    "torchvision",
)


@dataclass(frozen=True)
class Installation:
    """`tvm` is the installed package's folder. `packages` and `build` are digests."""

    tvm: Path
    packages: str
    build: str
    has_driver: bool


@dataclass(frozen=True)
class Toolchain:
    installation: Installation
    targets: Targets


def find_installation(worker: Worker, ir: str, python: str) -> Installation:
    described = worker.call("describe")
    if described.failure:
        raise cannot_load(described.failure, ir, python)
    facts = described.facts
    packages = digest(*facts["packages"])
    build = digest(packages, *facts["build"])
    return Installation(Path(facts["tvm"]), packages, build, facts["has_driver"])


def find_toolchain(head: Worker, base: Worker, ir: str, options: Options) -> Toolchain:
    """If only the head does not load, that is a regression, and the base is asked instead."""
    worker = base if head.call("describe").failure else head
    installation = find_installation(worker, ir, options.python)
    targets = choose_targets(worker, options, has_driver=installation.has_driver)
    return Toolchain(installation, targets)


def why_not_exported(failure: Failure, python: str) -> str:
    return _lacking(failure, python) or f"It could not be exported: {failure.message}"


def why_no_cases(route: str, failure: Failure, python: str) -> str:
    cause = _lacking(failure, python) or f"{failure.message.rstrip('.')}."
    return f"No probe could be generated for the {route} route: {cause}"


def _lacking(failure: Failure, python: str) -> str | None:
    if failure.missing_module not in _PACKAGES_OF_THE_EXTRA:
        return None
    return f"{python} has no {failure.missing_module}; install it there, or {_EXTRA}."


def cannot_load(failure: Failure, ir: str, python: str) -> ReviewerError:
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
