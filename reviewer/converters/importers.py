"""A frontend's ONNX, PyTorch and TFLite importers, and the code that each operator runs."""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from reviewer.analysis.classes import Class, Member, member_names
from reviewer.analysis.flow import only_value
from reviewer.analysis.guards import always_raises
from reviewer.analysis.module import Module, Project
from reviewer.analysis.syntax import Function, last_name
from reviewer.converters.convert_map import Entry, Table, converter_class, tables
from reviewer.converters.loading import loaded_files, side_effects
from reviewer.converters.opsets import dispatch
from reviewer.converters.reach import Piece, Reach, Reached, headers, members

OPSETS = range(1, 31)

# Only files that show one of these are parsed in the search for importers.
_ONNX_SIGNS = re.compile(r"import onnx\b|from onnx\b|\.op_type\b|_impl_v\d")
_TORCH_SIGNS = re.compile(r"import fx\b|torch\.(fx|export)\b|fx\.Node|call_function|\baten::")
_TFLITE_SIGNS = re.compile(r"import tflite\b|from tflite\b|\bBuiltinOperator\b")
_FX_NODE_KINDS = frozenset({"placeholder", "call_function", "call_method", "call_module"})


class _Listing(NamedTuple):
    """A table, with the class that `self` stands for where an importer builds it."""

    table: Table
    receiver: Class | None


class Importer:
    """`route` is "onnx", "torch" for exported programs or TorchScript, "fx" or "tflite"."""

    def __init__(self, route: str, roots: set[Piece], listings: Iterable[_Listing]) -> None:
        self.route = route
        self._roots = roots
        self._entries: defaultdict[str, list[tuple[_Listing, Entry]]] = defaultdict(list)
        self._branches: defaultdict[str, list[Piece]] = defaultdict(list)
        self.project = next(iter(roots)).module.project
        self.modules = {each.module for each in roots}
        self.apart: set[ast.AST] = set()
        """The nodes that belong to single operators, though they stand in the importer's code."""
        for listing in listings:
            self.modules.add(listing.table.module)
            self.apart.update(_set_apart(listing.table))
            # Of two entries with one key, the later wins.
            for key, entry in {each.key: each for each in listing.table.entries}.items():
                self._entries[key].append((listing, entry))
        if route == "onnx":
            for piece in Reach(self.apart).closure(roots).pieces:
                for name, body in _branches_by_operator(piece):
                    self._branches[name] += (piece._replace(node=each) for each in body)
            self.apart.update(each.node for body in self._branches.values() for each in body)
        self._reach = Reach(self.apart)

    @property
    def operators(self) -> set[str]:
        return {*self._entries, *self._branches}

    @cached_property
    def files(self) -> set[Path]:
        return loaded_files(self.modules)

    @cached_property
    def shared(self) -> Reached:
        """The code that the importer runs for every model."""
        loaded = filter(None, map(self.project.module, self.files))
        roots = [*self._roots, *(piece for each in loaded for piece in side_effects(each))]
        if usual := self._usual_dispatcher:
            roots.append(Piece(usual.owner.module, usual.node, usual.owner))
        return self._reach.closure(roots)

    def converter(self, operator: str) -> str:
        """The operator's entry in the convert map, as written. Aliases share one."""
        listed = self._entries.get(operator, ())
        values = (entry.value for _, entry in listed)
        names = (ast.unparse(e) if isinstance(e, ast.expr) else e.name for e in values)
        return " ".join(names) or operator

    def is_shared(self, path: Path, line: int) -> bool:
        """Whether the line is in a function that any model may run."""
        return any(
            module.path == path and node.lineno <= line <= (node.end_lineno or 0)
            for module, node, _ in self.shared.pieces
            if isinstance(node, Function)
        )

    def is_dispatch_code(self, path: Path, line: int) -> bool:
        """Whether it is shared, and is no converter that is written in the convert map."""
        return self.is_shared(path, line) and not any(
            table.module.path == path and node.lineno <= line <= (node.end_lineno or 0)
            for entries in self._entries.values()
            for (table, _), entry in entries
            for node in ast.walk(entry.value)
            if isinstance(node, ast.Lambda | Function)
        )

    def code(self, operator: str) -> Iterator[tuple[list[int], set[Piece]]]:
        """What an operator's own converter may run, for each group of `OPSETS` that runs alike."""
        common = list(self._branches.get(operator, ()))
        versioned = []
        for (table, receiver), entry in self._entries.get(operator, ()):
            common += (Piece(table.module, each, receiver) for each in entry.written)
            if isinstance(entry.value, Function):
                common.append(Piece(table.module, entry.value, receiver))
            if (owner := converter_class(table.module, entry)) is None:
                continue
            common += headers(owner)
            versions = dispatch(owner)
            if versions and versions.is_usual and versions.dispatcher == self._usual_dispatcher:
                versioned.append((owner, versions))
            else:
                common += members(owner, member_names(owner))
        groups = defaultdict(list)
        for opset in OPSETS:
            chosen = tuple((owner, each.method(opset) or "") for owner, each in versioned)
            groups[chosen].append(opset)
        for chosen, opsets in groups.items():
            methods = [piece for owner, name in chosen for piece in members(owner, [name])]
            yield opsets, self._reach.closure(common + methods, self.shared.classes).pieces

    @cached_property
    def _usual_dispatcher(self) -> Member | None:
        listed = (each for group in self._entries.values() for each in group)
        owners = (converter_class(listing.table.module, entry) for listing, entry in listed)
        counts = Counter(found.dispatcher for each in owners if each and (found := dispatch(each)))
        return max(counts, key=counts.__getitem__, default=None)


def importers(project: Project, files: Sequence[Path]) -> dict[str, Importer]:
    """By route. An importer is the top-level code from which a convert map is reached.

    Every import is followed, so `project` should hold these files and nothing else.
    """
    signed = (each for each in files if _has_signs(project.text(each) or ""))
    modules = list(filter(None, map(project.module, signed)))
    loaded = filter(None, map(project.module, sorted(loaded_files(modules))))
    maps = [table for module in loaded for table in tables(module) if _route([table])]
    reach = Reach({node for table in maps for node in _set_apart(table)})
    reached = {each: reach.closure(start) for each, start in _entry_points(modules)}
    listings = {each: list(_listings(maps, found)) for each, found in reached.items()}
    candidates = {each for each, found in listings.items() if found}
    exported = candidates & _exported(project, files)
    by_route = defaultdict(list)
    for each in candidates:
        # One that calls an exported importer is a user of it, such as a `torch.compile` backend.
        if not reached[each].pieces & exported - {each}:
            by_route[_route([listing.table for listing in listings[each]])].append(each)
    found = {}
    for route, points in by_route.items():
        functions = [each for each in points if isinstance(each.node, Function)]
        points = [each for each in points if each in exported] or functions or points
        roots = {piece for each in points for piece in _start(each)}
        listed = {(id(it.table), it.receiver): it for each in points for it in listings[each]}
        found[route] = Importer(route, roots, listed.values())
    return found


def _has_signs(text: str) -> bool:
    return any(each.search(text) for each in (_ONNX_SIGNS, _TORCH_SIGNS, _TFLITE_SIGNS))


def _entry_points(modules: Iterable[Module]) -> Iterator[tuple[Piece, list[Piece]]]:
    for module in modules:
        for node in module.tree.body:
            is_class = isinstance(node, ast.ClassDef) and not dispatch(Class(module, node))
            if (is_class or isinstance(node, Function)) and not vars(node)["name"].startswith("_"):
                yield Piece(module, node), _start(Piece(module, node))


def _start(point: Piece) -> list[Piece]:
    """A function, or the public methods of a class."""
    if not isinstance(point.node, ast.ClassDef):
        return [point]
    owner = Class(point.module, point.node)
    public = (each for each in member_names(owner) if each[0] != "_" or each.startswith("__"))
    return [*headers(owner), *members(owner, public)]


def _exported(project: Project, files: Iterable[Path]) -> set[Piece]:
    """The functions that a package's `__init__.py` imports."""
    found = set()
    for package in filter(None, (project.module(f) for f in files if f.name == "__init__.py")):
        for statement in package.syntax.nodes(ast.ImportFrom):
            path = project.find_file(package.names.import_source(statement), package)
            if path and _has_signs(project.text(path) or "") and (source := project.module(path)):
                names = {each.name for each in statement.names}
                functions = (each for each in source.tree.body if isinstance(each, Function))
                found |= {Piece(source, each) for each in functions if names & {each.name, "*"}}
    return found


def _listings(maps: Iterable[Table], reached: Reached) -> Iterator[_Listing]:
    receivers = {each.node: each.receiver for each in reached.met}
    for table in maps:
        first = table.entries[0]
        if not isinstance(first.value, ast.expr):
            yield from _registered(table, reached)
        elif met := [each for each in _set_apart(table) if each in receivers]:
            yield _Listing(table, receivers[met[0]])


def _registered(table: Table, reached: Reached) -> Iterator[_Listing]:
    """A decorator's entries are an importer's if it uses the variable that they are stored in."""
    name = last_name(table.holder) if table.holder else None
    for piece in reached.pieces:
        match piece.node:
            case ast.Assign([ast.Name(stored)]) | ast.AnnAssign(ast.Name(stored)) if stored == name:
                around = table.module.syntax.enclosing(table.entries[0].value, ast.ClassDef)
                users = (c for c in reached.classes if any(h.node is around for h in headers(c)))
                receiver = next(users, None)
                if receiver or not around:
                    yield _Listing(table, receiver)
                return


def _route(maps: Sequence[Table]) -> str:
    """The route that these tables are the convert map of, or "" if they are something else."""
    keys = [entry.key for table in maps for entry in table.entries]
    texts = [table.module.source.text for table in maps]
    if _FX_NODE_KINDS.intersection(keys) or not all(each.holds_converters() for each in maps):
        return ""
    owners = (converter_class(table.module, table.entries[0]) for table in maps)
    if any(each and dispatch(each) for each in owners):
        # Relay's OneFlow converters have versions too, and names in lower case.
        return "onnx" if 2 * sum(each[:1].isupper() for each in keys) >= len(keys) else ""
    if any(map(_TFLITE_SIGNS.search, texts)) and 2 * sum(map(str.isupper, keys)) > len(keys):
        return "tflite"
    if any(map(_TORCH_SIGNS.search, texts)):
        overloads = sum("::" in e or ("." in e and not e.startswith("nn.")) for e in keys)
        return "torch" if 2 * overloads >= len(keys) else "fx"
    is_onnx = any(map(_ONNX_SIGNS.search, texts)) and any(each[:1].isupper() for each in keys)
    return "onnx" if is_onnx else ""


def _set_apart(table: Table) -> Iterator[ast.AST]:
    """A convert map's entries, and the local definitions that they use."""
    syntax = table.module.syntax
    yield from (node for entry in table.entries for node in entry.written)
    match statement := syntax.statement(table.node):
        case ast.Expr(ast.Call(_, [ast.Dict(keys) as only], [])) if only is table.node:
            if len(keys) == len(table.entries):
                yield statement
    if isinstance(function := syntax.parent(statement), Function):
        local = Function | ast.Import | ast.ImportFrom
        yield from (each for each in function.body if isinstance(each, local) and each != statement)


def _branches_by_operator(piece: Piece) -> Iterator[tuple[str, list[ast.stmt]]]:
    """The bodies of tests such as `if node.op_type == "If":`."""
    for node in ast.walk(piece.node) if isinstance(piece.node, Function) else ():
        if isinstance(node, ast.If) and not always_raises(node.body):
            yield from ((name, node.body) for name in _tested_operators(piece.module, node.test))


def _tested_operators(module: Module, test: ast.expr) -> list[str]:
    match test:
        case ast.BoolOp(ast.And(), parts):
            return [name for each in parts for name in _tested_operators(module, each)]
        case ast.Compare(subject, [ast.Eq() | ast.In()], [names]):
            if last_name(only_value(module, subject) or subject) == "op_type":
                listed = getattr(names, "elts", [names])
                if all(isinstance(each, ast.Constant) for each in listed):
                    return [str(each.value) for each in listed]
    return []
