"""Guesses from a test's source whether it uses an operator. Only running it would be certain."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from reviewer.analysis.syntax import Function, last_name
from reviewer.converters.importers import Importer
from reviewer.validation.suite.outline import Outline
from reviewer.validation.trial import Subject

_SYMBOLS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub rsub",
    ast.Mult: "mul",
    ast.Div: "div truediv",
    ast.FloorDiv: "floordiv floor_divide",
    ast.Mod: "mod remainder",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "and bitwise_and",
    ast.BitOr: "or bitwise_or",
    ast.BitXor: "xor bitwise_xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.Invert: "invert bitwise_not",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Subscript: "getitem slice select index",
}
# What ATen adds to a name for the kernel behind it, as in `_native_batch_norm_legit`.
_AFFIXES = re.compile(r"^_*(nn\.|native_)?|(_legit.*|_with_indices|_copy)?_*(\.\w+)?$")
# A call that at most this many converters emit identifies them in a test's expected IR.
_MAX_EMITTERS = 3


class Spelling(NamedTuple):
    """How tests may show that they use some operators: by `names`, or by `calls` in their IR."""

    route: str
    names: frozenset[str]
    calls: frozenset[frozenset[str]] = frozenset()

    @classmethod
    def of(cls, route: str, operators: Collection[str], importer: Importer | None) -> Spelling:
        if route == "onnx":
            return cls(route, frozenset(operators))
        # Export and TensorFlow's converter rewrite a model, so its source may not name the
        # operator.
        calls = _identifying_calls(importer, operators) if importer and route != "fx" else ()
        return cls(route, frozenset(map(_stem, operators)), frozenset(calls))

    def is_among(self, words: Iterable[str]) -> bool:
        return not self.names.isdisjoint(words if self.route == "onnx" else map(_plain, words))

    def is_used_by(self, outline: Outline, test: ast.stmt) -> bool:
        parts = outline.parts(test)
        if self.route == "onnx":
            return any(self.is_among(_strings(each)) for each in parts)
        calls = {call for each in parts for call in _calls(each, "R")}
        return any(each <= calls for each in self.calls) or any(
            self.is_among(_names(each, is_model=_may_be_model(each, test))) for each in parts
        )


def spellings_of(operators: Sequence[Subject], importers: Mapping[str, Importer]) -> list[Spelling]:
    """A `Spelling` for each route."""
    return [
        Spelling.of(route, [e.name for e in operators if e.route == route], importers.get(route))
        for route in sorted({each.route for each in operators})
    ]


def _stem(operator: str) -> str:
    return _plain(_AFFIXES.sub("", operator))


def _plain(word: str) -> str:
    """`max_pool2d`, `MaxPool2d` and `MAX_POOL_2D` are alike."""
    return word.replace("_", "").lower()


def _identifying_calls(importer: Importer, operators: Collection[str]) -> Iterator[frozenset[str]]:
    """Sets of Relax calls that suggest one of `operators`, if a test's IR has a whole set."""

    def emitted(operator: str) -> frozenset[str]:
        pieces = (each for _, group in importer.code(operator) for each in group)
        return frozenset(call for each in pieces for call in _calls(each.node, "relax"))

    emitters = Counter(call for each in {*map(emitted, importer.operators)} for call in each)
    for operator in importer.operators.intersection(operators):
        calls, entry = emitted(operator), importer.converter(operator)
        for each in calls:
            is_namesake = _plain(each) == _stem(operator) or re.search(rf"\.{each}\b", entry)
            if is_namesake or emitters[each] <= _MAX_EMITTERS:
                yield frozenset([each])
        if calls:
            yield calls


@cache
def _calls(part: ast.AST, package: str) -> set[str]:
    """The operators that it spells as `relax.op.nn.relu` or `R.nn.relu`."""
    names = (ast.unparse(e).split(".") for e in ast.walk(part) if isinstance(e, ast.Attribute))
    return {
        each[-1]
        for each in names
        if each[0] == package
        and (package == "R" or each[1] == "op")
        and each[-1] not in ("op", "nn")
    }


@cache
def _strings(part: ast.AST) -> set[str]:
    constants = (each.value for each in ast.walk(part) if isinstance(each, ast.Constant))
    return {each for each in constants if isinstance(each, str)}


def _may_be_model(part: ast.stmt, test: ast.stmt) -> bool:
    """Whether a helper or class may define a model. A function that asserts does not."""
    if isinstance(part, Function) and part is not test:
        return "assert" not in ast.unparse(part)
    return isinstance(part, ast.ClassDef) and part is not test


def _names(node: ast.AST, *, is_model: bool) -> Iterator[str]:
    """The names that may be operators. Outside a model, `torch.ones` and `+` only make inputs."""
    if isinstance(node, ast.ClassDef) and "ir_module" in map(last_name, node.decorator_list):
        return
    if is_model:
        yield from _SYMBOLS.get(type(node), "").split()
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.Attribute):
        yield node.attr
    called = node.func if isinstance(node, ast.Call) else None
    if isinstance(called, ast.Name) and (is_model or not called.id.islower()):
        yield called.id
    for child in ast.iter_child_nodes(node):
        if child is called and not is_model and (last_name(child) or "").islower():
            yield from (
                e for each in ast.iter_child_nodes(child) for e in _names(each, is_model=False)
            )
        else:
            is_inner = isinstance(child, ast.ClassDef | ast.Lambda | Function)
            yield from _names(child, is_model=is_model or is_inner)
