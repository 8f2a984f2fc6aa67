"""What the user's interpreter and machine have, and what to say when they lack something."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from reviewer.engine.caches import digest
from reviewer.errors import ReviewerError
from reviewer.validation.change.version_skew import skew_error
from reviewer.validation.execution.supervisor import Worker, WorkerError
from reviewer.validation.options import Options
from reviewer.worker.protocol import DescribeTvm, Failure, FindGpu, Target, TryNvcc

_ARCHITECTURE_WITHOUT_GPU = "sm_90"
_EXTRA = "install the extra, `pip install 'tvm-reviewer[validate]'`"
_PACKAGES_OF_THE_EXTRA = (
    "ai_edge_litert",
    "expecttest",
    "flatbuffers",
    "numpy",
    "onnx",
    "onnxruntime",
    "onnxscript",
    "setuptools",
    "tflite",
    "torch",
    "torchvision",
)


class Toolchain(NamedTuple):
    """`tvm` is the installed package's folder, and `build` a digest of it.

    `cuda` is None if cases go only to the CPU. `note` says why a GPU is not used.
    """

    tvm: Path
    build: str
    cuda: Target | None = None
    note: str | None = None


def find_toolchain(worker: Worker, gpu_worker: Worker, ir: str, options: Options) -> Toolchain:
    try:
        installation = worker.call(DescribeTvm())
    except WorkerError as error:
        raise cannot_load(error.failure, ir, options.python) from None
    toolchain = Toolchain(Path(installation.tvm), digest(*installation.build))
    if options.target == "llvm":
        return toolchain
    try:
        gpu = gpu_worker.call(FindGpu()) if installation.has_driver else None
        if options.require_gpu and not gpu:
            raise ReviewerError("--require-gpu was given, and TVM finds no GPU to run on")
        if not gpu and not options.demands_cuda:
            return toolchain
        cuda = _cuda_target(gpu, options)
        toolkit = worker.call(TryNvcc(str(cuda.architecture)))
        return toolchain._replace(cuda=cuda._replace(toolkit=toolkit))
    except WorkerError as error:
        if options.demands_cuda:
            raise
        note = f"The GPU was not used, and models are compared on llvm: {error}."
        return toolchain._replace(note=note)


def _cuda_target(gpu: Target | None, options: Options) -> Target:
    """Code for another architecture than the GPU's is only compiled."""
    if gpu and options.architecture in (None, gpu.architecture):
        return gpu
    if gpu and options.require_gpu:
        raise ReviewerError(
            f"--require-gpu was given, and the GPU is an {gpu.architecture}, which cannot run what"
            f" --arch {options.architecture} compiles; leave out --arch"
        )
    return Target(options.architecture or _ARCHITECTURE_WITHOUT_GPU, device=None)


def explain(failure: Failure, python: str) -> str:
    """The failure as a sentence, with advice if a package is missing."""
    if failure.missing_module in _PACKAGES_OF_THE_EXTRA:
        return f"{python} has no {failure.missing_module}; install it there, or {_EXTRA}."
    return f"{failure.message.rstrip('.')}."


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
    return skew_error(failure, python)
