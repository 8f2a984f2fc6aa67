"""The parameters of a function or class of TVM's, and how a call fails to fit them."""

from __future__ import annotations

import ast
import re
from functools import lru_cache
from typing import NamedTuple

from reviewer.api import regex

from .._wording import joined
from ._outline import Defined

# Any other decorator may change the parameters.
_REGISTERS_CLASS = regex(r"@(\w+\.)*_?register_(object|\w*node)\b")
_HEADER_END = regex(r"\)(?: *->[^:]+)? *:")
_INDENT = regex(r":\s*\n([ \t]+)\S")


class Signature(NamedTuple):
    positional: list[str]
    by_keyword: list[str]
    required: list[str]
    # How many arguments do without any keyword. It is infinite if a keyword is required.
    least_positional: float
    takes_more_positional: bool
    takes_any_keyword: bool

    def misfit(self, call: ast.Call) -> str | None:
        """What is wrong with `call`, as the rest of a sentence about the callee."""
        if not call.keywords and self.least_positional <= len(call.args) <= len(self.positional):
            return None
        count = sum(not isinstance(each, ast.Starred) for each in call.args)
        keywords = [each.arg for each in call.keywords if each.arg]
        unknown = [each for each in keywords if each not in self.by_keyword]
        if unknown and not self.takes_any_keyword:
            return f"takes no keyword {_listed(unknown, 'or')}"
        if count > len(self.positional) and not self.takes_more_positional:
            return f"has too many positional arguments ({count} for {len(self.positional)})"
        filled = self.positional[:count]
        named = [each for each in keywords if each in self.by_keyword]
        if twice := [each for each in named if each in filled]:
            return f"is given {_listed(twice, 'and')} both by position and by keyword"
        if count < len(call.args) or len(keywords) < len(call.keywords):
            return None
        absent = [each for each in self.required if each not in filled and each not in named]
        return f"is not given the required {_listed(absent, 'and')}" if absent else None

    def __str__(self) -> str:
        keyword_only = [each for each in self.by_keyword if each not in self.positional]
        star = ["*args"] if self.takes_more_positional else ["*"] if keyword_only else []
        rest = ["**kwargs"] if self.takes_any_keyword else []
        return f"({', '.join([*self.positional, *star, *keyword_only, *rest])})"


@lru_cache(maxsize=1024)
def signature(definition: Defined) -> Signature | None:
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


def _parse(code: str, implicit: int) -> Signature | None:
    """Only the header is parsed. `implicit` counts `self`."""
    end = _HEADER_END.search(code)
    try:
        body = ast.parse(f"{code[: end.start()]}): 0").body if end else []
    except SyntaxError:
        return None
    if not body or not isinstance(body[0], ast.FunctionDef):
        return None
    parameters = body[0].args
    positional = [each.arg for each in parameters.posonlyargs + parameters.args]
    keyword_only = dict(
        zip((each.arg for each in parameters.kwonlyargs), parameters.kw_defaults, strict=True)
    )
    required = positional[implicit : len(positional) - len(parameters.defaults)]
    required_keywords = [name for name, default in keyword_only.items() if default is None]
    return Signature(
        positional[implicit:],
        [*positional[max(implicit, len(parameters.posonlyargs)) :], *keyword_only],
        required + required_keywords,
        float("inf") if required_keywords else len(required),
        parameters.vararg is not None,
        parameters.kwarg is not None,
    )


def _listed(names: list[str], conjunction: str) -> str:
    return joined((f"`{each}`" for each in names), conjunction)
