"""The routes that take a PyTorch module."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Iterable

from .route import TORCH_MODULES, ModuleRoute

if TYPE_CHECKING:
    from ..cases.case import Case
    from ..cases.models.torch_model import TorchModel

# torchvision defines some of the operators that a saved model names.
_IMPORTS = "import torch\nimport torchvision\n\n"
_DISTRIBUTIONS = ("torch", "torchvision", "numpy")


class ExportedProgram(ModuleRoute):
    package = "tvm.relax.frontend.torch"
    function = "from_exported_program"
    parameters = ("program",)
    preload = TORCH_MODULES
    distributions = _DISTRIBUTIONS
    source = "torch.TorchSource"
    imports_per_run = 2
    cases_when_named = 66
    graph_format = "torch_format.TorchFormat"

    def framework_operators(self) -> Iterable[str]:
        return (each if "." in each else f"{each}.default" for each in _aten_overloads())

    def save(self, model: TorchModel, names: list[str], folder: Path) -> None:
        import torch

        shapes = dynamic_shapes(model)
        program = torch.export.export(model.module, model.example, dynamic_shapes=shapes)
        torch.export.save(program, folder / "model.pt2")

    def loading_code(self, inputs: dict[str, Any]) -> str:
        return f'{_IMPORTS}program = torch.export.load(folder / "model.pt2")\n'

    def load(self, case: Case) -> list[Any]:
        """Decompose a small case once for both versions, as that is far slower than importing.

        A whole model is left to the importer, so that a failure to decompose is reported as its
        own.
        """
        (program,) = super().load(case)
        if case.is_small and case.options.get("run_ep_decomposition", True):
            _speed_up_decomposing()
            decompose = program.run_decompositions
            usual = decompose()
            program.run_decompositions = lambda *a, **k: decompose(*a, **k) if a or k else usual
        return [program]


class FxGraph(ModuleRoute):
    package = "tvm.relax.frontend.torch"
    function = "from_fx"
    parameters = ("graph_module", "input_info")
    preload = TORCH_MODULES
    distributions = _DISTRIBUTIONS
    source = "torch.TorchSource"
    imports_per_run = 4
    cases_when_named = 66

    def framework_operators(self) -> Iterable[str]:
        import torch

        modules = (f"nn.{each}" for each in dir(torch.nn) if each[0].isupper())
        return [*modules, *(each.partition(".")[0] for each in _aten_overloads())]

    def save(self, model: TorchModel, names: list[str], folder: Path) -> None:
        import torch

        # Tracing cannot tell how many values `*inputs` holds, so it is told.
        inputs = (torch.fx.PH,) * len(names)
        traced = torch.fx.symbolic_trace(model.module, inputs)
        for node in traced.graph.nodes:
            node.type = None  # PyTorch 2.10 cannot save an annotation that is a string.
        traced.recompile()
        torch.save(traced, folder / "model.pt")

    def loading_code(self, inputs: dict[str, Any]) -> str:
        return (
            f'{_IMPORTS}graph_module = torch.load(folder / "model.pt", weights_only=False)\n'
            f"input_info = {[(each.shape, each.dtype.name) for each in inputs.values()]}\n"
        )


class TorchScript(ModuleRoute):
    package = "tvm.relay.frontend"
    function = "from_pytorch"
    parameters = ("script_module", "input_infos")
    preload = TORCH_MODULES
    distributions = _DISTRIBUTIONS
    source = "torch.TracedSource"
    imports_per_run = 4
    cases_when_named = 60

    def framework_operators(self) -> Iterable[str]:
        return (f"aten::{each.partition('.')[0]}" for each in _aten_overloads())

    def load(self, case: Case) -> list[Any]:
        """Check the traced model against the expected outputs, which a newer PyTorch computed."""
        import torch

        from ..arrays import flatten_outputs
        from ..cases.case import NoOracle
        from ..compare import compare

        traced, _ = arguments = super().load(case)
        for inputs, expected in case.examples if case.is_small else ():
            with torch.no_grad():
                outputs = flatten_outputs(traced(*map(torch.tensor, inputs)))
            difference = compare(expected, outputs, 0, inputs).difference
            if difference:
                raise NoOracle(f"the two versions of PyTorch disagree: {difference}")
        return arguments

    def save(self, model: TorchModel, names: list[str], folder: Path) -> None:
        import torch

        traced = torch.jit.trace(model.module, model.example, check_trace=False)
        traced.save(str(folder / "model.pt"))

    def loading_code(self, inputs: dict[str, Any]) -> str:
        return (
            f'{_IMPORTS}script_module = torch.jit.load(str(folder / "model.pt"))\n'
            f"input_infos = {[(name, each.shape) for name, each in inputs.items()]}\n"
        )


def _aten_overloads() -> list[str]:
    """Such as "div.Tensor", and "abs" for a default overload."""
    import torch

    names = (each.partition("::") for each in torch._C._dispatch_get_all_op_names())
    return [name for library, _, name in names if library == "aten"]


@lru_cache(maxsize=None)
def _speed_up_decomposing() -> None:
    """Cache the PyTorch internals that dominate a small program's decomposition.

    No result changes.
    """
    from torch import _ops
    from torch._export import utils

    # These rescan every operator in case one is new, but no case defines an operator.
    for name in ("_materialize_cpp_cia_ops", "_is_preservable_cia_op"):
        if hasattr(utils, name):
            setattr(utils, name, lru_cache(maxsize=None)(getattr(utils, name)))
    # PyTorch evaluates this annotation for each operator, and only `typing.Callable` caches it.
    _ops.Callable = Callable


def dynamic_shapes(model: TorchModel) -> Any:
    import torch

    if model.dynamic_axis is None:
        return None
    size = torch.export.Dim("size", min=4, max=64)
    return (tuple({model.dynamic_axis: size} for _ in model.example),)
