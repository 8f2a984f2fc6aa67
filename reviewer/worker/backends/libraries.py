"""Where TVM's shared libraries are, in a wheel or in a build."""

from __future__ import annotations

import sys
from pathlib import Path


def loaded_libraries() -> set[Path]:
    import tvm  # noqa: F401 - loads them

    files: set[Path] = set()
    for module in ("tvm.base", "tvm._ffi.base"):
        names = vars(sys.modules[module]) if module in sys.modules else {}
        libraries = [names.get("_LIB"), *names.get("_LOADED_LIBS", {}).values()]
        files.update(Path(each._name) for each in libraries if each)
    return files


def optional_libraries(kind: str) -> list[Path]:
    """The part of the runtime called `kind`, if this TVM has it in a library of its own."""
    files = {each.with_name(f"libtvm_runtime_{kind}.so") for each in loaded_libraries()}
    return [each for each in files if each.is_file()]
