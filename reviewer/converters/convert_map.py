"""The entries of convert maps: the ways in which code is filed under an operator's name."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.analysis import vocabulary
from reviewer.analysis.calls import Callee, access, callee
from reviewer.analysis.classes import Class, class_around, class_named
from reviewer.analysis.flow import only_value
from reviewer.analysis.module import Module, per_module
from reviewer.analysis.syntax import Definition, Function, last_name

_Code = ast.Name | ast.Attribute | ast.Call | ast.Lambda | ast.IfExp | ast.NamedExpr

_DICT_CALLS = ("dict", "update", "setdefault", "fromkeys")


class Entry(NamedTuple):
    """`key` is a string as written, or "nn.Conv2d" for a class of PyTorch's modules.

    `value` is an expression, or the definition that a decorator registers. `written` has the nodes
    that are there only for this entry, or for it and others with the same value.
    """

    key: str
    value: ast.expr | Definition
    written: tuple[ast.AST, ...]


class Table(NamedTuple):
    """Entries that are written together. `holder` is what they are stored in, if that shows."""

    module: Module
    node: ast.AST
    holder: ast.expr | Function | None
    entries: list[Entry]

    @property
    def has_map_name(self) -> bool:
        holder = self.holder
        name = holder.name if isinstance(holder, Function) else last_name(holder or self.node)
        return vocabulary.CONVERT_MAP.fits(name)

    def holds_converters(self) -> bool:
        """Whether its values are the project's own functions and classes, and not data."""
        owner = class_around(self.module, self.node)
        needed = 1 if self.has_map_name else len(self.entries) // 2 + 1
        for entry in self.entries:
            needed -= _is_own_code(self.module, entry.value, owner, self.has_map_name)
            if not needed:
                return True
        return False


@per_module
def tables(module: Module) -> list[Table]:
    """Everything in a file that may be a convert map or add to one, in source order."""
    nodes = module.syntax.nodes
    found = [
        *(_display(module, each) for each in nodes(ast.Dict)),
        *(_comprehension(module, each) for each in nodes(ast.DictComp)),
        *(_assignment(module, each) for each in nodes(ast.Assign)),
        *(_call(module, each) for each in module.names.calls(*_DICT_CALLS)),
        *(table for each in nodes(*Definition.__args__) for table in _registrations(module, each)),
    ]
    with_code = (each for each in found if each and any(map(_may_be_code, each.entries)))
    return sorted(with_code, key=lambda each: vars(each.node)["lineno"])


def entries(module: Module) -> Iterator[Entry]:
    return (entry for table in tables(module) for entry in table.entries)


def keys_of(module: Module, value: ast.AST) -> frozenset[str]:
    """The keys under which a table that is named like a convert map has this very value."""
    return frozenset(_keys_by_value(module).get(value, ()))


def converter_function(module: Module, entry: Entry) -> Callee | None:
    """The function that an entry files, if it is certain and no decorator does some of its work."""
    owner = class_around(module, entry.value)
    if not isinstance(entry.value, Function):
        return callee(module, entry.value, owner)
    listed = {
        node for each in entries(module) if each.value is entry.value for node in each.written
    }
    is_plain = listed.issuperset(entry.value.decorator_list)
    return Callee(module, entry.value, int(owner is not None), owner) if is_plain else None


def converter_class(module: Module, entry: Entry) -> Class | None:
    """The class in an entry such as `Add`, `Add()` or Relay's `Add.get_converter(opset)`."""
    match value := _unaliased(module, entry.value):
        case ast.ClassDef() as node:
            return Class(module, node)
        case ast.Call(ast.Attribute(named), [_]) | ast.Call(named, [], []):
            return class_named(module, named)
    return class_named(module, value)


@per_module
def _keys_by_value(module: Module) -> dict[ast.AST, list[str]]:
    found: dict[ast.AST, list[str]] = {}
    for table in tables(module):
        for key, value, _ in table.entries if table.has_map_name else ():
            found.setdefault(value, []).append(key)
    return found


def _display(module: Module, node: ast.Dict) -> Table | None:
    pairs = [(key, value) for key, value in zip(node.keys, node.values, strict=True) if key]
    found = [Entry(name, v, (k, v)) for k, v in pairs if (name := _key(module, k)) is not None]
    return Table(module, node, _holder(module, node), found) if found else None


def _comprehension(module: Module, node: ast.DictComp) -> Table | None:
    [loop, *others] = node.generators
    if others or loop.ifs:
        return None
    found = _looped(module, loop, node.key, node.value, (node.key, node.value))
    return Table(module, node, _holder(module, node), found)


def _assignment(module: Module, node: ast.Assign) -> Table | None:
    found, holder = [], None
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            holder = target.value
            if (name := _key(module, target.slice)) is not None:
                found.append(Entry(name, node.value, (node,)))
            elif isinstance(loop := module.syntax.parent(node), ast.For):
                found += _looped(module, loop, target.slice, node.value, (node,))
    return Table(module, node, holder, found) if found else None


def _call(module: Module, node: ast.Call) -> Table:
    found = [Entry(each.arg, each.value, (each,)) for each in node.keywords if each.arg]
    match node:
        case ast.Call(ast.Attribute(holder, "setdefault"), [ast.Constant(str(name)), value]):
            return Table(module, node, holder, [Entry(name, value, (node,))])
        case ast.Call(ast.Attribute(_, "fromkeys"), [keys, value]):
            named = ((_key(module, each), each) for each in _items(module, keys))
            found = [Entry(name, value, (key, value)) for name, key in named if name]
    return Table(module, node, _holder(module, node), found)


def _registrations(module: Module, node: Definition) -> Iterator[Table]:
    """Decorators such as `@converts("add", "add_")`, which store what they are given."""
    for decorator in node.decorator_list:
        if not isinstance(decorator, ast.Call):
            continue
        given = (item for each in decorator.args for item in _items(module, each) or [each])
        names = [name for each in given if (name := _key(module, each))]
        registrar = callee(module, decorator.func, None) if names else None
        for each in ast.walk(registrar.node) if registrar else ():
            match each:
                case ast.Assign([ast.Subscript(holder, ast.Name())], ast.Name()):
                    found = [Entry(name, node, (decorator,)) for name in names]
                    yield Table(module, decorator, holder, found)
                    break


def _looped(
    module: Module,
    loop: ast.For | ast.comprehension,
    key: ast.expr,
    value: ast.expr,
    written: tuple[ast.AST, ...],
) -> list[Entry]:
    """The entries that a loop over literal names, or over rows that start with one, makes."""
    has_rows = isinstance(loop.target, ast.Tuple)
    variable = next(iter(_items(module, loop.target)), None) if has_rows else loop.target
    if not (isinstance(key, ast.Name) and variable and last_name(variable) == key.id):
        return []
    found = []
    for row in _items(module, loop.iter):
        cells = _items(module, row) if has_rows else [row]
        if cells and (name := _key(module, cells[0])):
            is_pair = isinstance(value, ast.Name) and len(cells) == 2
            found.append(Entry(name, cells[1] if is_pair else value, (row, *written)))
    return found


def _unaliased(module: Module, node: ast.AST) -> ast.AST:
    """What a variable was given, through any other variables."""
    seen = {node}
    while (value := only_value(module, node)) and value not in seen:
        seen.add(node := value)
    return node


def _items(module: Module, node: ast.expr) -> list[ast.expr]:
    node = only_value(module, node) or node
    return node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else []


def _key(module: Module, node: ast.expr) -> str | None:
    if isinstance(written := only_value(module, node) or node, ast.Constant):
        return written.value if isinstance(written.value, str) else None
    if not (last_name(node) or "")[:1].isupper():
        return None
    dotted = module.names.qualified(node) or ""
    return f"nn.{dotted.rpartition('.')[2]}" if dotted.startswith("torch.nn.") else None


def _holder(module: Module, table: ast.expr) -> ast.expr | Function | None:
    match module.syntax.statement(table):
        case ast.Assign([holder]) | ast.AnnAssign(holder) | ast.AugAssign(holder):
            return holder
        case ast.Expr(ast.Call(ast.Attribute(holder, "update"))):
            return holder
        case ast.Return():
            return module.syntax.function(table)
    return None


def _may_be_code(entry: Entry) -> bool:
    return isinstance(entry.value, _Code | Definition)


def _is_own_code(module: Module, value: ast.AST, owner: Class | None, may_guess: bool) -> bool:
    """With `may_guess`, the result of any method counts as a factory's product."""
    if isinstance(value, Definition) or callee(module, value, owner):
        return True
    match value:
        case ast.Call(ast.Attribute(named)) if class_named(module, named):
            return True
        case ast.Call(ast.Attribute() as function) if may_guess:
            value = function
        case ast.Call(ast.Name() as function, [], []):
            return class_named(module, function) is not None
    if isinstance(value, ast.Attribute) and (found := access(module, value, owner)):
        return may_guess or (found.member is not None and isinstance(found.member.node, Function))
    symbol = module.project.definition(value, module)
    return symbol is not None and isinstance(symbol.binding.node, Definition)
