"""Finds the places, in any file, from which a piece of code may be run.

It errs towards too many. Methods go by name, and once a function is stored or passed on, any
indirect call in the files that handle it may be a call of it.
"""

from __future__ import annotations

import ast
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeGuard

from reviewer.analysis.files import TooWideError, import_stem
from reviewer.analysis.pytest_model.decorators import is_fixture
from reviewer.api import Definition, Module, last_name, pytest_collection

from .._code import call_of, callee_of, is_generator, package_of
from .._tests import is_test
from . import references
from .importers import parsed, possible_fixture_users, possible_importers, possible_loaders
from .indirect import unknown_callees
from .receivers import parameters_for, passed_on, receivers

_MAX_FILES = 60
_PLAIN_DECORATORS = {"staticmethod", "classmethod", "property", "wraps", "contextmanager"}
_TABLE_METHODS = {"get", "pop", "setdefault", "items", "values", "copy"}
_Result = ast.Return | ast.Lambda | ast.Yield | ast.YieldFrom
_STORING_METHODS = {"add", "append", "extend", "insert", "setdefault", "update"}
_CONSTRUCTORS = {"__init__", "__new__", "__post_init__"}


class Site(NamedTuple):
    """`node` runs the code, or its value holds something that does.

    `is_factory` means that the result of calling it holds the code too, as a class's instance does.
    `is_guess` marks a string, a computed lookup or an indirect call that may lead to the code.
    The value of a guess is not followed, or one `getattr` would lead to the whole project.
    """

    module: Module
    node: ast.AST
    is_factory: bool = False
    is_guess: bool = False


class Reach:
    """One search. Without `follows_values` it follows names, but not arguments or callbacks."""

    def __init__(self, *, follows_values: bool = True) -> None:
        self.modules: dict[Path, Module] = {}
        self.names: set[tuple[str, str]] = set()  # (module, top-level name)
        self._follows_values = follows_values
        self._pending: deque[Site] = deque()
        self._seen: set[tuple[object, ...]] = set()
        self._attributes: dict[tuple[str, bool], None] = {}  # A set with a stable order.
        self._members: defaultdict[str, list[tuple[Module, ast.AST]]] = defaultdict(list)
        self._read: set[Path] = set()

    def sites(self, module: Module, start: ast.AST) -> Iterator[Site]:
        """`start` and all that leads to it, the nearest first. Raises TooWideError."""
        self._enter(module)
        yield Site(module, start)
        self._follow_scope(module, start, is_factory=False, is_run=True)
        while self._pending:
            yield (site := self._pending.popleft())
            self._visit(site)

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _add(self, module: Module, nodes: Iterable[ast.AST], is_factory: bool = False) -> None:
        for node in nodes:
            if self._is_new("site", node, is_factory):
                self._pending.append(Site(module, node, is_factory))

    def _guess(self, module: Module, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            if self._is_new("guess", node):
                self._pending.append(Site(module, node, is_guess=True))

    def _enter(self, module: Module) -> None:
        if module.path in self.modules:
            return
        self.modules[module.path] = module
        for name, is_factory in self._attributes:
            self._add_attribute_reads(module, name, is_factory)

    def _guess_indirect_calls(self, module: Module) -> None:
        """The code is a value in this file, so any indirect call there may run it."""
        self._enter(module)
        if self._follows_values and self._is_new("indirect calls", module.path):
            self._guess(module, unknown_callees(module))

    def _visit(self, site: Site) -> None:
        module, node, is_factory, is_guess = site
        self._enter(module)
        if is_guess:
            self._follow_guess(module, node)
        elif isinstance(node, ast.alias):
            self._follow_variable(module, node.asname or node.name, node, is_factory)
        elif isinstance(node, ast.expr):
            self._follow_value(module, node, is_factory)
        else:
            self._follow_scope(module, node, is_factory=False, is_run=True)

    def _follow_guess(self, module: Module, node: ast.AST) -> None:
        match module.syntax.parent(node):
            case ast.Call(ast.Name("getattr"), [_, ast.Constant() as name, *_]) as lookup:
                self._add(module, [lookup] if name is node else [], is_factory=True)
        is_kept = not call_of(module, node)
        if is_kept:
            self._guess_indirect_calls(module)
        statement = module.syntax.statement(node)
        for target in _targets(statement) if _leaves_its_scope(module, node) else ():
            self._store(module, target, is_factory=False)
        is_factory = is_kept and isinstance(statement, ast.Return)
        self._follow_scope(module, node, is_factory=is_factory, is_run=True)

    def _follow_value(self, module: Module, node: ast.AST, is_factory: bool) -> None:
        """Climb through the expression around `node` for as long as its value holds the code."""
        start, is_run = node, False
        while _is_subexpression(parent := module.syntax.parent(node)):
            if isinstance(parent, ast.Call) and node is parent.func:
                is_lookup = node is not start and last_name(node) in _TABLE_METHODS
                is_run, holds, is_factory = True, is_factory or is_lookup, is_factory and is_lookup
            elif isinstance(parent, ast.Call):
                self._follow_argument(module, parent.func, is_factory, node)
                is_run, holds = True, _may_wrap(module, parent, start)
            elif isinstance(parent, ast.Attribute):  # Members are followed by their own names.
                holds = parent.attr in _TABLE_METHODS or _leaves_its_scope(module, parent)
                self._note_member(module, parent)
            else:
                holds = not isinstance(parent, ast.Compare | ast.JoinedStr | ast.UnaryOp)
                if isinstance(parent, ast.NamedExpr | ast.comprehension):
                    self._store(module, parent.target, is_factory)
            if not holds:
                self._follow_scope(module, start, is_factory=False, is_run=True)
                return
            node = parent
        if isinstance(parent, ast.arg) or node is getattr(parent, "returns", None):
            return
        self._guess_indirect_calls(module)
        for target in _targets(parent):
            self._store(module, target, is_factory)
        if isinstance(parent, Definition):  # A decorator, or a base class.
            self._follow_definition(module, parent, is_factory)
        is_result = isinstance(parent, _Result)
        self._follow_scope(module, start, is_factory=is_result, is_run=is_run)

    def _note_member(self, module: Module, read: ast.Attribute) -> None:
        """The owner of `read` holds the code. Remember it, in case this attribute is the holder."""
        self._members[read.attr].append((module, read))
        for is_factory in (False, True):
            if (read.attr, is_factory) in self._attributes:
                self._add(module, [read], is_factory)
        if not call_of(module, read):
            self._guess_indirect_calls(module)

    def _follow_scope(
        self, module: Module, node: ast.AST, *, is_factory: bool, is_run: bool
    ) -> None:
        scope = module.names.scope(node)
        if isinstance(scope, Definition):
            self._follow_definition(module, scope, is_factory)
            if isinstance(scope, ast.ClassDef) and is_run:  # Its body runs where it stands.
                self._add(module, [scope])
        elif isinstance(scope, ast.Lambda | ast.GeneratorExp):
            self._add(module, [scope], is_factory)
        elif scope is not module.tree:
            self._follow_scope(module, scope, is_factory=is_factory, is_run=is_run)
        elif is_run and not _is_in_table(module, node):
            self._follow_loading(module, pytest_collection(module).under_main(node))

    def _follow_loading(self, module: Module, as_script: bool) -> None:
        is_wanted = self._follows_values or not as_script
        if not is_wanted or not self._is_new("loading", module.path, as_script):
            return
        for importer in self._parse(module, possible_loaders(module)):
            loads = references.loads(importer, module)
            imports = [importer.syntax.statement(n) for n in loads if isinstance(n, ast.alias)]
            self._guess(importer, (each for each in loads if isinstance(each, ast.Constant)))
            if imports and not as_script:
                self._add(importer, imports)
                self._guess(importer, importer.names.calls("reload"))

    def _follow_definition(self, module: Module, definition: Definition, is_factory: bool) -> None:
        if not self._is_new("definition", definition, is_factory):
            return
        if is_test(definition, module) and not self._follows_values:
            return
        is_factory = is_factory or _runs_later(module, definition)
        if is_fixture(definition, module):
            self._follow_fixture(module, definition.name)
        elif not is_test(definition, module):
            for decorator in definition.decorator_list:
                if last_name(callee := callee_of(decorator)) not in _PLAIN_DECORATORS:
                    self._follow_argument(module, callee, is_factory)
        self._enter_bases(module, definition)
        owner = module.names.scope(definition)
        if not isinstance(owner, ast.ClassDef):
            self._follow_variable(module, definition.name, definition, is_factory)
            return
        if definition.name not in _CONSTRUCTORS:
            self._follow_attribute(definition.name, is_factory)
            self._add(module, module.names.reads(definition.name, definition), is_factory)
        self._follow_definition(module, owner, is_factory=True)

    def _enter_bases(self, module: Module, definition: Definition) -> None:
        """A base class may call any method."""
        for base in getattr(definition, "bases", ()) if self._follows_values else ():
            for owner, parent in receivers(module, base):
                if self._is_new("base", parent):
                    self._check_file_limit(owner.path)
                    self._enter(owner)
                    self._enter_bases(owner, parent)

    def _follow_fixture(self, module: Module, name: str) -> None:
        for user in self._parse(module, possible_fixture_users(module, name)):
            self._guess(user, references.strings(user).get(name, ()))
            for parameter in user.syntax.nodes(ast.arg):
                if parameter.arg == name:
                    self._add(user, [parameter, *user.names.reads(name, parameter)])

    def _follow_variable(
        self, module: Module, name: str, at: ast.AST | None, is_factory: bool
    ) -> None:
        bindings = module.names.bindings(name, at)
        if not self._is_new("variable", module.path, bindings[0] if bindings else name, is_factory):
            return
        self._add(module, module.names.reads(name, at), is_factory)
        if bindings != module.names.bindings(name):
            return
        self.names.add((import_stem(module.path), name))
        self._guess(module, references.strings_naming(module, name))
        self._guess(module, references.own_namespace_reads(module))
        for importer in self._parse(module, possible_importers(module, name)):
            self._add(importer, references.imported_uses(importer, module, name), is_factory)
            if references.has_star_import(importer, module):
                self._follow_variable(importer, name, None, is_factory)
            if references.loads(importer, module):
                self._guess(importer, references.strings_naming(importer, name))
                self._guess(importer, references.namespace_reads(importer, module))

    def _follow_attribute(self, name: str, is_factory: bool) -> None:
        if (name, is_factory) not in self._attributes:
            self._attributes[name, is_factory] = None
            for module, read in self._members[name]:
                self._add(module, [read], is_factory)
            for module in self.modules.values():
                self._add_attribute_reads(module, name, is_factory)

    def _add_attribute_reads(self, module: Module, name: str, is_factory: bool) -> None:
        reads = references.attribute_reads(module, name)
        self._add(module, (r for r in reads if not references.is_imported(r, module)), is_factory)
        self._guess(module, references.computed_attributes(module, name))
        self._guess(module, references.strings_naming(module, name))

    def _store(self, module: Module, target: ast.AST, is_factory: bool) -> None:
        if not self._follows_values and module.syntax.function(target):
            return
        match target:
            case ast.Name(name) | ast.arg(name):
                self._follow_variable(module, name, target, is_factory)
                if isinstance(module.names.scope(target), ast.ClassDef):
                    self._follow_attribute(name, is_factory)
            case ast.Attribute(_, name):
                self._follow_attribute(name, is_factory)
            case ast.Subscript(container) | ast.Starred(container):
                self._store(module, container, is_factory)
            case ast.Tuple(members) | ast.List(members):
                for each in members:
                    self._store(module, each, is_factory)
        if isinstance(target, ast.expr) and (symbol := module.project.definition(target, module)):
            self._enter(symbol.module)
            self._follow_variable(symbol.module, symbol.name, None, is_factory)

    def _follow_argument(
        self, module: Module, callee: ast.expr, is_factory: bool, argument: ast.AST | None = None
    ) -> None:
        """`callee` is given the code, and may call it or keep it. A decorator has no `argument`."""
        if not self._follows_values:
            return
        self._guess_indirect_calls(module)
        if isinstance(callee, ast.Attribute) and callee.attr in _STORING_METHODS:
            self._store(module, callee.value, is_factory)
        for owner, receiver in receivers(module, callee):
            self._check_file_limit(owner.path)
            self._enter(owner)
            for parameter in parameters_for(module, receiver, callee, argument):
                self._add(owner, passed_on(owner, parameter), is_factory)

    def _parse(self, module: Module, paths: Iterable[Path]) -> Iterator[Module]:
        wanted = list(paths)
        self._check_file_limit(*wanted)  # Before any is parsed, so that giving up is quick.
        return parsed(module.project, wanted)

    def _check_file_limit(self, *paths: Path) -> None:
        self._read.update(paths)
        if len(self._read) > _MAX_FILES:
            raise TooWideError


def _targets(holder: ast.AST | None) -> list[ast.AST]:
    """Where a statement, a `with` item or a list of defaults puts its value."""
    match holder:
        case ast.Assign(targets):
            return [*targets]
        case ast.AnnAssign(target) | ast.AugAssign(target) | ast.For(target):
            return [target]
        case ast.withitem(_, ast.expr() as variable):
            return [variable]
        case ast.arguments():
            return [*holder.args, *holder.kwonlyargs]
    return []


def _is_subexpression(node: ast.AST | None) -> TypeGuard[ast.AST]:
    """Whether `node` is a part of a statement that makes a value from its own parts."""
    is_part = isinstance(node, ast.expr | ast.keyword | ast.comprehension)
    return is_part and not isinstance(node, _Result)


def _leaves_its_scope(module: Module, value: ast.AST) -> bool:
    """Whether other files may get `value`: it is returned, or not in a function at all."""
    is_returned = isinstance(module.syntax.parent(value), _Result)
    return not call_of(module, value) and (is_returned or not module.syntax.function(value))


def _may_wrap(module: Module, call: ast.Call, given: ast.AST) -> bool:
    """Whether the result may hold what is `given`, as that of `partial` or `list` does."""
    is_standard = package_of(module, call.func) in sys.stdlib_module_names
    is_function = not isinstance(given, ast.Name) or module.names.qualified(given) is not None
    is_constructor = (last_name(call.func) or "")[:1].isupper()
    return is_function or is_constructor or is_standard


def _is_in_table(module: Module, node: ast.AST) -> bool:
    """A table of converters is built on import, but none of them is run."""
    return not call_of(module, node) and module.syntax.enclosing(node, ast.Dict) is not None


def _runs_later(module: Module, definition: Definition) -> bool:
    """Whether a call gives an instance, a generator or a coroutine."""
    return not isinstance(definition, ast.FunctionDef) or is_generator(module, definition)
