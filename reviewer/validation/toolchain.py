"""What the user's interpreter has, and so what to compile for."""

from __future__ import annotations

import re
from dataclasses import dataclass

from reviewer.errors import ReviewerError
from reviewer.validation.cache import digest
from reviewer.validation.frontends import FrontendPackage
from reviewer.validation.options import Options
from reviewer.validation.supervisor import Failure, Outcome

_LACKING = re.compile(r"(Attribute|Import|ModuleNotFound)Error: .*(module|from|named) 'tvm[.']")
_EXTRA = "install the extra, `pip install 'tvm-reviewer[validate]'`"
_PACKAGES_OF_THE_EXTRA = ("torch", "torchvision", "numpy", "onnx", "onnxscript")


@dataclass(frozen=True)
class Toolchain:
    """A model is compiled for all `targets`, and run on the first. The others are digests."""

    targets: tuple[str, ...]
    packages: str
    build: str

    @classmethod
    def from_description(cls, described: Outcome, options: Options) -> Toolchain:
        facts = described.facts
        gpu = facts["gpu"] if options.target != "llvm" else None
        if options.require_gpu and not gpu:
            raise ReviewerError("--require-gpu was given, and TVM finds no GPU to run on")
        targets: tuple[str, ...] = (gpu or "llvm",)
        if options.target == "cuda" and not gpu:
            if facts["why_no_cuda"]:
                raise ReviewerError(facts["why_no_cuda"])
            targets += (options.architecture,)
        packages = digest(*facts["packages"])
        return cls(targets, packages, digest(packages, *facts["build"]))


def cannot_load(failure: Failure, frontend: FrontendPackage, python: str) -> ReviewerError:
    """For when neither version of the frontend loads."""
    if failure.missing_module in ("tvm", "tvm.relay", "tvm.relax") and frontend.ir == "relay":
        return ReviewerError(
            f"{python} has no TVM with Relay, and no wheel has one; build this tree and name its"
            " interpreter with --python"
        )
    if failure.missing_module == "tvm":
        return ReviewerError(f"{python} has no TVM; {_EXTRA}, or name one that has with --python")
    if failure.is_accident:
        return ReviewerError(f"{python} could not load TVM: {failure.message}")
    return mismatch(failure, python)


def shared_mismatch(before: Failure | None, after: Failure | None) -> Failure | None:
    """A failure of both versions that shows them to be written for another TVM."""
    if not (before and after):
        return None
    if before.stage == after.stage == "load":
        return before
    return before if before.message == after.message and _LACKING.match(before.message) else None


def mismatch(failure: Failure, python: str) -> ReviewerError:
    place = f" at {failure.frontend_line}" if failure.frontend_line else ""
    return ReviewerError(
        f"this frontend does not fit the TVM in {python} ({failure.message}{place}); install"
        " the apache-tvm release that the tree is based on, or build the tree and use --python"
    )


def why_not_exported(failure: Failure, python: str) -> str:
    if failure.missing_module in _PACKAGES_OF_THE_EXTRA:
        return f"{python} has no {failure.missing_module}; install it there, or {_EXTRA}."
    return f"It could not be exported: {failure.message}"
