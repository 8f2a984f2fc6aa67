"""Compiling for CUDA, with or without a GPU."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from .channel import Refusal

# The header of a fat binary, or of an ELF file for NVIDIA's architecture.
_DEVICE_CODE = re.compile(rb"\x50\xed\x55\xba\x01\x00\x10\x00|\x7fELF\x02\x01.{12}\xbe\x00", re.S)
_STUB_LIBRARY_ERROR = 34


def make_loadable() -> None:
    """Call before importing TVM, which embeds CUDA source unless its CUDA library loads."""
    spec = find_spec("tvm")
    if spec is None or spec.origin is None:
        return
    for library in Path(spec.origin).parent.glob("lib/libtvm_runtime_cuda.so"):
        names = library.read_bytes()
        for runtime in set(re.findall(rb"\0(libcudart\.so\.\d+)\0", names)):
            _load_runtime(runtime.decode())
        try:
            ctypes.CDLL("libcuda.so.1")
        except OSError:
            _load_stub_driver({each.decode() for each in re.findall(rb"\0(cu[A-Z]\w+)", names)})


def _load_runtime(name: str) -> None:
    toolkits = [os.environ.get("CUDA_PATH", ""), "/usr/local/cuda"]
    candidates = [name, *(f"{each}/lib64/{name}" for each in toolkits if each)]
    candidates += [
        str(file) for each in sys.path for file in Path(each).glob(f"nvidia/*/lib/{name}")
    ]
    for candidate in candidates:
        with suppress(OSError):
            ctypes.CDLL(candidate)
            return


def _load_stub_driver(functions: set[str]) -> None:
    """Compiling never calls the driver, and not every toolkit ships NVIDIA's own stub."""
    source = "".join(
        f"int {each}(void) {{ return {_STUB_LIBRARY_ERROR}; }}\n" for each in functions
    )
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        stub = f"{folder}/libcuda.so.1"
        command = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", stub, "-xc", "-"]
        subprocess.run(command, input=source.encode(), check=False)
        ctypes.CDLL(stub)


def gpu_architecture() -> str | None:
    import tvm

    try:
        device = (getattr(tvm, "cuda", None) or tvm.gpu)(0)
        return "sm_" + device.compute_version.replace(".", "") if device.exist else None
    except RuntimeError:  # As TVM's errors are: there is no driver.
        return None


def why_unavailable() -> str | None:
    import tvm

    if not tvm.runtime.enabled("cuda"):
        return (
            "this TVM's CUDA library is missing or does not load; install the CUDA toolkit that it"
            " was built for and a C compiler, or build it with USE_CUDA=ON"
        )
    if not (shutil.which("nvcc") or gpu_architecture()):
        return "compiling for CUDA without a GPU needs nvcc on PATH; install the CUDA toolkit"
    return None


def choose_compiler() -> None:
    os.environ.setdefault("TVM_CUDA_COMPILE_MODE", "nvcc" if shutil.which("nvcc") else "nvrtc")
    # Fast math would be a disagreement with PyTorch that no frontend caused.
    os.environ.setdefault("TVM_CUDA_NVCC_NO_FAST_MATH", "1")


def require_device_code(library: Path) -> None:
    if not _DEVICE_CODE.search(library.read_bytes()):
        raise Refusal("TVM embedded no device binary, so nothing was compiled for the GPU")
