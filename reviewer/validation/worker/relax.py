"""Compiling and running with Relax."""

from __future__ import annotations

import ctypes
from collections import Counter
from pathlib import Path
from typing import Any, Callable, Sequence

import tvm

from .libraries import optional_libraries


def identify(module: Any) -> str:
    """Unlike the printed IR, this sees the values of constants."""
    try:
        from tvm_ffi import structural_hash
    except ImportError:
        structural_hash = tvm.ir.structural_hash
    return str(structural_hash(module))


def count_operators(module: Any) -> Counter[str]:
    counts: Counter[str] = Counter()

    def visit(node: Any) -> None:
        if isinstance(node, tvm.relax.Call):
            name = node.op.name if isinstance(node.op, tvm.ir.Op) else "call"
            counts[f"{name.replace('relax.', '')} {_dtypes(node)}".strip()] += 1

    for function in module.functions.values():
        if isinstance(function, tvm.relax.Function):
            tvm.relax.analysis.post_order_visit(function, visit)
    return counts


def _dtypes(call: Any) -> str:
    result = getattr(call, "ty", None) or getattr(call, "struct_info", None)
    return ",".join(str(getattr(each, "dtype", "")) for each in getattr(result, "fields", [result]))


def compile_to(folder: Path, module: Any, architecture: str | None) -> None:
    build(module, architecture).export_library(str(folder / "model.so"))


def compile_in_memory(module: Any, names: Sequence[str]) -> Callable[[list[Any]], Any]:
    """For the CPU. Relax's importers keep a model's inputs in order, so `names` is not needed."""
    weights = list(module["main"].attrs.get("params", []))
    count = len(module["main"].params)
    module = module.clone()
    module["main"] = module["main"].without_attr("params")
    machine = tvm.relax.VirtualMachine(build(module, None), tvm.cpu())

    def main(inputs: list[Any]) -> Any:
        # The TFLite importer lists its weights, though they are constants in the IR.
        passed = weights if len(inputs) < count else []
        return machine["main"](*map(tvm.runtime.tensor, inputs), *passed)

    return main


def is_well_formed(module: Any) -> bool:
    return bool(tvm.relax.analysis.check_well_formed(module))


def build(module: Any, architecture: str | None) -> Any:
    module = tvm.relax.transform.DecomposeOpsForInference()(module)
    if architecture is None:
        return tvm.relax.build(module, tvm.target.Target("llvm"))
    limits = {"max_threads_per_block": 1024, "max_shared_memory_per_block": 49152}
    target = tvm.target.Target({"kind": "cuda", "arch": architecture, **limits}, host="llvm")
    with target:
        return tvm.relax.build(module, target, relax_pipeline=_cuda_pipeline(target))


def _cuda_pipeline(target: Any) -> Any:
    """TVM's own, except that a schedule rule which raises, as on RoIAlign, yields to the next."""
    try:
        from tvm.s_tir.dlight import gpu
    except ImportError:
        from tvm.dlight import gpu

    for rule in (gpu.Matmul, gpu.GEMV, gpu.Reduction, gpu.GeneralReduction):
        rule.apply = _declining_on_error(rule.apply)
    return tvm.relax.get_default_pipeline(target)


def _declining_on_error(apply: Any) -> Any:
    def attempt(*arguments: Any) -> Any:
        try:
            return apply(*arguments)
        except Exception:
            return None

    return attempt


def execute(folder: Path, inputs: list[Any], on_gpu: bool) -> Any:
    try:  # Where there is this module, `vm` is Relay's.
        from tvm.runtime.relax_vm import VirtualMachine
    except ImportError:
        from tvm.runtime.vm import VirtualMachine

    # Sorting is there, and only the compiler's library would load it.
    for library in optional_libraries("extra"):
        ctypes.CDLL(str(library))
    device = tvm.cuda(0) if on_gpu else tvm.cpu()
    machine = VirtualMachine(tvm.runtime.load_module(str(folder / "model.so")), device)
    tensor = getattr(tvm.runtime, "tensor", None) or tvm.nd.array
    return machine["main"](*(tensor(each, device) for each in inputs))
