"""The routes that take a PyTorch module."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable

from .route import TORCH_MODULES, ModuleRoute

if TYPE_CHECKING:
    from ..models.subject import Subject
    from ..sources.case import Case


class ExportedProgram(ModuleRoute):
    package = "tvm.relax.frontend.torch"
    function = "from_exported_program"
    parameters = ("program",)
    preload = TORCH_MODULES
    source = "torch_samples.TorchSource"
    imports_per_run = 2
    cases_when_named = 40

    def framework_operators(self) -> Iterable[str]:
        return (each if "." in each else f"{each}.default" for each in _aten_overloads())

    def save(self, subject: Subject, names: list[str], folder: Path) -> None:
        import torch

        shapes = dynamic_shapes(subject)
        program = torch.export.export(subject.module, subject.example, dynamic_shapes=shapes)
        torch.export.save(program, folder / "model.pt2")

    def read(self, folder: Path, manifest: dict[str, Any]) -> list[Any]:
        import torch
        import torchvision  # noqa: F401 - defines the operators that the program names

        return [torch.export.load(folder / "model.pt2")]

    def load(self, case: Case) -> list[Any]:
        """Decomposing takes far longer than importing, so it is done once for both versions."""
        (program,) = super().load(case)
        if case.options.get("run_ep_decomposition", True):
            _list_operators_once()
            decompose = program.run_decompositions
            usual = decompose()
            program.run_decompositions = lambda *a, **k: decompose(*a, **k) if a or k else usual
        return [program]


class FxGraph(ModuleRoute):
    package = "tvm.relax.frontend.torch"
    function = "from_fx"
    parameters = ("graph_module", "input_info")
    preload = TORCH_MODULES
    source = "torch_samples.TorchSource"
    imports_per_run = 4
    cases_when_named = 60

    def framework_operators(self) -> Iterable[str]:
        import torch

        modules = (f"nn.{each}" for each in dir(torch.nn) if each[0].isupper())
        return [*modules, *(each.partition(".")[0] for each in _aten_overloads())]

    def save(self, subject: Subject, names: list[str], folder: Path) -> None:
        import torch

        # Tracing cannot tell how many values `*inputs` holds, so it is told.
        inputs = (torch.fx.PH,) * len(names)
        torch.save(torch.fx.symbolic_trace(subject.module, inputs), folder / "model.pt")

    def read(self, folder: Path, manifest: dict[str, Any]) -> list[Any]:
        import torch

        inputs = [(shape, manifest["dtypes"][name]) for name, shape in manifest["inputs"]]
        return [torch.load(folder / "model.pt", weights_only=False), inputs]


class TorchScript(ModuleRoute):
    package = "tvm.relay.frontend"
    function = "from_pytorch"
    parameters = ("script_module", "input_infos")
    preload = TORCH_MODULES
    source = "torch_samples.TracedSource"
    imports_per_run = 4
    cases_when_named = 60

    def framework_operators(self) -> Iterable[str]:
        return (f"aten::{each.partition('.')[0]}" for each in _aten_overloads())

    def load(self, case: Case) -> list[Any]:
        """The right result is a newer PyTorch's, and holds only if this one's trace agrees."""
        import torch

        from ..arrays import flatten_outputs
        from ..comparison import compare
        from ..sources.case import NoOracle

        traced, _ = arguments = super().load(case)
        for inputs, expected in case.examples:
            with torch.no_grad():
                outputs = flatten_outputs(traced(*map(torch.tensor, inputs)))
            if compare(expected, outputs, 0, inputs).faults:
                raise NoOracle("the two versions of PyTorch disagree")
        return arguments

    def save(self, subject: Subject, names: list[str], folder: Path) -> None:
        import torch

        traced = torch.jit.trace(subject.module, subject.example, check_trace=False)
        traced.save(str(folder / "model.pt"))

    def read(self, folder: Path, manifest: dict[str, Any]) -> list[Any]:
        import torch
        import torchvision  # noqa: F401 - defines the operators that the program names

        shapes = [(name, tuple(shape)) for name, shape in manifest["inputs"]]
        return [torch.jit.load(str(folder / "model.pt")), shapes]


def _aten_overloads() -> list[str]:
    """Such as "div.Tensor", and "abs" for a default overload."""
    import torch

    names = (each.partition("::") for each in torch._C._dispatch_get_all_op_names())
    return [name for library, _, name in names if library == "aten"]


@lru_cache(maxsize=None)
def _list_operators_once() -> None:
    """PyTorch lists them 56 times a decomposition, lest any are new. No case defines one."""
    from torch._export import utils

    if hasattr(utils, "_materialize_cpp_cia_ops"):
        utils._materialize_cpp_cia_ops = lru_cache(maxsize=None)(utils._materialize_cpp_cia_ops)


def dynamic_shapes(subject: Subject) -> Any:
    import torch

    if subject.dynamic_axis is None:
        return None
    size = torch.export.Dim("size", min=4, max=64)
    return (tuple({subject.dynamic_axis: size} for _ in subject.example),)
