"""An expression in its calling context, and the one solver for questions that follow values."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from reviewer.analysis.calls import Callee
from reviewer.analysis.module import Module

P = ParamSpec("P")
R = TypeVar("R")

# A step may start another search, as `a[i]` does for `i`. Beyond this depth nothing is known.
_MAX_NESTING = 30
# Twice as fast as calling a NamedTuple, for the terms that every step makes.
_new = tuple.__new__
_NOTHING: dict[Any, None] = {}


class Frame(NamedTuple):
    """A call that was followed into `callee`.

    Without a callee, `site` is a comprehension, and this is its item at `position`. For a
    converter that only its importer calls, `site` is the converter itself.
    """

    module: Module
    site: ast.AST
    callee: Callee | None
    position: int | None = None

    @property
    def scope(self) -> ast.AST:
        return self.callee.node if self.callee else self.site


class Key(NamedTuple):
    """An index or a dictionary's key. `value` is None where it may be any.

    `site` is the subscript, call or target that takes the item out.
    """

    value: int | str | None
    site: Term | None = None

    def may_be(self, other: object) -> bool:
        if isinstance(self.value, int) and isinstance(other, int):
            return self.value == other or (self.value < 0) != (other < 0)
        return self.value is None or other is None or self.value == other


class Term(NamedTuple):
    """What `node` holds when it is reached through `frames`, the innermost last.

    With a `path` it is an item of that: `node[path[0]][path[1]]`.
    """

    module: Module
    node: ast.AST
    frames: tuple[Frame, ...] = ()
    path: tuple[Key, ...] = ()

    def at(self, node: ast.AST, path: tuple[Key, ...] = ()) -> Term:
        """Another node of the same function."""
        return _new(Term, (self.module, node, self.frames, path))

    def moved(self, node: ast.AST) -> Term:
        """The same item of another node."""
        return _new(Term, (self.module, node, self.frames, self.path))

    @property
    def whole(self) -> Term:
        return self.at(self.node) if self.path else self

    @property
    def parent(self) -> ast.AST | None:
        return self.module.syntax.parent(self.node)

    @property
    def caller(self) -> Term | None:
        """The call, or the comprehension, of the innermost frame."""
        if not self.frames:
            return None
        frame = self.frames[-1]
        return _new(Term, (frame.module, frame.site, self.frames[:-1], ()))

    @property
    def outermost(self) -> Term:
        """The call that leads here from the code that was asked about, or else this term."""
        for frame in self.frames:
            if frame.callee:
                return Term(frame.module, frame.site)
        return self

    @property
    def places(self) -> list[tuple[Module, ast.AST]]:
        """The node, and each call that leads to it."""
        return [self[:2], *(each[:2] for each in self.frames)]

    @property
    def code(self) -> str:
        return ast.unparse(self.node)


class Found(NamedTuple):
    """A term as the result of a search, which would otherwise go on from it."""

    term: Term


def per_term(compute: Callable[Concatenate[Term, P], R]) -> Callable[Concatenate[Term, P], R]:
    """Remember a function's result for each term, and for any further arguments."""
    call: Callable[..., R] = compute

    @wraps(compute)
    def remembered(term: Term, /, *arguments: object) -> R:
        question = (compute, arguments) if arguments else compute
        known: dict[Term, R] = term.module._recorder.answers[question]
        if term in known:
            return known[term]
        known[term] = found = call(term, *arguments) if arguments else call(term)
        return found

    return cast(Callable[Concatenate[Term, P], R], remembered)


def transitive(
    expand: Callable[Concatenate[Term, P], Iterable[Term | R]],
) -> Callable[Concatenate[Term, P], Collection[R]]:
    """Make a search of one step. `expand` yields results, and terms whose results count too.

    The search remembers every term that it passes, allows cycles, and does not recurse. Results
    come in the order that they are yielded.
    """

    @wraps(expand)
    def solve(start: Term, /, *arguments: object) -> Collection[R]:
        recorder = start.module._recorder
        known: dict[Term, Collection[R]] = recorder.answers[expand, arguments]
        if start not in known:
            if recorder.nesting >= _MAX_NESTING:
                return ()
            recorder.nesting += 1
            try:
                _solve(start, expand, arguments, known)
            finally:
                recorder.nesting -= 1
        return known[start]

    return cast(Callable[Concatenate[Term, P], Collection[R]], solve)


def memo(term: Term, question: Hashable) -> dict[Any, Any]:
    """Where the answers to a question are kept, by term."""
    return term.module._recorder.answers[question]


def _solve(
    start: Term,
    expand: Callable[..., Iterable[Any]],
    arguments: tuple[object, ...],
    known: dict[Any, Any],
) -> None:
    """Search depth first. A term is solved after those that it leads to, unless in a cycle."""
    unsolved: dict[Term, list[Any]] = {}
    in_cycles: list[Term] = []
    stack: list[tuple[Term, list[Any], Iterator[Any]]] = []
    entered: Term | None = start
    while entered or stack:
        if entered:
            known[entered] = _NOTHING  # An `expand` that asks about its own term gets no results.
            try:
                unsolved[entered] = edges = list(expand(entered, *arguments))
            finally:
                del known[entered]
            stack.append((entered, edges, iter(edges)))
        term, edges, unvisited = stack[-1]
        for entered in unvisited:
            if type(entered) is Term and entered not in known and entered not in unsolved:
                break
        else:
            entered = None
            stack.pop()
            if (found := _joined(edges, known)) is None:
                in_cycles.append(term)
            else:
                known[term] = found
    while in_cycles and _collect(in_cycles, unsolved, known):
        pass


def _joined(edges: list[Any], known: dict[Any, Any]) -> dict[Any, None] | None:
    """The results along the edges. None if an edge leads to a term that is not solved yet."""
    if len(edges) == 1:  # Most terms only hand on another's results, and can share them.
        return known.get(edges[0]) if type(edges[0]) is Term else {edges[0]: None}
    found: dict[Any, None] = {}
    for each in edges:
        if type(each) is not Term:
            found[each] = None
        elif each in known:
            found |= known[each]
        else:
            return None
    return found or _NOTHING


def _collect(order: list[Term], edges: dict[Term, list[Any]], known: dict[Any, Any]) -> bool:
    """Join the results along the edges of cycles. True if that calls for another round."""
    is_stale = False
    for term in order:
        found: dict[Any, None] = {}
        for each in edges[term]:
            if type(each) is not Term:
                found[each] = None
            elif each in known:
                found |= known[each]
            else:
                is_stale = True
        is_stale |= term in known and len(found) > len(known[term])
        known[term] = known[term] | found if term in known else found
    return is_stale
