"""Describes the interpreter's TVM, and everything about it that can change a result."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterator

import tvm

from . import channel, cuda, nvcc
from .host import packages
from .libraries import loaded_libraries


def describe() -> None:
    channel.tell(
        tvm=str(Path(tvm.__file__).parent),
        has_driver=cuda.has_driver(),
        packages=packages(),
        build=sorted(_build()),
    )


def find_gpu() -> None:
    cuda.require_runtime()
    channel.tell(gpu=cuda.find_gpu())


def try_nvcc(architecture: str) -> None:
    channel.tell(nvcc=nvcc.version(architecture))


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
