"""Which method of an ONNX converter class gets which opset."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from reviewer.analysis.classes import Class, Member, lineage, member, member_names
from reviewer.analysis.module import Module, per_node
from reviewer.analysis.syntax import Function, last_name

_USUAL_PREFIX = "_impl_v"
_USUAL_DISPATCHER = "get_converter"
_PREFIX = re.compile(r"[A-Za-z_]\w{2,}")
_PICKS_OLDEST = re.compile(r"\[0\]|\bmin\(")
_WRAPS_AROUND = re.compile(r"- 1\s*\]")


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
    code = dispatcher.owner.module.code(dispatcher.node) if dispatcher else ""
    is_usual = dispatcher is None or "dir(" in code
    fallbacks = (each.search(code) is not None for each in (_PICKS_OLDEST, _WRAPS_AROUND))
    return Dispatch(versions, dispatcher, is_usual, *fallbacks)


@per_node
def _search(module: Module, owner: ast.ClassDef) -> tuple[str, tuple[str, ...]] | None:
    """The method that looks through `dir(cls)` for versions, and the prefixes that it spells."""
    for function in owner.body:
        if isinstance(function, Function) and "dir(" in module.code(function):
            nodes = [each for statement in function.body for each in ast.walk(statement)]
            if any(isinstance(each, ast.Call) and last_name(each.func) == "dir" for each in nodes):
                texts = (str(each.value) for each in nodes if isinstance(each, ast.Constant))
                return function.name, tuple(filter(_PREFIX.fullmatch, texts))
    return None
