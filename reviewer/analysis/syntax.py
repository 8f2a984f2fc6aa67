"""One walk of a syntax tree, after which nodes are found by type and by parent."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeGuard, TypeVar

N = TypeVar("N", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

# These hold strings, or singletons such as ast.Load() that have no one parent.
_LEAF_FIELDS = frozenset({"ctx", "op", "ops", "id", "attr", "arg", "kind", "type_comment"})


class _ChildFields(dict[type, tuple[str, ...]]):
    def __missing__(self, node_type: Any) -> tuple[str, ...]:
        fields = tuple(f for f in node_type._fields if f not in _LEAF_FIELDS)
        return self.setdefault(node_type, fields)


class _WithSubclasses(dict[tuple[type, ...], dict[type, None]]):
    """Some types, and those below them, as `ast.If` is below `ast.stmt`."""

    def __missing__(self, types: tuple[type, ...]) -> dict[type, None]:
        family = list(types)
        for each in family:  # The list grows as subclasses are found.
            family += each.__subclasses__()
        return self.setdefault(types, dict.fromkeys(family))


_CHILD_FIELDS = _ChildFields()
_WITH_SUBCLASSES = _WithSubclasses()
_BLOCK_FIELDS = frozenset({"body", "handlers", "orelse", "finalbody", "cases"})
_OWN_SCOPES = frozenset({*Definition.__args__, ast.Lambda})


class SyntaxIndex:
    """A tree's nodes by type and by name, and each node's parent."""

    parent: Callable[[ast.AST], ast.AST | None]

    def __init__(self, tree: ast.Module) -> None:
        # This loop visits every node of every file, so it avoids ast.walk and recursion, and
        # spells out the four kinds that make up most of a tree.
        parents: dict[Any, ast.AST] = {}
        by_type: defaultdict[type, list[Any]] = defaultdict(list)
        by_id: defaultdict[str, list[ast.Name]] = defaultdict(list)
        by_attr: defaultdict[str, list[ast.Attribute]] = defaultdict(list)
        queue: list[Any] = [tree]
        node_class, name, constant = ast.AST, ast.Name, ast.Constant
        attribute, call = ast.Attribute, ast.Call
        for node in queue:
            node_type = type(node)
            by_type[node_type].append(node)
            if node_type is name:
                by_id[node.id].append(node)
            elif node_type is attribute:
                by_attr[node.attr].append(node)
                child = node.value
                parents[child] = node
                queue.append(child)
            elif node_type is call:
                for child in (node.func, *node.args, *node.keywords):
                    parents[child] = node
                    queue.append(child)
            elif node_type is not constant:
                for field in _CHILD_FIELDS[node_type]:
                    value = getattr(node, field)
                    for child in value if type(value) is list else (value,):
                        if isinstance(child, node_class):
                            parents[child] = node
                            queue.append(child)
        self.tree = tree
        self.parent = parents.get
        self._parents = parents
        self._by_type = dict(by_type)
        self._by_id = dict(by_id)
        self._by_attr = dict(by_attr)
        self._outermost_ifs: dict[ast.AST, ast.AST] = {}
        for branch in by_type.get(ast.If, ()):  # An outer `if` comes before those in it.
            self._outermost_ifs[branch] = self._outermost_ifs.get(parents[branch], branch)
        self._walked: dict[tuple[Function, tuple[type, ...]], list[Any]] = {}

    def nodes(self, *types: type[N]) -> list[N]:
        """Every node of these types, in no promised order."""
        found: list[N] = []
        for node_type in _WITH_SUBCLASSES[types]:
            found += self._by_type.get(node_type, ())
        return found

    def named(self, name: str) -> Sequence[ast.Name]:
        """Every `Name` node with this id, in no promised order."""
        return self._by_id.get(name, ())

    def attributes(self, name: str) -> Sequence[ast.Attribute]:
        """Every `.name`, whatever its owner, in no promised order."""
        return self._by_attr.get(name, ())

    def nodes_in(self, function: Function | None, *types: type[N]) -> Sequence[N]:
        """The nodes of these types in a function's own body, in order. None has none."""
        if function is None or not any(map(self._by_type.get, _WITH_SUBCLASSES[types])):
            return ()
        if (function, types) not in self._walked:
            is_statement = all(issubclass(each, ast.stmt) for each in types)
            nodes = (walk_statements if is_statement else walk_scope)(*function.body)
            self._walked[function, types] = [each for each in nodes if isinstance(each, types)]
        return self._walked[function, types]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """From the parent outwards, ending with the module."""
        while parent := self._parents.get(node):
            yield parent
            node = parent

    def enclosing(self, node: ast.AST, *types: type[N]) -> N | None:
        """The innermost node of these types around `node`."""
        wanted = _WITH_SUBCLASSES[types]
        shortcuts = {} if ast.If in wanted else self._outermost_ifs
        above: Any = self.parent(node)
        while above and type(above) not in wanted:
            above = self.parent(shortcuts.get(above, above))
        found: N | None = above
        return found

    def function(self, node: ast.AST) -> Function | None:
        """The innermost `def` around `node`."""
        return self.enclosing(node, *Function.__args__)

    def statement(self, node: ast.AST) -> ast.stmt:
        """`node` if it is a statement, or else the innermost one around it."""
        while not isinstance(node, ast.stmt):
            node = self._parents[node]
        return node

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        """The run of statements that `statement` is one of."""
        owner = self._parents[statement]
        start = statement.lineno, statement.col_offset
        blocks: Iterator[list[ast.stmt]] = (
            getattr(owner, field, []) for field in ("finalbody", "orelse", "body")
        )
        return next(e for e in blocks if e and (e[0].lineno, e[0].col_offset) <= start)


def past_ifs(syntax: SyntaxIndex, node: ast.AST) -> Iterator[ast.AST]:
    """The ancestors, with only the outermost of nested `if`s, so an `elif` chain is one step."""
    while parent := syntax._parents.get(node):
        yield (node := syntax._outermost_ifs.get(parent, parent))


def walk_scope(*nodes: ast.AST) -> Iterator[ast.AST]:
    """`nodes` and all below them, in order, without entering a def, class or lambda.

    Unlike `ast.walk`, it leaves out operators and contexts such as `ast.Load()`.
    """
    stack = list(reversed(nodes))
    while stack:
        node = stack.pop()
        yield node
        if type(node) not in _OWN_SCOPES:
            for field in reversed(_CHILD_FIELDS[type(node)]):
                value = getattr(node, field, None)
                if type(value) is list:
                    stack += [each for each in reversed(value) if isinstance(each, ast.AST)]
                elif isinstance(value, ast.AST):
                    stack.append(value)


def walk_statements(*statements: ast.AST) -> Iterator[ast.AST]:
    """Like `walk_scope`, but only statements, handlers and `case`s, which is much quicker."""
    stack = list(reversed(statements))
    while stack:
        node = stack.pop()
        yield node
        if type(node) not in _OWN_SCOPES:
            for field in reversed(node._fields):
                if field in _BLOCK_FIELDS:
                    stack += reversed(getattr(node, field))


def last_name(expression: ast.AST) -> str | None:
    """`c` for both `c` and `a.b.c`."""
    if type(expression) is ast.Attribute:
        return expression.attr
    return expression.id if type(expression) is ast.Name else None


def argument(call: ast.Call, position: int | None, keyword: str) -> ast.expr | None:
    """What `call` passes for a parameter, by position or by keyword."""
    if position is not None and position < len(call.args):
        unpacked = any(isinstance(each, ast.Starred) for each in call.args[: position + 1])
        if not unpacked:
            return call.args[position]
    return next((each.value for each in call.keywords if each.arg == keyword), None)


def unpacks_arguments(call: ast.Call) -> bool:
    """Whether `call` has a `*` or `**` argument, and so may pass anything."""
    is_starred = any(isinstance(each, ast.Starred) for each in call.args)
    return is_starred or any(each.arg is None for each in call.keywords)


def is_docstring(node: ast.AST) -> TypeGuard[ast.Expr]:
    """Or any other constant that stands alone, which does as little."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def first_line(statement: ast.stmt) -> int:
    """The line that a statement starts on, counting its decorators."""
    if isinstance(statement, Definition) and statement.decorator_list:
        return statement.decorator_list[0].lineno
    return statement.lineno


def last_line(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno
