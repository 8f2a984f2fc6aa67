"""Compiling and running with Relax."""

from __future__ import annotations

import ctypes
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

from ..protocol import CPU, Target
from .backend import Backend, Compiled
from .libraries import optional_libraries

if TYPE_CHECKING:
    from ..cases.case import Case

_PREPARING = """\
import tvm
from tvm import relax
module = relax.transform.DecomposeOpsForInference()(module)
"""
_FOR_CPU = 'executable = relax.build(module, "llvm")'
_CUDA_TARGET = """\
limits = {{"max_threads_per_block": 1024, "max_shared_memory_per_block": 49152}}
target = tvm.target.Target({{"kind": "cuda", "arch": "{}", **limits}}, host="llvm")
"""
# This is what `tvm.compile` does. Older releases need to be told of the pipeline.
_FOR_CUDA = """\
with target:
    executable = relax.build(module, target, relax_pipeline=relax.get_default_pipeline(target))"""
_WITH_FALLBACK_SCHEDULE = """\
from importlib import import_module
from unittest.mock import patch
# TVM's own schedule rules fail on this model, so only the last and plainest of them is kept.
dlight = import_module("tvm.s_tir.dlight" if hasattr(tvm, "s_tir") else "tvm.dlight")
fallback = dlight.ApplyDefaultSchedule(dlight.gpu.Fallback())
with target, patch.object(dlight, "ApplyDefaultSchedule", return_value=fallback):
    executable = relax.build(module, target, relax_pipeline=relax.get_default_pipeline(target))"""


class Relax(Backend):
    flattening_code = """\
def arrays(value):
    if hasattr(type(value), "numpy"):
        return [value.numpy()]
    if isinstance(value, (int, float, tvm.runtime.ShapeTuple)):
        return [np.array(value, "int64" if np.ndim(value) else None)]
    return [array for item in value if item is not None for array in arrays(item)]
"""

    def importing_code(self, call: str, case: Case) -> str:
        if _keeps_weights(case):
            return f"module, weights = relax.frontend.detach_params({call})"
        return f"module = {call}"

    def compiling_code(self, target: Target) -> str:
        if not target.architecture:
            return _PREPARING + _FOR_CPU
        building = _WITH_FALLBACK_SCHEDULE if target.has_fallback_schedule else _FOR_CUDA
        return _PREPARING + _CUDA_TARGET.format(target.architecture) + building

    def running_code(self, case: Case) -> tuple[str, str]:
        starting = 'main = relax.VirtualMachine(executable, device)["main"]'
        arguments = "*(tvm.runtime.tensor(x, device) for x in inputs)"
        if _keeps_weights(case):
            arguments += ', *(x.copyto(device) for x in weights.get("main", []))'
        return starting, f"main({arguments})"

    def identify(self, converted: Any) -> str:
        try:
            from tvm_ffi import structural_hash
        except ImportError:
            from tvm.ir import structural_hash
        # Unless it is mapped, a free variable is hashed by its address. TVMScript makes some.
        return str(structural_hash(converted, True))

    def count_operators(self, converted: Any) -> Counter[str]:
        return Counter(f"{_name(each)} {_dtypes(each)}".strip() for each in _calls(converted))

    def narrowing_casts(self, converted: Any) -> list[str]:
        casts = (
            (_dtypes(e.args[0]), _dtypes(e)) for e in _calls(converted) if _name(e) == "astype"
        )
        return sorted({f"{old} to {new}" for old, new in casts if 0 < _bits(new) < _bits(old)})

    def output_shapes(self, converted: Any) -> list[int]:
        """Count, for each output, how many of three nested scopes have lost its shape.

        A computed shape is erased from the body's type, and a new size from the function's.
        """
        function = converted["main"]
        body = function.body
        scopes = _items(_type(function).ret), _items(_type(body)), _items(_type(body.body))
        return [sum(getattr(e, "shape", ()) is None for e in types) for types in zip(*scopes)]

    def is_well_formed(self, converted: Any) -> bool:
        from tvm.relax import analysis

        return bool(
            (getattr(analysis, "check_well_formed", None) or analysis.well_formed)(converted)
        )

    def ignores_an_input(self, converted: Any, case: Case) -> bool:
        from tvm.relax.analysis import free_vars

        main = converted["main"]
        used, inputs = free_vars(main.body), list(main.params)[: len(case.examples[0].inputs)]
        return not all(any(map(each.same_as, used)) for each in inputs)

    def compile(self, converted: Any, case: Case, target: Target) -> Compiled:
        main = converted["main"]
        # The TFLite importer lists its weights, though they are constants in the IR.
        takes_weights = len(case.examples[0].inputs) < len(main.params)
        weights = [each.numpy() for each in main.attrs.get("params", [])] if takes_weights else []
        module = converted.clone()
        module["main"] = main.without_attr("params")
        return Compiled(self._build(target, module=module), None, weights)

    def warm_up(self) -> None:
        from tvm import relax

        tensor = getattr(relax, "TensorType", None) or relax.TensorStructInfo
        builder, x = relax.BlockBuilder(), relax.Var("x", tensor([2], "float32"))
        with builder.function("main", [x]):
            builder.emit_func_output(builder.emit(relax.op.add(x, x)))
        self.start(Compiled(self._build(CPU, module=builder.get()), None, []), on_gpu=False)

    def save(self, executable: Any, folder: Path) -> None:
        executable.export_library(str(folder / "model.so"))

    def load(self, folder: Path) -> Any:
        import tvm

        # This library holds the sorting kernels, and the runtime alone does not load it.
        for library in optional_libraries("extra"):
            ctypes.CDLL(str(library))
        return tvm.runtime.load_module(str(folder / "model.so"))

    def start(self, compiled: Compiled, *, on_gpu: bool) -> Callable[[list[Any]], Any]:
        import tvm

        try:  # In releases that have this module, `tvm.runtime.vm` is Relay's.
            from tvm.runtime.relax_vm import VirtualMachine
        except ImportError:
            from tvm.runtime.vm import VirtualMachine

        device = tvm.cuda(0) if on_gpu else tvm.cpu()
        machine = VirtualMachine(compiled.executable, device)
        tensor = getattr(tvm.runtime, "tensor", None) or tvm.nd.array
        return lambda inputs: machine["main"](
            *(tensor(each, device) for each in compiled.arguments(inputs))
        )


def _keeps_weights(case: Case) -> bool:
    return any(name.startswith("keep_params") and value for name, value in case.options.items())


def _calls(module: Any) -> list[Any]:
    from tvm import relax

    nodes: list[Any] = []
    for function in module.functions.values():
        if isinstance(function, relax.Function):
            relax.analysis.post_order_visit(function, nodes.append)
    return [each for each in nodes if isinstance(each, relax.Call)]


def _name(call: Any) -> str:
    from tvm.ir import Op

    return str(call.op.name).replace("relax.", "") if isinstance(call.op, Op) else "call"


def _bits(dtype: str) -> int:
    """The width of an integer dtype, or 0 for any other."""
    match = re.fullmatch(r"u?int(\d+)", dtype)
    return int(match.group(1)) if match else 0


def _dtypes(value: Any) -> str:
    return ",".join(str(getattr(each, "dtype", "")) for each in _items(_type(value)))


def _type(value: Any) -> Any:
    return getattr(value, "ty", None) or getattr(value, "struct_info", None)


def _items(its_type: Any) -> list[Any]:
    """The fields of a tuple type, or else the type itself in a list."""
    return list(getattr(its_type, "fields", [its_type]))
