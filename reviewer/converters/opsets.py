"""Which method of an ONNX converter class gets which opset."""

from __future__ import annotations

import ast
from typing import NamedTuple

from reviewer.analysis.classes import Class, Member, lineage, member, member_names
from reviewer.analysis.helpers import calls_of, enter
from reviewer.analysis.module import Module, per_module, per_node
from reviewer.analysis.sources import literal, source
from reviewer.analysis.syntax import Function
from reviewer.analysis.terms import Term

_USUAL_PREFIX = "_impl_v"
_USUAL_DISPATCHER = "get_converter"


class Dispatch(NamedTuple):
    """`versions` has the methods' names by the opset at which each starts.

    `dispatcher` is the method that picks one. If it is not `is_usual`, it may pick any.
    """

    versions: dict[int, str]
    dispatcher: Member | None
    is_usual: bool
    picks_oldest: bool
    wraps_around: bool

    def method(self, opset: int) -> str | None:
        """The newest version that is not above `opset`, or what stands in if all are."""
        if started := [each for each in self.versions if each <= opset]:
            return self.versions[max(started)]
        if self.picks_oldest or self.dispatcher is None:
            return self.versions[min(self.versions)]
        return self.versions[max(self.versions)] if self.wraps_around else None


def dispatch(owner: Class) -> Dispatch | None:
    """None for a class that has no versions."""
    known = [each for each in lineage(owner) if isinstance(each, Class)]
    searches = (found for each in known if (found := _search(*each)))
    name, prefixes = next(searches, (_USUAL_DISPATCHER, ()))
    versions = {
        int(number): each
        for each in member_names(owner)
        for prefix in prefixes or [_USUAL_PREFIX]
        if each.startswith(prefix) and (number := each[len(prefix) :]).isdecimal()
    }
    if not versions:
        return None
    dispatcher = member(owner, name)
    if dispatcher is None or not isinstance(dispatcher.node, Function):
        return Dispatch(versions, dispatcher, dispatcher is None, False, False)
    return Dispatch(versions, dispatcher, *_habits(dispatcher.owner.module, dispatcher.node))


@per_node
def _search(module: Module, owner: ast.ClassDef) -> tuple[str, tuple[str, ...]] | None:
    """The method that looks through `dir(cls)` for versions, and the prefixes that it spells."""
    listing = [e for e in owner.body if isinstance(e, Function) and e in _listing(module)]
    for function in listing:
        if not any(module.syntax.function(e.site) in listing for e in calls_of(module, function)):
            code = _code(module, function)
            texts = (literal(e) for e in code if isinstance(e.node, ast.Constant | ast.Name))
            names = (each for each in texts if isinstance(each, str) and each.isidentifier())
            return function.name, tuple(each for each in names if len(each) > 2)
    return None


@per_node
def _habits(module: Module, dispatcher: Function) -> tuple[bool, bool, bool]:
    """Whether it lists the versions, may take the first of them, and may step back from it."""
    picks_oldest = wraps_around = False
    for term in _code(module, dispatcher):
        match term.node:
            case ast.Call(ast.Name("min")):
                picks_oldest = True
            case ast.Subscript(_, index):
                picks_oldest |= literal(term.at(index)) == 0
                match (step := source(term.at(index))).node:
                    case ast.BinOp(_, ast.Sub(), right):
                        wraps_around |= literal(step.at(right)) == 1
    return dispatcher in _listing(module), picks_oldest, wraps_around


def _code(module: Module, function: Function) -> list[Term]:
    """The nodes of a function, and of the helpers that it calls."""
    found = [Term(module, each) for each in ast.walk(function)]
    for term in found:  # The list grows as helpers are entered.
        if helper := enter(term):
            found += map(helper.at, ast.walk(helper.node))
    return found


@per_module
def _listing(module: Module) -> set[Function]:
    """The functions that call `dir`, and those that call `getattr` and one of these."""
    function = module.syntax.function
    direct = set(filter(None, map(function, module.names.calls("dir"))))
    callers = {function(call.site) for each in direct for call in calls_of(module, each)}
    fetching = set(filter(None, map(function, module.names.calls("getattr"))))
    return direct | (fetching & callers)
