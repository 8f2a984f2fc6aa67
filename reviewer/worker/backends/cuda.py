"""Finding the GPU, and loading TVM's library for it."""

from __future__ import annotations

import ctypes
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ..channel import UserError
from ..protocol import Target
from .libraries import optional_libraries

_STUB_LIBRARY_ERROR = 34


def has_driver() -> bool:
    """Whether NVIDIA's driver loads. This does not initialise CUDA."""
    return _loads("libcuda.so.1")


def load_runtime(*, only_to_compile: bool = False) -> None:
    """Load TVM's CUDA library. Without it, TVM embeds CUDA source instead of device code.

    TVM loads it by itself only with its compiler, and only if NVIDIA's libraries are found.
    """
    for library in optional_libraries("cuda"):
        names = library.read_bytes()
        for runtime in set(re.findall(rb"\0(libcudart\.so\.\d+)\0", names)):
            _load_cudart(runtime.decode())
        if only_to_compile and not has_driver():
            _load_stub_driver({each.decode() for each in re.findall(rb"\0(cu[A-Z]\w+)", names)})
        _loads(str(library))


def require_runtime(*, only_to_compile: bool = False) -> None:
    import tvm

    load_runtime(only_to_compile=only_to_compile)
    if not tvm.runtime.enabled("cuda"):
        raise UserError(
            "this TVM's CUDA library is missing or does not load; install the CUDA toolkit that it"
            " was built for and a C compiler, or build it with USE_CUDA=ON"
        )


@lru_cache(maxsize=None)
def find_gpu() -> Target | None:
    """This initialises CUDA, which no process that is forked afterwards can use."""
    import tvm

    load_runtime()
    try:
        device = (getattr(tvm, "cuda", None) or tvm.gpu)(0)
        if not device.exist:
            return None
        architecture = "sm_" + device.compute_version.replace(".", "")
        return Target(architecture, device.device_name.strip("\0 "))
    except RuntimeError:  # TVM raises this when there is no driver.
        return None


def toolkits() -> list[Path]:
    named = (os.environ.get(each) for each in ("CUDA_PATH", "CUDA_HOME"))
    return [Path(each) for each in named if each] or [Path("/usr/local/cuda")]


def _load_cudart(name: str) -> None:
    """Load the CUDA runtime from the system, a toolkit or PyTorch's wheels."""
    candidates = [name, *(str(each / "lib64" / name) for each in toolkits())]
    candidates += [
        str(file) for each in sys.path for file in Path(each).glob(f"nvidia/*/lib/{name}")
    ]
    any(map(_loads, candidates))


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


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
