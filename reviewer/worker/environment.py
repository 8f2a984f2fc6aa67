"""Describes this interpreter, its TVM and the machine, as far as they can change a result."""

from __future__ import annotations

import os
import platform
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from .backends import cuda, nvcc
from .backends.libraries import loaded_libraries
from .protocol import (
    DescribeInterpreter,
    DescribeTvm,
    FindGpu,
    Installation,
    Interpreter,
    ListOperators,
    Target,
    TryNvcc,
)
from .routes import ROUTES

# The name of a folder of metadata, as pip, uv or `setup.py install` leaves it.
_PACKAGE = re.compile(
    r"(ai_edge_litert|apache_tvm\w*|flatbuffers|ml_dtypes|numpy|onnx\w*|protobuf|tflite|torch"
    r"|torchvision)-([^-]+)(-.*)?\.(dist-info|egg-info|egg)"
)


def describe_interpreter(request: DescribeInterpreter) -> Interpreter:
    """This does not load TVM."""
    spec = find_spec("tvm")
    return Interpreter(str(Path(spec.origin).parent) if spec and spec.origin else None, _packages())


def describe_tvm(request: DescribeTvm) -> Installation:
    """A source build keeps its version when it changes, so use its files' sizes and times too."""
    import tvm

    package = Path(tvm.__file__).parent
    sources = package.rglob("*.py")
    files = {each for each in sources if each.relative_to(package).parts[1:2] != ("frontend",)}
    stats = {each: each.stat() for each in files | loaded_libraries()}
    build = [f"{file} {each.st_size} {each.st_mtime_ns}" for file, each in stats.items()]
    build += [f"{name}={value}" for name, value in os.environ.items() if name.startswith("TVM_")]
    return Installation(str(package), sorted(build + _packages()), cuda.has_driver())


def find_gpu(request: FindGpu) -> Target | None:
    cuda.require_runtime()
    return cuda.find_gpu()


def try_nvcc(request: TryNvcc) -> str:
    return nvcc.version(request.architecture)


def list_operators(request: ListOperators) -> list[str]:
    return sorted(set(ROUTES[request.ir][request.route].framework_operators()))


def _packages() -> list[str]:
    """Read from folder names: Python 3.7 has no importlib.metadata, and importing is slow."""
    names = (e.name for folder in filter(os.path.isdir, sys.path) for e in Path(folder).iterdir())
    found = {f"{each[1]} {each[2]}" for each in map(_PACKAGE.fullmatch, names) if each}
    return sorted([sys.version, platform.machine(), *found])
