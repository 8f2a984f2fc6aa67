"""The parameters of a function or class of TVM's, read from its source."""

from __future__ import annotations

import ast
import re
from functools import lru_cache

from .._parameters import Parameters, read_parameters
from ._outline import Defined

# Any other decorator may change the parameters.
_REGISTERS_CLASS = re.compile(r"@(\w+\.)*_?register_(object|\w*node)\b")
_HEADER_END = re.compile(r"\)(?: *->[^:]+)? *:")
_INDENT = re.compile(r":\s*\n([ \t]+)\S")


@lru_cache(maxsize=1024)
def signature(definition: Defined) -> Parameters | None:
    """None if the source does not show it."""
    code, decorators = definition
    if not code.startswith("class"):
        return None if decorators else _parse(code, implicit=0)
    if not all(map(_REGISTERS_CLASS.match, decorators)) or re.search("__new__|metaclass", code):
        return None
    indent = _INDENT.search(code)
    above, *constructors = code.split(f"\n{indent[1]}def __init__") if indent else [code]
    if len(constructors) != 1:
        return None
    is_decorated = above.rstrip().rpartition("\n")[2].lstrip().startswith(("@", ")"))
    return None if is_decorated else _parse(f"def _{constructors[0]}", implicit=1)


def _parse(code: str, implicit: int) -> Parameters | None:
    """Only the header is parsed. `implicit` counts `self`."""
    end = _HEADER_END.search(code)
    try:
        body = ast.parse(f"{code[: end.start()]}): 0").body if end else []
    except SyntaxError:
        return None
    if not body or not isinstance(body[0], ast.FunctionDef):
        return None
    return read_parameters(body[0].args, implicit)
