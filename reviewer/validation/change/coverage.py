"""The places in a file that may or may not run, and a copy of it that records which do.

Line coverage cannot see a lambda or the arm of a conditional that shares its line, and tracing
slows PyTorch down. So calls to `__cover__` are spliced in instead; no line changes its number.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reviewer.analysis.syntax import Definition, Function, first_line, last_line, last_name
from reviewer.findings import Edit, Span
from reviewer.source import Source

NEVER_RAN = "never ran"
_MIN_TABLE_ENTRIES = 8
_WITHOUT_EFFECT = (ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal)
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass
class Place:
    """A statement, branch or expression whose execution is recorded.

    `gap` is the message to show if it did not run. `code` has the lines of its own code. An outcome
    of a condition, or a place with no code of its own, counts as changed when its parent is. `span`
    is the text that cannot run unless this does. `function` names the enclosing definitions.
    """

    lines: range
    gap: str
    parent: int | None
    code: set[int] = field(default_factory=set)
    span: Span | None = None
    is_outcome: bool = False
    function: str = ""
    is_table_entry: bool = False


class Instrumented(NamedTuple):
    """A file with recording calls added. `text` records each place by its index in `places`."""

    text: str
    places: Sequence[Place]

    def ran(self, span: Span, hits: Collection[int], edited: Iterable[Span] = ()) -> bool:
        """Whether `span` ran, and so did every span that a fix has `edited` along with it."""
        if any(self._innermost(each) not in (None, *hits) for each in edited):
            return False
        if (place := self._innermost(span)) is not None:
            return place in hits
        lines = range(span.start.line, span.end.line + 1)
        return any(self.places[each].code.intersection(lines) for each in hits)

    def _innermost(self, span: Span) -> int | None:
        around = [
            (place.span.start, number)
            for number, place in enumerate(self.places)
            if place.span and place.span.start <= span.start and span.end <= place.span.end
        ]
        return max(around)[1] if around else None


def instrument(source: Source, tree: ast.Module, helper: str) -> Instrumented:
    """`helper` is the project's `try_infer_value`."""
    marker = _Marker(source, helper)
    marker.block(tree.body, is_set_up=True)
    return Instrumented(source.edited(marker.edits).text, marker.places)


class _Marker:
    def __init__(self, source: Source, helper: str) -> None:
        self.places: list[Place] = []
        self.edits: list[Edit] = []
        self._source = source
        self._helper = helper
        self._set_up: set[int] = set()

    def block(self, body: Sequence[ast.stmt], is_set_up: bool, head: Iterable[int] = ()) -> None:
        """Instrument a block. Its `head` lines, such as `else:`, belong to its first place."""
        first = len(self.places)
        for statement in body:
            self._statement(statement, is_set_up)
        if len(self.places) > first:
            self.places[first].code.update(head)

    def _statement(self, node: ast.stmt, is_set_up: bool) -> None:
        if isinstance(node, Definition):
            is_factory = isinstance(node, Function) and _returns_nested_function(node)
            head = range(first_line(node), max(first_line(node.body[0]), node.lineno + 1))
            first = len(self.places)
            self.block(node.body, is_factory or isinstance(node, ast.ClassDef), head)
            for each in self.places[first:]:
                each.function = f"{node.name}.{each.function}".rstrip(".")
        elif hasattr(node, "body") or isinstance(node, ast.Match):
            self._compound(node, is_set_up)
        elif not _is_inert(node, is_set_up):
            place = self._statement_place(node, node, is_set_up)
            self.places[place].span = self._source.span(node)
            if not is_set_up:
                self._insert(node, f"__cover__({place}); ")
            self._children(node, place)

    def _compound(self, node: ast.stmt, is_set_up: bool) -> None:
        heads = _header_expressions(node)
        if heads:
            place = self._statement_place(node, heads[-1], is_set_up)
            if is_set_up:
                self._expression(heads[0], place)
            elif isinstance(node, ast.If | ast.While) and not isinstance(node.test, ast.Constant):
                self._decide(node.test, place)
            else:
                self._count(heads[0], place)
            for each in heads[1:]:
                self._expression(each, place)
        clauses = [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]
        blocks = [getattr(node, "body", []), *(each.body for each in clauses)]
        blocks += [getattr(node, name, []) for name in ("orelse", "finalbody")]
        above = last_line(heads[-1]) if heads else node.lineno - 1
        for body in filter(None, blocks):
            self.block(body, is_set_up, range(above + 1, first_line(body[0])))
            above = last_line(body[-1])

    def _statement_place(self, node: ast.stmt, last: ast.AST, is_set_up: bool) -> int:
        gap = "runs while the frontend sets up, which shows nothing" if is_set_up else NEVER_RAN
        lines = range(node.lineno, vars(last)["end_lineno"] + 1)
        if is_set_up:
            self._set_up.add(len(self.places))
        self.places.append(Place(lines, gap, None, {node.lineno}))
        return len(self.places) - 1

    def _expression(self, node: ast.AST, owner: int) -> None:
        match node:
            case ast.Lambda(_, body):
                callback = self._add(body, "the callback never ran", owner)
                self.places[callback].code.update(range(node.lineno, body.lineno))
                self._count(body, callback)
            case ast.Dict() if _is_table(node):
                self._table(node, owner)
            case ast.Constant() | ast.JoinedStr() | ast.Name():
                self.places[owner].code.update(_lines(node))
            case ast.List([]) | ast.Tuple([]) | ast.Dict([]):
                self.places[owner].code.update(_lines(node))
            case ast.Attribute(value):
                self.places[owner].code.add(_lines(node)[-1])
                self._expression(value, owner)
            case ast.keyword(_, value):
                self.places[owner].code.update(range(node.lineno, value.lineno))
                self._expression(value, owner)
            # Set-up code runs for every model, so its branches are not recorded.
            case _ if owner in self._set_up:
                self._children(node, owner)
            case _:
                self._branches(node, owner)

    def _branches(self, node: ast.AST, owner: int) -> None:
        match node:
            case ast.IfExp(test, body, orelse):
                decision = self._add(test, "the condition was never tested", owner)
                self._decide(test, decision)
                self._fill(body, decision + 1)
                self._fill(orelse, decision + 2)
            case ast.BoolOp(_, [first, *rest]):
                self._expression(first, owner)
                for each in rest:
                    self._count(each, self._add(each, "part of the condition never ran", owner))
            case ast.Call(callee) if (last_name(callee) or "").lstrip("_") == self._helper:
                self._inference(node, owner)
            case _ if isinstance(node, _Comprehension):
                self._comprehension(node, owner)
            case _:
                self._children(node, owner)

    def _children(self, node: ast.AST, owner: int) -> None:
        for child in ast.iter_child_nodes(node):
            self._expression(child, owner)

    def _comprehension(self, node: _Comprehension, owner: int) -> None:
        """Only the first iterable is sure to run."""
        first, *clauses = (part for each in node.generators for part in (each.iter, *each.ifs))
        self._expression(node.generators[0].target, owner)
        self._expression(first, owner)
        elements = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        for each in (*clauses, *elements):
            self._count(each, self._add(each, "the comprehension was empty", owner))

    def _fill(self, node: ast.expr, place: int) -> None:
        self.places[place].span = self._source.span(node)
        self._expression(node, place)

    def _count(self, node: ast.expr, place: int) -> None:
        self._insert(node, f"(__cover__({place}) or (")
        self._fill(node, place)
        self._insert(node, "))", after=True)

    def _decide(self, test: ast.expr, decision: int) -> None:
        """Instrument a condition.

        `decision` must be the last place added: true and false follow it.
        """
        for outcome in ("true", "false"):
            place = self._add(test, f"the condition was never {outcome}", decision)
            self.places[place].is_outcome = True
        self._insert(test, f"(__cover__.test({decision}, (")
        self._expression(test, decision)
        self._insert(test, ")))", after=True)

    def _inference(self, call: ast.Call, owner: int) -> None:
        decision = self._add(call, "the inference never ran", owner)
        for outcome in ("succeeded", "fell back"):
            self._add(call, f"the inference never {outcome}", decision)
        self._insert(call, f"(__cover__.inference({decision}, ")
        self._children(call, decision)
        self._insert(call, "))", after=True)

    def _table(self, table: ast.Dict, owner: int) -> None:
        """A convert map is built whole every time, so an entry counts when it is looked up."""
        entries = {}
        for key in table.keys:
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                entries[key] = self._add(key, f"no model uses `{key.value}`", None)
                self.places[entries[key]].is_table_entry = True
        self._set_up.update(entries.values())
        numbers = {key.value: place for key, place in entries.items()}
        self._insert(table, f"(__cover__.table({numbers!a}, ")
        for key, value in zip(table.keys, table.values, strict=True):
            place = entries.get(key, owner) if isinstance(key, ast.Constant) else owner
            if place != owner:
                self.places[place].span = self._source.span(value)
            for node in filter(None, (key, value)):
                self._expression(node, place)
        self._insert(table, "))", after=True)

    def _add(self, node: ast.AST, gap: str, parent: int | None) -> int:
        self.places.append(Place(_lines(node), gap, parent))
        return len(self.places) - 1

    def _insert(self, node: ast.AST, text: str, *, after: bool = False) -> None:
        position = self._source.span(node)[after]
        self.edits.append(Edit(self._source.path, Span(position, position), text))


def _lines(node: ast.AST) -> range:
    return range(vars(node)["lineno"], vars(node)["end_lineno"] + 1)


def _header_expressions(node: ast.stmt) -> list[ast.expr]:
    if isinstance(node, ast.With | ast.AsyncWith):
        return [item.context_expr for item in node.items]
    return [vars(node)[name] for name in ("test", "iter", "subject") if name in vars(node)]


def _is_inert(node: ast.stmt, is_set_up: bool) -> bool:
    match node:
        case ast.Expr(ast.Constant()):
            return True
        case ast.Return(ast.Name()) | ast.Pass():
            return is_set_up
    return isinstance(node, _WITHOUT_EFFECT)


def _returns_nested_function(function: Function) -> bool:
    """Whether it is a factory, which runs whenever the convert map is built, used or not."""
    match function.body[-1]:
        case ast.Return(ast.Name(name)):
            return any(isinstance(each, Function) and each.name == name for each in function.body)
        case ast.Return(ast.Lambda()):
            return True
    return False


def _is_table(node: ast.Dict) -> bool:
    names = (isinstance(key, ast.Constant) and isinstance(key.value, str) for key in node.keys)
    return sum(names) >= _MIN_TABLE_ENTRIES
