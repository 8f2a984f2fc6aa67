"""Runs one model through the installed frontend and through an edited one.

Usage: python -m benchmarks.probes.before_and_after FRONTEND FILE FIRST_LINE END_LINE < MODEL

excuses.toml says how a model is written. The exit status is 0 only if its own framework runs it,
it reaches those lines of FILE, and the two outcomes are equal.
"""

import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
import tvm
from tvm.relax import frontend

from .small_tflite import SmallTflite

# Given an importer's package, it returns the model's IR.
Importing = Callable[[Any], Any]
_ROUNDING = 1e-5


def checked(model: Any, inputs: Sequence[Any], options: dict[str, Any]) -> Importing:
    """Run the model in its own framework, as an invalid one proves nothing.

    Returns its importer.
    """
    if isinstance(model, str):
        import onnx.parser
        import onnxruntime

        parsed = onnx.parser.parse_model(model)
        session = onnxruntime.InferenceSession(parsed.SerializeToString())
        session.run(None, dict(zip((e.name for e in session.get_inputs()), inputs, strict=True)))
        return lambda package: package.from_onnx(parsed, **options)
    if isinstance(model, SmallTflite):
        import tflite

        model.run(inputs)
        return lambda package: package.from_tflite(tflite.Model.GetRootAsModel(model.data(), 0))
    import torch

    tensors = tuple(torch.tensor(each) for each in inputs)
    model(*(each.clone() for each in tensors))
    if isinstance(model, torch.fx.GraphModule):
        types = [(each.shape, each.dtype.name) for each in inputs]
        return lambda package: package.from_fx(model, types, **options)
    shapes = options.pop("dynamic_shapes", None)
    program = torch.export.export(model, tensors, dynamic_shapes=shapes)
    return lambda package: package.from_exported_program(program, **options)


def outcome(importing: Callable[[], Any], inputs: Sequence[Any]) -> list[Any] | str:
    """The outputs, or the error."""
    try:
        machine = tvm.relax.VirtualMachine(tvm.compile(importing(), "llvm"), tvm.cpu())
        return list(_arrays(machine["main"](*map(tvm.runtime.tensor, inputs))))
    except Exception as error:
        return " ".join(f"{type(error).__name__}: {error}".split())


def _arrays(result: Any) -> Iterator[Any]:
    if hasattr(result, "numpy"):
        yield result.numpy()
    elif hasattr(result, "__len__"):
        yield from (array for each in result for array in _arrays(each))
    else:
        yield np.array(result)


def are_equal(before: list[Any] | str, after: list[Any] | str) -> bool:
    """Whether the outputs are equal. Any two errors count as equal."""
    if isinstance(before, str) or isinstance(after, str):
        return type(before) is type(after)
    if [(e.shape, e.dtype) for e in before] != [(e.shape, e.dtype) for e in after]:
        return False
    return all(
        np.allclose(new, old, _ROUNDING, 0, equal_nan=True)
        if old.dtype.kind == "f"
        else np.array_equal(new, old)
        for old, new in zip(before, after, strict=True)
    )


def traced(importing: Callable[[], Any], file: Path, lines_run: set[int]) -> Any:
    def trace(frame: FrameType, event: str, _: object) -> Any:
        if frame.f_code.co_filename != str(file):
            return None
        lines_run.add(frame.f_lineno)
        return trace

    sys.settrace(trace)
    try:
        return importing()
    finally:
        sys.settrace(None)


def compare(text: str, folder: Path, file: str, lines: range) -> tuple[bool, str]:
    names: dict[str, Any] = {"np": np, "SmallTflite": SmallTflite, "inputs": [], "options": {}}
    exec(text, names)
    inputs, name = names["inputs"], f"{frontend.__name__}.{Path(file).parent}"
    importing = checked(names["model"], inputs, names["options"])
    installed = importlib.import_module(name)
    before = outcome(lambda: importing(installed), inputs)
    for each in [each for each in sys.modules if each.startswith(name)]:
        del sys.modules[each]
    frontend.__path__.insert(0, str(folder))
    edited = importlib.import_module(name)
    lines_run: set[int] = set()
    after = outcome(lambda: traced(lambda: importing(edited), folder / file, lines_run), inputs)
    if lines_run.isdisjoint(lines):
        return False, f"it does not reach the edit, and gives {_shown(after)}"
    if are_equal(before, after):
        return True, f"it reaches the edit, and gives {_shown(before)} as before"
    return False, f"it gave {_shown(before)}, and now gives {_shown(after)}"


def _shown(found: list[Any] | str) -> str:
    with np.printoptions(threshold=8, edgeitems=2):
        return " ".join(str(found).split())[:200]


def main(folder: str, file: str, first: str, end: str) -> None:
    # The importers print when they fail.
    with redirect_stdout(sys.stderr):
        is_same, said = compare(sys.stdin.read(), Path(folder), file, range(int(first), int(end)))
    print(said)
    sys.exit(0 if is_same else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
