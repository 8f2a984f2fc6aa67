"""The parameters of a function or class of TVM's, read from its source."""

import ast
from functools import lru_cache

from reviewer.api import last_name

from .._code import callee_of
from .._parameters import Parameters, read_parameters
from ._outline import Defined


@lru_cache(maxsize=1024)
def signature(definition: Defined) -> Parameters | None:
    """None if the source does not show it."""
    try:
        node = ast.parse(definition.code).body[0]
    except (SyntaxError, RecursionError):
        return None
    match node:
        case ast.FunctionDef(args=parameters, decorator_list=[]):
            return read_parameters(parameters)
        case ast.ClassDef(body=body, keywords=[]) if all(map(_only_registers, node.decorator_list)):
            match [each for each in body if getattr(each, "name", "") in ("__init__", "__new__")]:
                case [ast.FunctionDef("__init__", parameters, decorator_list=[])]:
                    return read_parameters(parameters, implicit=1)
    return None


def _only_registers(decorator: ast.expr) -> bool:
    """Any other decorator than TVM's `register_object` and its like may change the parameters."""
    name = (last_name(callee_of(decorator)) or "").lstrip("_")
    return name.startswith("register_") and name.endswith(("_object", "node"))
