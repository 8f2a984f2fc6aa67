"""How a read by PyTorch's schema may still get another value than the model meant."""

import ast
from collections.abc import Iterator

from reviewer.analysis.terms import Term, per_term
from reviewer.api import Module

from .._arguments import Arguments
from .._conversions import Conversion
from .._schemas import Signature, Target

# By operator and argument: another argument that takes its place when it is given.
_OVERRIDES = {("searchsorted", "right"): "side"}
# An overload that only leaves these out does what their defaults do.
_IMPLIED = {"keepdim", "step"}


def risks(
    module: Module, place: ast.Subscript, name: str, conversions: list[Conversion]
) -> Iterator[str]:
    """A sentence for each reason."""
    for each in conversions:
        yield from _in_pytorch(each.target, name)
        yield from _in_converter(each, name)
    if isinstance(module.syntax.parent(place), ast.Expr):
        yield "The value is not used, so the KeyError may be what the line is for."
    if module.names.bindings("len", place):
        yield "`len` means something else here."


def _in_pytorch(target: Target, name: str) -> Iterator[str]:
    if other := _OVERRIDES.get((target.name, name)):
        yield f"A model may pass `{other}`, which overrides the default of `{name}`."
    without = [each for each in target.signatures if name not in each]
    if not all(_implies(target, each, name) for each in without):
        yield f"`{target.key}` also has a form without `{name}`, which may mean something else."
    if target.has_other_form(name):
        yield f"Some calls of `{target.key}` have `{name}` elsewhere, or with another default."


def _implies(target: Target, shorter: Signature, name: str) -> bool:
    """Whether a call of this overload, which lacks `name`, is read rightly or fails as before."""
    parameters = target.parameters(name)
    places = {each.position for each in parameters} - {None}
    if any(each.position in places for each in shorter.values()):
        return False
    if all(each.default is None for each in parameters):
        return True
    longer = (each for each in target.signatures if name in each)
    return name in _IMPLIED and any(shorter.keys() <= each.keys() for each in longer)


def _in_converter(conversion: Conversion, name: str) -> Iterator[str]:
    arguments, target = conversion.arguments, conversion.target
    if _replaces_arguments(arguments.function, arguments):
        yield "The converter replaces the node's arguments."
    for alias in filter(arguments.changes_keyword, target.aliases(name)):
        yield f"The converter changes `{alias}`, which is another name of `{name}`."
    # The KeyError may be all that stops a model whose other keyword is misread.
    for other in sorted(each for each in arguments.guarded_keywords if isinstance(each, str)):
        aliases = target.aliases(other) if target.parameters(other) else ()
        if missed := [each for each in aliases if not arguments.of(each)]:
            yield f"A model that passes `{missed[0]}` for `{other}` would go on without it."


@per_term
def _replaces_arguments(_function: Term, arguments: Arguments) -> bool:
    contexts = (vars(each.node)["ctx"] for each in arguments.fields.get("args", ()))
    return not all(isinstance(each, ast.Load) for each in contexts)
