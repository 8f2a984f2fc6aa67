"""Importing, compiling and running with Relay's virtual machine."""

from __future__ import annotations

import hashlib
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import tvm

IMPORTERS = dict.fromkeys(("torch", "onnx"), "tvm.relay.frontend")


class Converted(NamedTuple):
    module: Any
    weights: dict[str, Any]


def convert(export: Path, manifest: dict[str, Any]) -> Converted:
    from tvm.relay import frontend

    shapes = [(name, tuple(shape)) for name, shape in manifest["inputs"]]
    if manifest["route"] == "onnx":
        import onnx

        return Converted(*frontend.from_onnx(onnx.load(str(export / "model.onnx")), dict(shapes)))
    import torch
    import torchvision  # noqa: F401 - defines the operators that the program names

    return Converted(*frontend.from_pytorch(torch.jit.load(str(export / "model.pt")), shapes))


def identify(converted: Converted) -> str:
    # Without map_free_vars a module differs from itself.
    digest = hashlib.sha256(str(tvm.ir.structural_hash(converted.module, True)).encode())
    for name, weight in sorted(converted.weights.items()):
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

    relay.analysis.post_order_visit(relay.transform.InferType()(converted.module)["main"], visit)
    return counts


def compile_to(folder: Path, converted: Converted, architecture: str | None) -> None:
    from tvm import relay

    target = f"cuda -arch={architecture}" if architecture else "llvm"
    # TVM's own detection tests leave out this pass, which is very slow on them.
    with tvm.transform.PassContext(opt_level=3, disabled_pass=["FoldScaleAxis"]):
        executable = relay.vm.compile(converted.module, target=target, params=converted.weights)
    bytecode, library = executable.save()
    library.export_library(str(folder / "model.so"))
    (folder / "model.ro").write_bytes(bytecode)


def execute(folder: Path, inputs: list[Any], on_gpu: bool) -> Any:
    from tvm.runtime import container, vm  # noqa: F401 - defines the tuples that it returns

    library = tvm.runtime.load_module(str(folder / "model.so"))
    executable = vm.Executable.load_exec(bytearray((folder / "model.ro").read_bytes()), library)
    device = (getattr(tvm, "cuda", None) or tvm.gpu)(0) if on_gpu else tvm.cpu()
    return vm.VirtualMachine(executable, device).run(*inputs)
