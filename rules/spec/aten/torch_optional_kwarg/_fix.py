"""Rewrites `node.kwargs["x"]` to find the argument wherever PyTorch puts it."""

import ast
from collections.abc import Iterable
from itertools import islice

from reviewer.analysis.consumers import Use
from reviewer.analysis.terms import Term, per_term
from reviewer.api import Edit, Fix, Module, NoFix, insert_above, replace
from reviewer.converters.kinds import Kind
from reviewer.converters.narrowing import is_none, is_ruled_out
from reviewer.converters.reads import Length
from reviewer.converters.values import only, uses

from ...._repairs import LETS_MODELS_THROUGH
from ..._absence import Absent
from .._conversions import Conversion
from .._schemas import Target, positional_count
from ._risks import risks

_TITLE = "Read the argument as PyTorch passes it"
# For these, `dtype=None` means PyTorch's default dtype, whatever the other arguments are.
_FLOAT_FACTORIES = {"empty", "empty_permuted", "eye", "ones", "rand", "randn", "zeros"}
_ENUMERATIONS = {"dtype", "layout", "memory_format"}
_INTEGER_LISTS = {"dims", "repeats", "shape", "size"}


def read_as_passed(
    module: Module, place: ast.Subscript, name: str, conversions: list[Conversion]
) -> Fix:
    if not isinstance(place.slice, ast.Constant) or not _is_plain(place.value):
        raise NoFix("The key or the keywords are computed here.")
    targets = [each.target for each in conversions]
    most_arguments = _most_arguments(Term(module, place), conversions)
    ways = {
        (each.position if each.may_be_among(most_arguments) else None, each.default)
        for target in targets
        for each in target.parameters(name)
    }
    if len(ways) > 1 or not all(each.parameters(name) for each in targets):
        raise NoFix("The operators that this converts disagree on the position or the default.")
    position, default = ways.pop()
    if position is not None and any(_may_be_spread(each, name) for each in targets):
        raise NoFix(f"A model may spread `{name}` over several positional arguments.")
    if name == "dtype" and all(each.name in _FLOAT_FACTORIES for each in targets):
        edit = _rewrite(module, place, position, "torch.get_default_dtype()")
        doubts = ["The default dtype may have changed since the model was traced."]
        return _fix(doubts, *_import_torch(module, place), edit)
    if default == "None" and not any(map(_tests_for_none, uses(Term(module, place)))):
        raise NoFix("The default is `None`, which needs a branch of its own here.")
    if name in _ENUMERATIONS and default not in (None, "None"):
        raise NoFix(f"PyTorch's schema gives the default `{name}` only as a number.")
    aliases = dict.fromkeys(alias for each in targets for alias in each.aliases(name))
    if any(each.parameters(alias) for each in targets for alias in aliases):
        raise NoFix(f"The operators that this converts disagree on the names of `{name}`.")
    edit = _rewrite(module, place, position, default, *aliases)
    if default is not None and (default == "None" or default.startswith(("[", "("))):
        return _fix([f"The code that follows may not expect `{default}`."], edit)
    return _fix(islice(risks(module, place, name, conversions), 1), edit)


def _fix(doubts: Iterable[str], *edits: Edit) -> Fix:
    return Fix.unsafe(_TITLE, *edits, risk=" ".join([LETS_MODELS_THROUGH, *doubts]))


def _is_plain(keywords: ast.expr) -> bool:
    """Whether it can be written twice, and before `.get`, with no change in what it does."""
    match keywords:
        case ast.Attribute(inner) | ast.Call(ast.Attribute(inner, "copy"), [], []):
            return _is_plain(inner)
        case ast.Call(ast.Name("dict"), [inner], []):
            return _is_plain(inner)
    return isinstance(keywords, ast.Name)


def _most_arguments(place: Term, conversions: list[Conversion]) -> int:
    """How many positional arguments a node can have, and pass the tests in this function."""
    function = place.at(place.module.syntax.function(place.node) or place.module.tree)
    lengths = _exact_lengths(function, conversions[0].arguments.reads.lengths)
    most = max(each.target.most_arguments for each in conversions)
    passing = (n for n in range(most + 1) if not is_ruled_out(place, Absent.of(n, lengths)))
    return max(passing, default=most)


@per_term
def _exact_lengths(function: Term, lengths: frozenset[Length]) -> frozenset[Length]:
    own = (e for e in lengths if function.module.syntax.function(e.call) is function.node)
    return frozenset(each for each in own if _counts_the_original(function.at(each.call)))


def _counts_the_original(length: Term) -> bool:
    """A copy of the arguments may have been changed since it was made."""
    counted = only(length.at(vars(length.node)["args"][0]), Kind.OPERANDS)
    return [each.key for each in counted] == ["args"]


def _may_be_spread(target: Target, name: str) -> bool:
    """PyTorch allows it for a list of integers that is the only positional argument but `self`."""
    is_only = any(name in each and positional_count(each) <= 2 for each in target.signatures)
    return is_only and name in _INTEGER_LISTS and not target.is_exported


def _tests_for_none(use: Use) -> bool:
    match use.user:
        case ast.Compare(_, [ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq()], [other]):
            return is_none(use.term.at(other))
        case ast.If() | ast.IfExp() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
            return True
    return False


def _rewrite(
    module: Module, place: ast.Subscript, position: int | None, default: str | None, *aliases: str
) -> Edit:
    text = module.code(place)
    if default is not None:
        fallback = "" if default == "None" else ", " + default.replace(",", ", ")
        if module.syntax.enclosing(place, ast.JoinedStr):  # Only the key's own quotes are free.
            fallback = fallback.replace('"', module.code(place.slice)[-1])
        keywords, key = module.code(place.value), module.code(place.slice)
        if "\n" in keywords:
            keywords = f"({keywords})"
        for alias in reversed(aliases):
            fallback = f", {keywords}.get({key[-1]}{alias}{key[-1]}{fallback})"
        text = f"{keywords}.get({key}{fallback})"
    if position is None:
        return replace(module, place, text)
    match place.value:
        case ast.Attribute(ast.Name(node), "kwargs"):
            text = f"{node}.args[{position}] if len({node}.args) > {position} else {text}"
        case _:
            raise NoFix("The positional arguments have no name here.")
    parent = module.syntax.parent(place)
    is_whole = isinstance(parent, ast.Assign | ast.AnnAssign | ast.Return | ast.keyword) or (
        isinstance(parent, ast.Call) and place in parent.args
    )
    return replace(module, place, text if is_whole else f"({text})")


def _import_torch(module: Module, place: ast.expr) -> list[Edit]:
    """Frontends import torch inside their functions, so that TVM does not depend on it."""
    function = module.syntax.function(place)
    if function is None or place.lineno == function.lineno:
        raise NoFix("There is no line on which to import torch.")
    for binding in module.names.bindings("torch", place):
        statement = module.syntax.statement(binding.node)
        is_above = statement in function.body and statement.lineno < place.lineno
        if is_above or statement in module.tree.body:
            return []
    around = [place, *module.syntax.ancestors(place)]
    return [insert_above(module, next(s for s in function.body if s in around), ["import torch"])]
