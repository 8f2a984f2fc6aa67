"""What can be told of this interpreter and machine without loading TVM."""

from __future__ import annotations

import os
import platform
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from . import channel

_PACKAGES = (
    r"(ai_edge_litert|apache_tvm\w*|numpy|onnx\w*|protobuf|tflite|torch|torchvision)-.*-info"
)


def describe_host() -> None:
    spec = find_spec("tvm")
    channel.tell(tvm=spec and spec.origin and str(Path(spec.origin).parent), packages=packages())


def packages() -> list[str]:
    """Read from folder names: Python 3.7 has no importlib.metadata, and importing is slow."""
    names = (e.name for folder in filter(os.path.isdir, sys.path) for e in Path(folder).iterdir())
    found = (each for each in names if re.fullmatch(_PACKAGES, each))
    return sorted([sys.version, platform.machine(), *found])


def llvm_target() -> str:
    """The LLVM in a vendor's fork may compile for the vendor's chip unless it is told otherwise."""
    return f"llvm -mtriple={platform.machine()}-linux-gnu"
