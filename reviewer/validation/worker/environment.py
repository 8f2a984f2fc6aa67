"""Describes the interpreter's TVM, and everything about it that can change a result."""

from __future__ import annotations

import os
import platform
import re
import sys
from pathlib import Path
from typing import Iterator

import tvm

from . import channel, cuda, nvcc
from .libraries import loaded_libraries

_PACKAGES = r"(apache_tvm\w*|numpy|onnx\w*|protobuf|torch|torchvision)-.*-info"


def describe() -> None:
    channel.tell(
        tvm=str(Path(tvm.__file__).parent),
        has_driver=cuda.has_driver(),
        packages=sorted([sys.version, platform.machine(), *_packages()]),
        build=sorted(_build()),
    )


def find_gpu() -> None:
    cuda.require_runtime()
    channel.tell(gpu=cuda.find_gpu())


def try_nvcc(architecture: str) -> None:
    channel.tell(nvcc=nvcc.version(architecture))


def _packages() -> Iterator[str]:
    """Read from folder names: Python 3.7 has no importlib.metadata, and importing is slow."""
    for folder in filter(os.path.isdir, sys.path):
        yield from (e.name for e in Path(folder).iterdir() if re.fullmatch(_PACKAGES, e.name))


def _build() -> Iterator[str]:
    """A build from source keeps its version when it changes, so its files are looked at."""
    package = Path(tvm.__file__).parent
    files = {
        each
        for each in package.rglob("*.py")
        if each.relative_to(package).parts[1:2] != ("frontend",)
    }
    files.update(loaded_libraries())
    yield from (f"{each} {each.stat().st_size} {each.stat().st_mtime_ns}" for each in files)
    yield from (f"{name}={value}" for name, value in os.environ.items() if name.startswith("TVM_"))
