"""Compiling and running with Relay's virtual machine."""

from __future__ import annotations

import hashlib
from collections import Counter
from pathlib import Path
from typing import Any, Callable, Dict, Sequence, Tuple

import tvm

from .host import llvm_target

# What an importer returns: the module and its weights.
Converted = Tuple[Any, Dict[str, Any]]


def identify(converted: Converted) -> str:
    module, weights = converted
    # Without map_free_vars a module differs from itself.
    digest = hashlib.sha256(str(tvm.ir.structural_hash(module, True)).encode())
    for name, weight in sorted(weights.items()):
        array = weight.asnumpy()
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def count_operators(converted: Converted) -> Counter[str]:
    from tvm import relay

    counts: Counter[str] = Counter()

    def visit(node: Any) -> None:
        if isinstance(node, relay.Call) and isinstance(node.op, tvm.ir.Op):
            results = getattr(node.checked_type, "fields", [node.checked_type])
            counts[f"{node.op.name} {','.join(getattr(e, 'dtype', '') for e in results)}"] += 1

    relay.analysis.post_order_visit(relay.transform.InferType()(converted[0])["main"], visit)
    return counts


def compile_to(folder: Path, converted: Converted, architecture: str | None) -> None:
    bytecode, library = _build(converted, architecture).save()
    library.export_library(str(folder / "model.so"))
    (folder / "model.ro").write_bytes(bytecode)


def compile_in_memory(converted: Converted, names: Sequence[str]) -> Callable[[list[Any]], Any]:
    """For the CPU. `names` are the model's inputs, of which the IR may have only some."""
    from tvm.runtime import container, vm  # noqa: F401 - defines the tuples that it returns

    used = {each.name_hint for each in converted[0]["main"].params}
    machine = vm.VirtualMachine(_build(converted, None), tvm.cpu())
    return lambda inputs: machine.run(**{n: e for n, e in zip(names, inputs) if n in used})


def is_well_formed(converted: Converted) -> bool:
    """Relay's importers do not check the types of what they return."""
    from tvm import relay

    try:
        relay.transform.InferType()(converted[0])
    except tvm.TVMError:
        return False
    return True


def _build(converted: Converted, architecture: str | None) -> Any:
    from tvm import relay

    module, weights = converted
    target = f"cuda -arch={architecture}" if architecture else llvm_target()
    # TVM's own detection tests leave out this pass, which is very slow on them.
    with tvm.transform.PassContext(opt_level=3, disabled_pass=["FoldScaleAxis"]):
        return relay.vm.compile(module, target=target, params=weights)


def execute(folder: Path, inputs: list[Any], on_gpu: bool) -> Any:
    from tvm.runtime import container, vm  # noqa: F401 - defines the tuples that it returns

    library = tvm.runtime.load_module(str(folder / "model.so"))
    executable = vm.Executable.load_exec(bytearray((folder / "model.ro").read_bytes()), library)
    device = (getattr(tvm, "cuda", None) or tvm.gpu)(0) if on_gpu else tvm.cpu()
    return vm.VirtualMachine(executable, device).run(*inputs)
