"""What a name refers to: scopes, aliases and imports, within one file."""

from __future__ import annotations

import ast
import builtins
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from reviewer.analysis.syntax import (
    Comprehension,
    Definition,
    Function,
    SyntaxIndex,
    last_line,
)

# Code that may add top-level names at run time, from anywhere in the file.
NAME_MAKERS = ("_init_api", "init_ffi_api", "globals()", "sys.modules")
# The same, but only outside functions and classes.
TOP_LEVEL_NAME_MAKERS = ("exec(", "locals()", "vars()", "setattr(", "__path__", "(__name__")

source_order: Callable[[ast.AST], tuple[int, int]] = attrgetter("lineno", "col_offset")

_MAX_ALIAS_HOPS = 8
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.NamedExpr)
_line = attrgetter("lineno")
_SCOPES = frozenset({*Definition.__args__, ast.Lambda, *Comprehension.__args__})


class Binding(NamedTuple):
    """One place that gives a name its value.

    `node` is a stored `Name`, an `arg`, an import's `alias`, a definition, a handler or a pattern.
    `value` is the right-hand side when the name is plainly assigned to, and otherwise None.
    """

    node: ast.AST
    value: ast.expr | None


class _Spelled(NamedTuple):
    """The calls whose callee ends in some name, and the other names that it is given."""

    calls: list[ast.Call]
    aliases: set[str]


class Names:
    """Python's scoping rules, worked out one name at a time, when asked."""

    def __init__(self, syntax: SyntaxIndex, module_name: str, package: str) -> None:
        self._syntax = syntax
        self._module_name = module_name
        self._package = package
        self._meanings: dict[tuple[ast.AST, int], str | None] = {}
        self._known_scopes: dict[ast.AST, ast.AST] = {}
        self._variable_reads: dict[ast.AST | str, list[ast.Name]] = {}
        self._variables: dict[ast.AST, list[Binding]] = {}  # By each node that binds it.
        self._spellings: dict[str, _Spelled] = {}
        self._reads: dict[str, list[ast.Name]] = {}
        self._scoped: dict[str, dict[ast.AST, list[Binding]]] = {}

    def qualified(self, expression: ast.AST) -> str | None:
        """The dotted name behind `expression`, through aliases and relative imports.

        In tvm/relay/frontend/onnx.py `_op.cast` is "tvm.relay.op.cast" and `len` "builtins.len".
        It is None for a variable, and where bindings disagree. A relative import that leaves the
        known packages keeps its dots.
        """
        return self._qualify(expression, _MAX_ALIAS_HOPS)

    def bindings(self, name: str, at: ast.AST | None = None) -> list[Binding]:
        """Every binding, in source order, of `name` as seen from `at` or from the top level."""
        scopes = self._scoped.get(name) or self._bindings_by_scope(name)
        if at is None or not scopes:
            return scopes.get(self._syntax.tree, [])
        if len(scopes) == 1 and self._syntax.tree in scopes:  # As with most imports.
            return scopes[self._syntax.tree]
        scope = innermost = self.scope(at)
        declarations = self._declarations
        while type(scope) is not ast.Module and declarations.get((name, scope)) is not ast.Global:
            # A class's names are not visible from the functions in it.
            if scope in scopes and (scope is innermost or type(scope) is not ast.ClassDef):
                return scopes[scope]
            scope = self.scope(scope)
        return scopes.get(self._syntax.tree, [])

    def reads(self, name: str, at: ast.AST | None = None) -> list[ast.Name]:
        """Every read, in source order, of the variable that `name` means at `at`."""
        variable = self.bindings(name, at)
        key = variable[0].node if variable else name
        if key not in self._variable_reads:
            self._variable_reads[key] = self._find_reads(name, variable)
        return list(self._variable_reads[key])

    def is_taken(self, name: str) -> bool:
        """Whether anything in the file binds or reads `name`."""
        return bool(self._syntax.named(name)) or name in self._other_binders

    def calls(self, *names: str) -> list[ast.Call]:
        """Calls, in source order, whose callee ends in one of `names` or is an alias of one."""
        spellings = {*names, *(alias for name in names for alias in self._spelled(name).aliases)}
        for spelling in spellings.difference(names):
            spellings.update(self._spelled(spelling).aliases)
        found = [
            call
            for spelling in spellings
            for call in self._spelled(spelling).calls
            if spelling in names or (self.qualified(call.func) or "").rpartition(".")[2] in names
        ]
        return sorted(found, key=source_order)

    def scope(self, node: ast.AST) -> ast.AST:
        """The module, class, function, lambda or comprehension in which `node` is evaluated."""
        known = self._known_scopes
        if node in known:
            return known[node]
        parent = self._syntax.parent
        below, child = node, node
        passed = [node]
        while above := parent(child):
            if type(above) in _SCOPES and _is_inside(above, child, below, node):
                break
            if isinstance(above, ast.stmt):
                if above in known:
                    above = known[above]
                    break
                passed.append(above)
            below, child = child, above
        for each in passed:
            known[each] = above or self._syntax.tree
        return known[node]

    def imported(self, alias: ast.alias) -> str:
        """The dotted name of what an import binds."""
        statement = self._syntax.parent(alias)
        if isinstance(statement, ast.ImportFrom):
            return join_dotted(self.import_source(statement), alias.name)
        return alias.name if alias.asname else alias.name.partition(".")[0]

    def import_source(self, statement: ast.ImportFrom) -> str:
        """The module after `from`, made absolute where the packages around the file allow."""
        packages = self._package.split(".") if self._package else []
        base = "." * statement.level
        if 0 < statement.level <= len(packages):
            base = ".".join(packages[: len(packages) - statement.level + 1])
        return join_dotted(base, statement.module) if statement.module else base

    @cached_property
    def imports(self) -> frozenset[str]:
        """The dotted name of everything that the file imports, anywhere."""
        plain = (a.name for statement in self._syntax.nodes(ast.Import) for a in statement.names)
        return frozenset([*plain, *map(self.imported, self._syntax.nodes(ast.alias))])

    @cached_property
    def star_imports(self) -> list[str]:
        """The modules of `from ... import *`, in source order."""
        return [self.import_source(each) for each in star_statements(self._syntax)]

    def _find_reads(self, name: str, variable: list[Binding]) -> list[ast.Name]:
        if name not in self._reads:
            self._reads[name] = sorted(filter(self._is_read, self._syntax.named(name)), key=_line)
        nearby = self._reads[name]
        scope = self._owning_scope(name, variable[0].node) if variable else None
        if isinstance(scope, Function):  # A frontend has thousands of other `inputs`.
            first, last = scope.lineno, last_line(scope)
            nearby = nearby[
                bisect_left(nearby, first, key=_line) : bisect_right(nearby, last, key=_line)
            ]
        same = [each for each in nearby if self.bindings(name, each)[:1] == variable[:1]]
        return sorted(same, key=source_order)

    def _is_read(self, name: ast.Name) -> bool:
        return type(name.ctx) is not ast.Store or type(self._syntax.parent(name)) is ast.AugAssign

    def _qualify(self, expression: ast.AST, hops: int) -> str | None:
        attributes: list[str] = []
        while type(expression) is ast.Attribute:
            attributes.insert(0, expression.attr)
            expression = expression.value
        if type(expression) is not ast.Name or not hops:
            return None
        name = expression.id
        if bindings := self.bindings(name, expression):
            base = self._agreed_meaning(bindings, hops)
        else:
            base = f"builtins.{name}" if hasattr(builtins, name) else None
        return base and ".".join([base, *attributes])

    def _agreed_meaning(self, bindings: list[Binding], hops: int) -> str | None:
        # Remembered, or ten lines of `node = node.parent` would be followed 10**8 ways.
        key = bindings[0].node, hops
        if key not in self._meanings:
            meanings = {self._meaning(each, hops) for each in bindings}
            self._meanings[key] = meanings.pop() if len(meanings) == 1 else None
        return self._meanings[key]

    def _meaning(self, binding: Binding, hops: int) -> str | None:
        if isinstance(binding.node, ast.alias):
            return self.imported(binding.node)
        if isinstance(binding.node, Definition) and self.scope(binding.node) is self._syntax.tree:
            return f"{self._module_name}.{binding.node.name}"
        return self._qualify(binding.value, hops - 1) if binding.value else None

    def _bindings_by_scope(self, name: str) -> dict[ast.AST, list[Binding]]:
        if name not in self._scoped:
            scopes = self._scoped[name] = {}
            for node in sorted(self._binders(name), key=source_order):
                variable = scopes.setdefault(self._owning_scope(name, node), [])
                variable.append(self._binding(node))
                self._variables[node] = variable
        return self._scoped[name]

    def _owning_scope(self, name: str, binder: ast.AST) -> ast.AST:
        scope = self.scope(binder)
        if type(self._syntax.parent(binder)) is ast.NamedExpr:
            while isinstance(scope, Comprehension):
                scope = self.scope(scope)
        declaration = self._declarations.get((name, scope))
        if declaration is ast.Nonlocal:
            owners = set(map(self.scope, self._binders(name)))
            for outer in self._syntax.ancestors(scope):
                if (
                    isinstance(outer, Function)
                    and outer in owners
                    and (name, outer) not in self._declarations
                ):
                    return outer
        return self._syntax.tree if declaration else scope

    def _binding(self, binder: ast.AST) -> Binding:
        parent = self._syntax.parent(binder)
        return Binding(binder, parent.value if isinstance(parent, _ASSIGNMENTS) else None)

    def _binders(self, name: str) -> list[ast.AST]:
        stored = [each for each in self._syntax.named(name) if type(each.ctx) is not ast.Load]
        return [*stored, *self._other_binders.get(name, ())]

    @cached_property
    def _declarations(self) -> dict[tuple[str, ast.AST], type[ast.stmt]]:
        statements = [*self._syntax.nodes(ast.Global), *self._syntax.nodes(ast.Nonlocal)]
        return {
            (name, self.scope(statement)): type(statement)
            for statement in statements
            for name in vars(statement)["names"]
        }

    @cached_property
    def _other_binders(self) -> dict[str, list[ast.AST]]:
        """The nodes that bind a name without being a `Name`."""
        nodes = self._syntax.nodes
        binders: defaultdict[str, list[ast.AST]] = defaultdict(list)
        for parameter in nodes(ast.arg):
            binders[parameter.arg].append(parameter)
        for alias in nodes(ast.alias):
            binders[bound_name(alias)].append(alias)
        for node in nodes(*Definition.__args__, ast.ExceptHandler, ast.pattern):
            if bound := getattr(node, "name", None) or getattr(node, "rest", None):
                binders[bound].append(node)
        return dict(binders)

    def _spelled(self, name: str) -> _Spelled:
        if name not in self._spellings:
            found = self._spellings[name] = _Spelled([], set(self._import_aliases.get(name, ())))
            for node in (*self._syntax.named(name), *self._syntax.attributes(name)):
                user = self._syntax.parent(node)
                if type(user) is ast.Call and user.func is node:
                    found.calls.append(user)
                elif type(user) is ast.Assign and user.value is node:
                    found.aliases.update(e.id for e in user.targets[:1] if type(e) is ast.Name)
        return self._spellings[name]

    @cached_property
    def _import_aliases(self) -> dict[str, list[str]]:
        aliases = defaultdict(list)
        for alias in self._syntax.nodes(ast.alias):
            if alias.asname:
                aliases[alias.name].append(alias.asname)
        return dict(aliases)


def star_statements(syntax: SyntaxIndex) -> list[ast.ImportFrom]:
    """Each `from ... import *`, in source order."""
    stars = (each for each in syntax.nodes(ast.ImportFrom) if each.names[0].name == "*")
    return sorted(stars, key=source_order)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def join_dotted(module: str, name: str) -> str:
    return f"{module}.{name}" if module.strip(".") else module + name


def split_dotted(dotted: str) -> tuple[str, str]:
    """A qualified name's module and last part. The module of `..name` is `..`."""
    owner, _, name = dotted.rpartition(".")
    return owner if owner.strip(".") else dotted.removesuffix(name), name


def _is_inside(scope: ast.AST, child: ast.AST, below: ast.AST, node: ast.AST) -> bool:
    """Whether `node`, reached through `child` and then `below`, is evaluated in `scope`."""
    if type(child) is ast.arguments:  # Defaults and annotations are evaluated outside.
        return below is node and type(node) is ast.arg
    if isinstance(child, ast.stmt) or type(scope) is ast.Lambda:
        return True
    return isinstance(scope, Comprehension) and below is not scope.generators[0].iter
