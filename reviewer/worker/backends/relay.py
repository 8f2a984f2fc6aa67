"""Compiling and running with Relay's virtual machine. An importer gives a module and weights."""

from __future__ import annotations

import hashlib
import json
import platform
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

from .backend import Backend, Compiled

if TYPE_CHECKING:
    from ..cases.case import Case
    from ..protocol import Target

# FoldScaleAxis is left out, as in TVM's own detection tests: it is very slow on detectors.
_COMPILING = """\
import tvm
from tvm import relay
with tvm.transform.PassContext(opt_level=3, disabled_pass=["FoldScaleAxis"]):
    executable = relay.vm.compile(module, target="{}", params=weights)"""


class Relay(Backend):
    flattening_code = """\
def arrays(value):
    if isinstance(value, tvm.nd.NDArray):
        return [value.asnumpy()]
    return [array for item in value for array in arrays(item)]
"""

    def importing_code(self, call: str, case: Case) -> str:
        return f'module, weights = {call}\nused = {{x.name_hint for x in module["main"].params}}'

    def compiling_code(self, target: Target) -> str:
        if target.architecture:
            return _COMPILING.format(f"cuda -arch={target.architecture}")
        # The LLVM in a vendor's fork may compile for the vendor's chip unless it is told otherwise.
        return _COMPILING.format(f"llvm -mtriple={platform.machine()}-linux-gnu")

    def running_code(self, case: Case) -> tuple[str, str]:
        starting = (
            f"names = {json.dumps(list(case.names))}\n"
            "main = tvm.runtime.vm.VirtualMachine(executable, device).run"
        )
        return starting, "main(**{name: x for name, x in zip(names, inputs) if name in used})"

    def identify(self, converted: Any) -> str:
        from tvm.ir import structural_hash

        module, weights = converted
        # Without map_free_vars a module differs from itself.
        digest = hashlib.sha256(str(structural_hash(module, True)).encode())
        for name, weight in sorted(weights.items()):
            array = weight.asnumpy()
            digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
        return digest.hexdigest()

    def count_operators(self, converted: Any) -> Counter[str]:
        from tvm import ir, relay

        counts: Counter[str] = Counter()

        def visit(node: Any) -> None:
            if isinstance(node, relay.Call) and isinstance(node.op, ir.Op):
                results = getattr(node.checked_type, "fields", [node.checked_type])
                counts[f"{node.op.name} {','.join(getattr(e, 'dtype', '') for e in results)}"] += 1

        relay.analysis.post_order_visit(relay.transform.InferType()(converted[0])["main"], visit)
        return counts

    def is_well_formed(self, converted: Any) -> bool:
        """Relay's importers do not check the types of what they return."""
        from tvm import TVMError, relay

        try:
            relay.transform.InferType()(converted[0])
        except TVMError:
            return False
        return True

    def ignores_an_input(self, converted: Any, case: Case) -> bool:
        from tvm import relay

        used = relay.analysis.free_vars(converted[0]["main"].body)
        return not {each.name_hint for each in used}.issuperset(case.names)

    def compile(self, converted: Any, case: Case, target: Target) -> Compiled:
        module, weights = converted
        taken = (each.name_hint for each in module["main"].params)
        order = [case.names.index(each) for each in taken if each in case.names]
        return Compiled(self._build(target, module=module, weights=weights), order, [])

    def save(self, executable: Any, folder: Path) -> None:
        bytecode, library = executable.save()
        library.export_library(str(folder / "model.so"))
        (folder / "model.ro").write_bytes(bytecode)

    def load(self, folder: Path) -> Any:
        from tvm.runtime import load_module, vm

        bytecode = bytearray((folder / "model.ro").read_bytes())
        return vm.Executable.load_exec(bytecode, load_module(str(folder / "model.so")))

    def start(self, compiled: Compiled, *, on_gpu: bool) -> Callable[[list[Any]], Any]:
        import tvm
        from tvm.runtime import container, vm  # noqa: F401 - defines the tuples that it returns

        device = (getattr(tvm, "cuda", None) or tvm.gpu)(0) if on_gpu else tvm.cpu()
        machine = vm.VirtualMachine(compiled.executable, device)
        return lambda inputs: machine.run(*compiled.arguments(inputs))
