"""All the code that some code may run or read, through names, classes and imports."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from reviewer.analysis.calls import access
from reviewer.analysis.classes import Class, class_named, lineage, member, member_names
from reviewer.analysis.module import Module, per_module
from reviewer.analysis.syntax import Definition
from reviewer.converters.opsets import dispatch


class Piece(NamedTuple):
    """Code that is reached as a whole, with the class that `self` or `cls` stands for in it.

    It is a statement of a module or a class, one imported name, or a part that is set apart from
    the statement around it. A class stands for its header alone.
    """

    module: Module
    node: ast.AST
    receiver: Class | None = None


@dataclass
class Reached:
    """`classes` are used as values, so any attribute in `names` may be a member of theirs.

    `met` has the parts that were set apart from this code, with the receiver there.
    """

    pieces: set[Piece] = field(default_factory=set)
    classes: set[Class] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    met: set[Piece] = field(default_factory=set)


class Reach:
    """The nodes in `apart` do not count with the code around them."""

    def __init__(self, apart: Collection[ast.AST]) -> None:
        self.apart = apart
        self._steps: dict[Piece, Reached] = {}
        self._names: dict[Class, set[str]] = {}

    def closure(self, roots: Iterable[Piece], objects: Iterable[Class] = ()) -> Reached:
        """`objects` are the classes of objects that other code has made and may hand over."""
        found = Reached(classes=set(objects))
        pending = set(roots)
        while pending:
            found.pieces |= pending
            for step in map(self._step, list(pending)):
                pending |= step.pieces
                found.classes |= step.classes
                found.names |= step.names
                found.met |= step.met
            for owner in found.classes:
                pending.update(members(owner, found.names & self._member_names(owner)))
            pending -= found.pieces
        return found

    def _member_names(self, owner: Class) -> set[str]:
        if owner not in self._names:
            self._names[owner] = member_names(owner)
        return self._names[owner]

    def _step(self, piece: Piece) -> Reached:
        if piece not in self._steps:
            self._steps[piece] = _Step(piece, self.apart).found
        return self._steps[piece]


def members(owner: Class, names: Iterable[str]) -> Iterator[Piece]:
    for name in names:
        if found := member(owner, name):
            yield Piece(found.owner.module, found.node, owner)


def headers(owner: Class) -> Iterator[Piece]:
    return (Piece(*each) for each in lineage(owner) if isinstance(each, Class))


def is_header(module: Module, node: ast.AST) -> bool:
    """Whether it is a class whose members are pieces of their own."""
    return isinstance(node, ast.ClassDef) and module.names.scope(node) is module.tree


def changed_variable(statement: ast.AST) -> str | None:
    """`table` for `table[key] = value` or `table.update(more)`, or for a loop of just that."""
    match statement:
        case ast.Assign([ast.Subscript(ast.Name(name)), *_]):
            return name
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
            return name
        case ast.For(body=[only]) | ast.If(body=[only], orelse=[]):
            return changed_variable(only)
    return None


class _Step:
    """What one piece refers to."""

    def __init__(self, piece: Piece, apart: Collection[ast.AST]) -> None:
        self.found = Reached()
        self._module, root, self._receiver = piece
        self._apart = apart
        self._variables: set[ast.AST | str] = set()
        self._pending = self._parts(root)
        while self._pending:
            node = self._pending.pop()
            if node in apart:
                self.found.met.add(piece._replace(node=node))
            else:
                self._pending += self._parts(node)

    def _parts(self, node: ast.AST) -> list[ast.AST]:
        """Note what `node` itself refers to, and return the nodes below it that are left."""
        match node:
            case ast.Name(name, ast.Load()):
                self._name(node, name)
            case ast.Name() | ast.Constant() | ast.arg() | ast.alias():
                pass
            case ast.Attribute():
                return self._attribute(node)
            case ast.Call(ast.Name("getattr"), [subject, name, *_]):
                self._computed_attribute(subject, name)
                return [*node.args]
            case ast.ClassDef() if is_header(self._module, node):
                unseen = (each for each in node.bases if not class_named(self._module, each))
                return [*unseen, *node.keywords, *node.decorator_list]
            case _:
                # An annotation runs none of the code that it names.
                notes = getattr(node, "returns", None), getattr(node, "annotation", None)
                return [each for each in ast.iter_child_nodes(node) if each not in notes]
        return []

    def _name(self, node: ast.Name, name: str) -> None:
        module = self._module
        if name in ("self", "cls") and self._receiver:
            self.found.classes.add(self._receiver)
            return
        bindings = module.names.bindings(name, node)
        if (variable := bindings[0].node if bindings else name) in self._variables:
            return
        self._variables.add(variable)
        if not bindings or bindings is module.names.bindings(name):
            self._global(module, name, set())
            return
        scope = module.names.scope(bindings[0].node)
        for binding in bindings:
            if isinstance(binding.node, ast.alias):
                self._import(module, binding.node, set())
            if isinstance(binding.node, ast.arg | ast.ExceptHandler):
                continue
            statement = module.syntax.statement(binding.node)
            if isinstance(scope, ast.ClassDef) or statement in self._apart:
                self.found.pieces.add(Piece(module, statement, self._receiver))

    def _global(self, module: Module, name: str, seen: set[tuple[Module, str]]) -> None:
        if (module, name) in seen:
            return
        seen.add((module, name))
        bindings = module.names.bindings(name)
        for node, _ in bindings:
            if isinstance(node, ast.alias):
                self._import(module, node, seen)
            elif isinstance(node, ast.ClassDef):
                self._object(Class(module, node))
            else:
                self.found.pieces.add(Piece(module, _top_statement(module, node)))
        if any(each.value for each in bindings):
            self.found.pieces.update(Piece(module, each) for each in _changes(module).get(name, ()))
        for star in () if bindings else module.names.star_imports:
            if source := module.project.find_module(star, module):
                self._global(source, name, seen)

    def _import(self, module: Module, alias: ast.alias, seen: set[tuple[Module, str]]) -> None:
        self.found.pieces.add(Piece(module, alias))
        if isinstance(statement := module.syntax.parent(alias), ast.ImportFrom):
            dotted = module.names.import_source(statement)
            if source := module.project.find_module(dotted, module):
                self._global(source, alias.name, seen)

    def _object(self, owner: Class) -> None:
        self.found.classes.add(owner)
        special = (each for each in member_names(owner) if each.startswith("__"))
        self.found.pieces.update(headers(owner), members(owner, special))

    def _attribute(self, node: ast.Attribute) -> list[ast.AST]:
        module = self._module
        dotted = module.names.qualified(node.value)
        if dotted and _is_foreign(module, dotted):
            return [node.value]
        if found := access(module, node, self._receiver):
            if found.receiver != self._receiver:
                self.found.pieces.update(headers(found.receiver))
            if version := self._chosen_version(node, found.receiver):
                self.found.pieces.update(members(found.receiver, [version]))
            elif found.member:
                owner, statement, _ = found.member
                self.found.pieces.add(Piece(owner.module, statement, found.receiver))
                if isinstance(statement, ast.ClassDef):
                    self._object(Class(owner.module, statement))
            return []
        if dotted and (source := module.project.find_module(dotted, module)):
            self._global(source, node.attr, set())
        elif not dotted or module.project.definition(node.value, module):
            self.found.names.add(node.attr)
        return [node.value]

    def _chosen_version(self, node: ast.Attribute, owner: Class) -> str | None:
        """The method that a call such as `Pad.get_converter(11)` gives."""
        match self._module.syntax.parent(node):
            case ast.Call(function, [ast.Constant(int(opset))]) if function is node:
                found = dispatch(owner)
                if found and found.is_usual and found.dispatcher == member(owner, node.attr):
                    return found.method(opset)
        return None

    def _computed_attribute(self, subject: ast.expr, name: ast.expr) -> None:
        """`getattr(self, f"_convert_{kind}")` may be any member that starts so."""
        is_own = isinstance(subject, ast.Name) and subject.id in ("self", "cls")
        owner = self._receiver if is_own else class_named(self._module, subject)
        if isinstance(name, ast.Constant):
            self.found.names.add(str(name.value))
        elif owner:
            start = _literal_start(name)
            matching = (each for each in member_names(owner) if each.startswith(start))
            self.found.pieces.update(members(owner, matching))


def _is_foreign(module: Module, dotted: str) -> bool:
    """Whether it names something outside the project, such as `numpy.linalg`."""
    known, project = _foreign(module), module.project
    if dotted not in known:
        known[dotted] = not (project.find_file(dotted, module) or project.lookup(dotted, module))
    return known[dotted]


@per_module
def _foreign(module: Module) -> dict[str, bool]:
    return {}


def _literal_start(text: ast.expr) -> str:
    match text:
        case ast.Constant(str(written)):
            return written.partition("{")[0].partition("%")[0]
        case ast.JoinedStr([first, *_]) | ast.BinOp(first) | ast.Call(ast.Attribute(first)):
            return _literal_start(first)
    return ""


def _top_statement(module: Module, node: ast.AST) -> ast.AST:
    """With the `if` or `try` around it, or the function in which it is declared `global`."""
    *_, top, _ = node, *module.syntax.ancestors(node)
    if isinstance(top, ast.ClassDef):
        return module.syntax.function(node) or top
    return top


@per_module
def _changes(module: Module) -> dict[str, list[ast.stmt]]:
    """The top-level statements that change each variable in place."""
    found = defaultdict(list)
    for statement in module.tree.body:
        if not isinstance(statement, Definition) and (name := changed_variable(statement)):
            found[name].append(statement)
    return dict(found)
