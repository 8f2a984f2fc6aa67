"""Compiling for CUDA, with or without a GPU."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from ..channel import UserError
from . import cuda

# The header of a fat binary, or of an ELF file for NVIDIA's architecture.
_DEVICE_CODE = re.compile(rb"\x50\xed\x55\xba\x01\x00\x10\x00|\x7fELF\x02\x01.{12}\xbe\x00", re.S)
_WITHOUT_FAST_MATH = """#!/bin/sh
for argument; do
    shift
    [ "$argument" = --use_fast_math ] || set -- "$@" "$argument"
done
exec {nvcc} "$@"
"""


def version(architecture: str) -> str:
    """nvcc's version. Raises unless nvcc can compile a kernel, so that no model is blamed."""
    cuda.require_runtime(only_to_compile=True)
    nvcc = _find()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trial.cu").write_text("__global__ void trial() {}\n")
        command = [nvcc, "--fatbin", f"-arch={architecture}", "trial.cu"]
        trial = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if trial.returncode:
        cause = " ".join(trial.stderr.strip().partition("\n")[0].split())[:150]
        raise UserError(
            f"nvcc cannot compile for {architecture} ({cause}); install a CUDA toolkit that can,"
            " and a C++ compiler that it accepts"
        )
    return subprocess.check_output([nvcc, "--version"], text=True)


def prepare() -> None:
    """Make TVM compile with nvcc and without fast math, which would cause false mismatches.

    TVM always asks NVRTC for fast math, and some releases ask nvcc, so a wrapper drops the flag.
    """
    cuda.load_runtime(only_to_compile=True)
    nvcc, wrapper = _find(), Path(tempfile.mkdtemp(), "nvcc")
    wrapper.write_text(_WITHOUT_FAST_MATH.format(nvcc=shlex.quote(nvcc)))
    wrapper.chmod(0o755)
    os.environ.setdefault("CUDA_PATH", str(Path(nvcc).resolve().parents[1]))
    os.environ["PATH"] = os.pathsep.join([str(wrapper.parent), *os.get_exec_path()])
    os.environ["TVM_CUDA_COMPILE_MODE"] = "nvcc"


def require_device_code(library: Path) -> None:
    """A model that was folded to a constant has no kernel, and so needs none."""
    data = library.read_bytes()
    if b"__global__" in data and not _DEVICE_CODE.search(data):
        raise UserError("TVM embedded no device binary, so nothing was compiled for the GPU")


def _find() -> str:
    folders = [*os.get_exec_path(), *(str(each / "bin") for each in cuda.toolkits())]
    found = shutil.which("nvcc", path=os.pathsep.join(folders))
    if found is None:
        raise UserError(
            "compiling for CUDA needs nvcc; install the CUDA toolkit, and put it on PATH or in"
            " CUDA_PATH"
        )
    return str(Path(found).absolute())
