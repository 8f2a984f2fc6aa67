"""A function's parameters, and how a call fails to fit them."""

import ast
from typing import NamedTuple

from reviewer.analysis.calls import defaults, open_positions
from reviewer.api import Function, argument

from ._wording import joined


class Parameters(NamedTuple):
    positional: list[str]
    by_keyword: list[str]
    required: list[str]
    takes_more_positional: bool
    takes_any_keyword: bool

    def misfit(self, call: ast.Call) -> str | None:
        """What is wrong with `call`, as the rest of a sentence about the callee."""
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


def read_parameters(parameters: ast.arguments, implicit: int = 0) -> Parameters:
    """`implicit` counts `self`."""
    positional = [each.arg for each in parameters.posonlyargs + parameters.args][implicit:]
    keyword_only = [each.arg for each in parameters.kwonlyargs]
    positional_only = {each.arg for each in parameters.posonlyargs}
    names, optional = positional + keyword_only, defaults(parameters)
    return Parameters(
        positional,
        [each for each in names if each not in positional_only],
        [each for each in names if each not in optional],
        parameters.vararg is not None,
        parameters.kwarg is not None,
    )


def argument_to(function: Function, call: ast.Call, parameter: str) -> ast.expr | None:
    """What `call` passes for one parameter of a function, or of a method that it may bind."""
    places = [each.arg for each in open_positions(function, call)]
    return argument(call, places.index(parameter) if parameter in places else None, parameter)


def _listed(names: list[str], conjunction: str) -> str:
    return joined((f"`{each}`" for each in names), conjunction)
