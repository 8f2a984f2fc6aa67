"""Calls that evaluate a graph value at import time, and the function that they call."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from reviewer.analysis.calls import defaults
from reviewer.api import Module, NoFix, Symbol, argument, per_module

_USUAL_PARAMETERS = ("input_val", "params", "mod")


class Inferrer(NamedTuple):
    """The function that a block calls. `definition` is None if its source is out of reach."""

    qualified: str
    definition: Symbol | None
    parameters: Sequence[str]
    spec: ast.arguments | None = None

    @classmethod
    def behind(cls, module: Module, call: ast.Call) -> Inferrer:
        name = module.project.settings.resolver.infer
        symbol = module.project.definition(call.func, module)
        function = symbol.binding.node if symbol else None
        qualified = module.names.qualified(call.func) or (
            symbol and f"{symbol.module.name}.{symbol.name}"
        )
        if not qualified or qualified.rpartition(".")[2] != name:
            raise NoFix(f"The helper calls the function `{name}`, and this is another one.")
        if not isinstance(function, ast.FunctionDef):
            return cls(qualified, None, _USUAL_PARAMETERS)
        spec = function.args
        own = [each.arg for each in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)][:3]
        return cls(qualified, symbol, [*own, *_USUAL_PARAMETERS[len(own) :]], spec)

    def passed(self, call: ast.Call) -> list[ast.expr | None]:
        """What `call` passes as the operand, the parameters and `mod`."""
        return [argument(call, *each) for each in enumerate(self.parameters)]

    def is_same(self, other: Inferrer) -> bool:
        if self.definition and other.definition:
            return self.definition.module.path == other.definition.module.path
        return self.qualified == other.qualified

    def takes_mod(self, call: ast.Call) -> bool:
        """Whether a third argument is accepted, and None stands for leaving it out."""
        if self.spec is None:
            return argument(call, 2, "mod") is not None
        default = defaults(self.spec).get(self.parameters[2])
        return isinstance(default, ast.Constant) and default.value is None

    def fits_new_helper(self) -> bool:
        """Whether two arguments go by position, and a third by keyword."""
        if self.spec is None:
            return True
        spec = self.spec
        takes_two = len(spec.posonlyargs) + len(spec.args) > 1 or not spec.kwonlyargs
        return takes_two and len(spec.posonlyargs) < 3

    def mod_argument(self) -> str:
        return f", {self.parameters[2]}=mod"


@per_module
def inference_calls(module: Module) -> list[ast.Call]:
    """In source order. Other libraries have an `infer_value` too, which takes no parameters."""
    resolver = module.project.settings.resolver
    names = [resolver.infer, *resolver.variants]
    if not any(name in module.source.text for name in names):
        return []
    mentions_tvm = "tvm" in module.source.text
    return [
        call
        for call in module.names.calls(*names)
        if mentions_tvm or len(call.args) + len(call.keywords) > 1 or to_numpy(module, call)
    ]


def to_numpy(module: Module, array: ast.AST) -> ast.Call | None:
    """The `.numpy()` or `.asnumpy()` that is called directly on `array`."""
    method = module.syntax.parent(array)
    match call := method and module.syntax.parent(method):
        case ast.Call(ast.Attribute(attr="numpy" | "asnumpy"), [], []) if call.func is method:
            return call
    return None
