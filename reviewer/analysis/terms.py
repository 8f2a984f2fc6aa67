"""An expression in its calling context, and the one solver for questions that follow values."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from reviewer.analysis.calls import Callee
from reviewer.analysis.module import Module

P = ParamSpec("P")
R = TypeVar("R")

# A step may start another search, as `a[i]` does for `i`. Beyond this depth nothing is known.
_MAX_NESTING = 30
# Twice as fast as calling a NamedTuple, for the terms that every step makes.
_new = tuple.__new__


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
        return Term(self.frames[-1].module, self.frames[-1].site, self.frames[:-1])

    @property
    def outermost(self) -> Term:
        """The call that leads here from the code that was asked about, or else this term."""
        calls = (each for each in self.frames if each.callee)
        return next((Term(each.module, each.site) for each in calls), self)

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

    @wraps(compute)
    def remembered(term: Term, /, *arguments: P.args, **_: P.kwargs) -> R:
        known: dict[Term, R] = memo(term, (compute, arguments) if arguments else compute)
        if term not in known:
            known[term] = compute(term, *arguments, **_)
        return known[term]

    return remembered


def transitive(
    expand: Callable[Concatenate[Term, P], Iterable[Term | R]],
) -> Callable[Concatenate[Term, P], Collection[R]]:
    """Make a search of one step. `expand` yields results, and terms whose results count too.

    The search remembers every term that it passes, allows cycles, and does not recurse. Results
    come in the order that they are yielded.
    """

    @wraps(expand)
    def solve(start: Term, /, *arguments: P.args, **_: P.kwargs) -> Collection[R]:
        known: dict[Term, Collection[R]] = memo(start, (expand, arguments))
        if start not in known and len(running := memo(start, _solve)) < _MAX_NESTING:
            running[len(running)] = start
            try:
                _solve(start, lambda term: expand(term, *arguments, **_), known)
            finally:
                running.popitem()
        return known.get(start, ())

    return solve


def memo(term: Term, question: Hashable) -> dict[Any, Any]:
    """Where the answers to a question are kept, by term."""
    asker = term.frames[0].module if term.frames else term.module
    return asker._recorder.answers[asker, question]


def _solve(start: Term, expand: Callable[[Term], Iterable[Any]], known: dict[Any, Any]) -> None:
    edges: dict[Term, list[Any]] = {}
    order: list[Term] = []
    stack: list[tuple[Term, Iterator[Any]]] = []

    def enter(term: Term) -> None:
        known[term] = {}  # An `expand` that comes to ask about its own term gets no results.
        try:
            edges[term] = list(expand(term))
        finally:
            del known[term]
        stack.append((term, iter(edges[term])))

    enter(start)
    while stack:  # Depth first, so that a term comes after those that it depends on.
        for each in stack[-1][1]:
            if type(each) is Term and each not in edges and each not in known:
                enter(each)
                break
        else:
            order.append(stack.pop()[0])
    while _collect(order, edges, known):
        pass


def _collect(order: list[Term], edges: dict[Term, list[Any]], known: dict[Any, Any]) -> bool:
    """Join the results along the edges. True if a cycle calls for another round."""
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
