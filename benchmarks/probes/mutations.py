"""Mechanical edits to converters, found without the product's own convert map."""

import ast
import copy
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from reviewer.findings import Edit
from reviewer.source import Source

Replacements = Iterator[tuple[ast.AST, str]]

_OTHER_TEST: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
_OTHER_DTYPE = {"float32": "float16", "int64": "int32", "int32": "int64", "bool": "int8"}
_COMMUTATIVE = ("add", "multiply", "equal", "logical_and", "logical_or")


class Mutation(NamedTuple):
    """`name` says where it is and of what kind. A model reaches it if it runs one of `lines`."""

    name: str
    file: str
    data: bytes
    before: str
    after: str
    kind: str
    lines: range


def defaults(node: ast.AST) -> Replacements:
    match node:
        case ast.Call(ast.Attribute(_, "get"), [_, value]) | ast.IfExp(_, _, value):
            if text := _another_number(value):
                yield value, text


def comparisons(node: ast.AST) -> Replacements:
    if isinstance(node, ast.Compare):
        edited = copy.deepcopy(node)
        edited.ops[0] = _OTHER_TEST[type(node.ops[0])]()
        yield node, ast.unparse(edited)


def axes(node: ast.AST) -> Replacements:
    match node:
        case ast.keyword("axis" | "axes", ast.List([value, *_]) | value):
            yield value, _another_number(value) or "0"


def operands(node: ast.AST) -> Replacements:
    match node:
        case ast.Subscript(holder, ast.Constant(int(index)) as position, ast.Load()):
            if ast.unparse(holder) in ("inputs", "args", "node.args", "input_tensors"):
                yield position, str(index - 1 if index else 1)
        case ast.Call(ast.Attribute(_, name)) if name not in _COMMUTATIVE:
            yield from _swapped(node)


def dtypes(node: ast.AST) -> Replacements:
    match node:
        case ast.Constant(str(name)) if name in _OTHER_DTYPE:
            yield node, repr(_OTHER_DTYPE[name])
        case ast.Call(_, arguments, keywords):
            for each in (*arguments, *(keyword.value for keyword in keywords)):
                if isinstance(each, ast.Name | ast.Attribute) and ast.unparse(each).endswith(
                    "dtype"
                ):
                    yield each, '"float32"'


def temporaries(node: ast.AST) -> Replacements:
    if isinstance(node, ast.Return) and node.value:
        yield node, f"outcome_ = {ast.unparse(node.value)}; return outcome_"


def inversions(node: ast.AST) -> Replacements:
    match node:
        case ast.IfExp(test, body, orelse):
            yield node, f"({ast.unparse(ast.IfExp(ast.UnaryOp(ast.Not(), test), orelse, body))})"
        case ast.If(test):
            yield test, f"not (not ({ast.unparse(test)}))"


def commutations(node: ast.AST) -> Replacements:
    """These change the IR, and not what it computes."""
    match node:
        case ast.Call(ast.Attribute(_, name)) if name in _COMMUTATIVE:
            yield from _swapped(node)


HARMFUL = (defaults, comparisons, axes, operands, dtypes)
HARMLESS = (temporaries, inversions, commutations)


def draw(
    frontend: Path,
    kinds: Sequence[Callable[[ast.AST], Replacements]],
    seed: int,
    folders: Sequence[str] = ("onnx", "torch"),
) -> Iterator[Mutation]:
    """Yield distinct edits: a random converter, then a kind that it allows, then a place."""
    generator, converters, seen = random.Random(seed), list(_converters(frontend, folders)), set()
    while True:
        source, name, function = generator.choice(converters)
        nodes = [node for statement in function.body for node in outside_messages(statement)]
        found = {kind.__name__: [e for node in nodes for e in kind(node)] for kind in kinds}
        if not (possible := [kind for kind, places in found.items() if places]):
            continue
        kind = generator.choice(possible)
        number = generator.randrange(len(found[kind]))
        if (label := f"{source.path.stem} {name} {kind} {number}") not in seen:
            seen.add(label)
            node, text = found[kind][number]
            span = source.span(node)
            edited = source.edited([Edit(source.path, span, text)])
            file, line = source.path.relative_to(frontend).as_posix(), span.start.line - 1
            before, after = (each.lines[line].strip() for each in (source, edited))
            lines = range(line + 1, line + 2)
            yield Mutation(label, file, edited.data, f"{line + 1}: {before}", after, kind, lines)


def _converters(
    frontend: Path, folders: Sequence[str]
) -> Iterator[tuple[Source, str, ast.FunctionDef]]:
    """Methods that take ONNX's inputs and attributes, an fx node or a TFLite operator."""
    for path in sorted(path for each in folders for path in frontend.glob(f"{each}/*.py")):
        source = Source(path, path.read_bytes())
        for owner in (each for each in source.parse().body if isinstance(each, ast.ClassDef)):
            for method in (each for each in owner.body if isinstance(each, ast.FunctionDef)):
                names = {each.arg for each in ast.walk(method) if isinstance(each, ast.arg)}
                is_onnx = {"bb", "inputs", "attr"} <= names
                is_torch = "node" in names and path.parent.name == "torch"
                is_tflite = "op" in names and method.name.lstrip("_").startswith("convert_")
                is_tflite &= path.parent.name == "tflite"
                if (is_onnx or is_torch or is_tflite) and "map" not in method.name:
                    yield source, f"{owner.name}.{method.name}", method


def outside_messages(node: ast.AST) -> Iterator[ast.AST]:
    if not isinstance(node, ast.Raise | ast.JoinedStr):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from outside_messages(child)


def _another_number(node: ast.expr) -> str | None:
    try:
        value = ast.literal_eval(node)
    except ValueError:
        return None
    if isinstance(value, bool):
        return str(not value)
    return str(value + 1) if isinstance(value, int | float) else None


def _swapped(call: ast.AST) -> Replacements:
    match call:
        case ast.Call(callee, [first, second, *rest], keywords):
            if ast.unparse(callee).startswith(("relax.op.", "_op.")) and ast.dump(
                first
            ) != ast.dump(second):
                yield call, ast.unparse(ast.Call(callee, [second, first, *rest], keywords))
