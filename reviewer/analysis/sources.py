"""Backward dataflow: where an expression gets its value from.

It follows variables, unpacking, loops, conditional expressions, containers, and calls to helpers.
"""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator
from typing import cast

from reviewer.analysis.containers import changes_before
from reviewer.analysis.flow import Merge, definition
from reviewer.analysis.helpers import enter, given, returned
from reviewer.analysis.module import Module, per_module
from reviewer.analysis.references import stored_attributes
from reviewer.analysis.syntax import Comprehension, Definition, last_name, past_ifs
from reviewer.analysis.terms import Found, Frame, Key, Term, per_term, transitive

KEEP_ORDER = frozenset({"dict", "iter", "list", "tuple"})
REORDER = frozenset({"reversed", "set", "sorted"})
_NOT_VARIABLES = frozenset({ast.alias, *Definition.__args__})
_COPIERS = frozenset({"copy.copy", "copy.deepcopy"})
# A loop around `x = x[0]` or `x = x[1:]` would make paths and positions grow without end.
MAX_PATH = 3
MAX_POSITION = 32


def sources(term: Term) -> list[Term]:
    """The expressions, and the parameters without a caller, that may compute `term`."""
    return [term] if isinstance(term.node, ast.Constant) else [e.term for e in _sources(term)]


def source(term: Term) -> Term:
    """`term`, followed back for as long as there is only one way."""
    seen = {term}
    while (onward := steps(term)) and len(onward) == 1 and onward[0] not in seen:
        seen.add(term := onward[0])
    return term


def literal(term: Term) -> object:
    """The one number, string or boolean that `term` holds, or else None."""
    if type(term.node) is ast.Constant:
        return None if term.path else term.node.value
    found = {constant(each) for each in sources(term)}
    return found.pop() if len(found) == 1 else None


def constant(term: Term) -> object:
    """Like `literal`, for a term that is a source."""
    match term.node:
        case ast.Constant(value) if not term.path:
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
        case ast.UnaryOp(ast.USub(), ast.Name() as inner):
            named = getattr(source(term.at(inner)).node, "value", None)
            return -named if isinstance(named, int | float) else None
    return None


def key(site: Term, index: ast.expr | None) -> Key:
    value = literal(site.at(index)) if index else None
    return Key(value if isinstance(value, int | str) else None, site.whole)


def keys(site: Term, index: ast.expr | None) -> list[Key]:
    """Like `key`, but one for each literal that `index` may hold, as in a loop over names."""
    found = dict.fromkeys(map(constant, sources(site.at(index)))) if index else {}
    known = [Key(each, site.whole) for each in found if isinstance(each, int | str)]
    return known if known and len(known) == len(found) else [Key(None, site.whole)]


def identity(term: Term) -> Hashable:
    """Equal for two terms that are sure to be the same object, however each is written."""
    fields: dict[Term, Hashable] = {}
    while (found := source(term)) not in fields:
        path = tuple(each if each.value is None else each.value for each in found.path)
        if not isinstance(node := found.node, ast.Attribute):
            root = node.id if isinstance(node, ast.Name) else (node, found.frames)
            return root, path, *fields.values()
        stores = stored_attributes(found.module).get(node.attr, [])
        fields[found] = node.attr, sum(line < node.lineno for line in stores), path
        term = found.at(node.value)
    return object()  # A variable that is only ever computed from itself.


@transitive
def _sources(term: Term) -> list[Term] | list[Found]:
    onward = steps(term)
    return [Found(term)] if onward is None else onward


@per_term
def steps(term: Term) -> list[Term] | None:
    """The terms that hand their value to `term`. None if it computes the value itself."""
    match node := term.node:
        case ast.Name():
            return _assigned(term) if _is_target(term, node) else _variable(term, node)
        case ast.Call():
            return _call(term, node)
        case ast.Tuple() | ast.List() | ast.Starred() if _is_target(term, node):
            return _assigned(term)
        case Merge():
            return [_bound(term, each) for each in node.inputs]
        case ast.arg():
            return [value] if (value := given(term)) else None
        case ast.MatchAs() if isinstance(case := term.parent, ast.match_case):
            return [term.moved(vars(term.module.syntax.parent(case))["subject"])]
        case ast.NamedExpr(_, value):
            return [term.moved(value)]
        case ast.IfExp(_, body, orelse):
            return [term.moved(body), term.moved(orelse)]
        case ast.BoolOp(ast.Or(), values) if not any(map(_is_test, values)):
            return [term.moved(each) for each in values]
        case ast.Subscript(whole, index, _) if not isinstance(index, ast.Slice):
            is_read = isinstance(node.ctx, ast.Load) or isinstance(term.parent, ast.AugAssign)
            return _item(term, whole, *keys(term, index)) if is_read else _assigned(term)
        case ast.Attribute(ast.Name("self" | "cls"), name):
            shared = _class_constants(term.module).get(name)
            return [Term(term.module, shared, (), term.path)] if shared else None
    return _contents(term) if term.path else None


def _is_test(node: ast.expr) -> bool:
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return (
        is_negation
        or isinstance(node, ast.Compare | ast.BoolOp)
        or (isinstance(node, ast.Call) and last_name(node.func) in ("isinstance", "hasattr"))
    )


def _is_target(term: Term, node: ast.Name | ast.Tuple | ast.List | ast.Starred) -> bool:
    """The target of `+=` stands for its old value, and the statement for the new."""
    return type(node.ctx) is ast.Store and type(term.parent) is not ast.AugAssign


def _bound(term: Term, binder: ast.AST) -> Term:
    parent = term.module.syntax.parent(binder)
    return term.moved(parent if type(parent) is ast.AugAssign else binder)


def _variable(read: Term, name: ast.Name) -> list[Term] | None:
    module = read.module
    bindings = module.names.bindings(name.id, name)
    if not bindings or type(bindings[-1].node) in _NOT_VARIABLES:
        return None
    # A closure sees its function's variables as they are where it is called.
    at: ast.AST = name
    while (caller := read.caller) and not _is_inside(module, bindings[0].node, read.frames[-1]):
        at = caller.node if caller.module is module else at
        read = read._replace(frames=caller.frames)
    found = []
    for change in changes_before(module, name, at) if read.path else ():
        first, *rest = read.path
        index = key(read.at(change.node), change.key).value
        if change.shifts and not isinstance(index, str):
            read = read._replace(path=(first._replace(value=None), *rest))
        if change.value and first.may_be(index):
            found.append(read.at(change.value, (Key(None), *rest) if change.spreads else (*rest,)))
            if index is not None and index == first.value and _dominates(module, change.node, at):
                return found
    seen = definition(module, name, at)
    return [_bound(read, seen), *found] if seen else None


def _is_inside(module: Module, node: ast.AST, frame: Frame) -> bool:
    return frame.scope in past_ifs(module.syntax, node)


def _dominates(module: Module, earlier: ast.AST, later: ast.AST) -> bool:
    block = module.syntax.block(module.syntax.statement(earlier))
    return any(each in block for each in module.syntax.ancestors(later))


def _assigned(target: Term) -> list[Term] | None:
    match parent := target.parent:
        case ast.Assign(value=value) | ast.NamedExpr(value=value):
            return [target.moved(value)]
        case ast.AnnAssign(value=declared):
            return [target.moved(declared)] if declared else []
        case ast.For(iter=items) | ast.comprehension(iter=items):
            frame = target.frames[-1] if target.frames else None
            is_placed = frame and frame.site is target.module.syntax.parent(parent)
            position = frame.position if frame and is_placed else None
            return _item(target, items, Key(position, target.whole))
        case ast.Tuple(targets) | ast.List(targets) if isinstance(target.node, ast.Starred):
            return [target.at(parent, _shifted(target.path, targets.index(target.node)))]
        case ast.Tuple(targets) | ast.List(targets) if isinstance(target.node, ast.expr):
            index = targets.index(target.node)
            if any(isinstance(each, ast.Starred) for each in targets[:index]):
                index -= len(targets)
            return _item(target, parent, Key(index, target.whole))
        case ast.Starred():
            return [target.moved(parent)]
    return None


def _item(term: Term, whole: ast.AST, *firsts: Key) -> list[Term] | None:
    if len(term.path) >= MAX_PATH:
        return None
    return [term.at(whole, (first, *term.path)) for first in firsts]


def _shifted(path: tuple[Key, ...], offset: object) -> tuple[Key, ...]:
    """`path` in a sequence that starts `offset` items earlier. Any other offset loses the place."""
    if not path:
        return path
    value = path[0].value
    is_known = isinstance(offset, int) and isinstance(value, int) and min(offset, value) >= 0
    position = cast(int, value) + cast(int, offset) if is_known else MAX_POSITION
    return (path[0]._replace(value=position if position < MAX_POSITION else None), *path[1:])


def _call(term: Term, call: ast.Call) -> list[Term] | None:
    if function := enter(term):
        return returned(function._replace(path=term.path))
    qualified = term.module.names.qualified
    match call:
        case ast.Call(ast.Attribute(whole, "get" | "pop" | "setdefault"), arguments):
            if qualified(whole):  # A module's function.
                return None
            item = _item(term, whole, *keys(term, next(iter(arguments), None)))
            return item and [*item, *map(term.moved, arguments[1:2])]
        case ast.Call(ast.Attribute(whole, "copy"), []) if term.path:
            return [term.moved(whole)]
        case ast.Call(copier, [whole]) if term.path and qualified(copier) in _COPIERS:
            return [term.moved(whole)]
        case ast.Call(ast.Name(name), [_, *_] as arguments) if term.path:
            return _iterated(term, name, arguments)
    return None


def _iterated(term: Term, builtin: str, arguments: list[ast.expr]) -> list[Term] | None:
    first, *rest = term.path
    first = first._replace(site=first.site or term.whole)
    if builtin in KEEP_ORDER | REORDER:
        first = first if builtin in KEEP_ORDER else first._replace(value=None)
        return [term.at(arguments[0], (first, *rest))]
    if builtin == "map":
        keeps_rows = rest and len(arguments) == 2 and last_name(arguments[0]) in ("list", "tuple")
        return [term.at(arguments[1], (first, *rest))] if keeps_rows else None
    if builtin == "zip" and rest and rest[0].value is None:
        return [term.at(each, (first, *rest[1:])) for each in arguments]
    columns: list[ast.expr | None] = [*arguments] if builtin == "zip" else []
    if builtin == "enumerate":
        columns = [None, arguments[0]]
    column = rest[0].value if rest else None
    if isinstance(column, int) and 0 <= column < len(columns) and (items := columns[column]):
        return [term.at(items, (rest[0]._replace(value=first.value), *rest[1:]))]
    return None


def _contents(term: Term) -> list[Term] | None:
    """The items of a container that `term.path` may pick."""
    first, rest = term.path[0], term.path[1:]
    anywhere = _shifted(term.path, None)
    match node := term.node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return list(_listed(term, items))
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            fitting = ((k, v) for k, v in pairs if first.may_be(key(term, k).value))
            return [term.at(v, rest) if k else term.moved(v) for k, v in fitting]
        case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]) if not loop.ifs:
            position = first.value if isinstance(first.value, int) else None
            is_new = position is not None and all(each.site is not node for each in term.frames)
            frames = (Frame(term.module, node, None, position),) if is_new else ()
            return [Term(term.module, item, term.frames + frames, rest)]
        case _ if isinstance(node, Comprehension):
            return [term.at(node.value if isinstance(node, ast.DictComp) else node.elt, rest)]
        case ast.Subscript(whole, ast.Slice(lower, _, step)):
            offset = None if step else literal(term.at(lower)) if lower else 0
            return [term.at(whole, _shifted(term.path, offset))]
        case ast.BinOp(left, ast.Mult(), right) if is_sequence(term.at(left)):
            return [term.at(left, anywhere)]
        case ast.BinOp(left, ast.Add(), right) | ast.AugAssign(left, ast.Add(), right):
            if is_sequence(term.at(left)) or is_sequence(term.at(right)):
                return [term.at(left, _shifted(term.path, 0)), term.at(right, anywhere)]
    return None


def is_sequence(term: Term) -> bool:
    """Whether `term` may be a list or a tuple that the code makes."""
    return any(
        isinstance(node, ast.List | ast.Tuple | ast.ListComp)
        or (isinstance(node, ast.BinOp) and isinstance(node.left, ast.List | ast.Tuple))
        or (isinstance(node, ast.Call) and last_name(node.func) in ("list", "tuple"))
        for _, node, _, path in sources(term)
        if not path
    )


def _listed(term: Term, items: list[ast.expr]) -> Iterator[Term]:
    first, rest = term.path[0], term.path[1:]
    is_placed = not any(isinstance(each, ast.Starred) for each in items)
    for position, item in enumerate(items):
        if isinstance(item, ast.Starred):
            yield term.at(item.value, (Key(None, term.at(item)), *rest))
        elif not is_placed or first.value in (None, position, position - len(items)):
            yield term.at(item, rest)


@per_module
def _class_constants(module: Module) -> dict[str, ast.expr]:
    """Class attributes that the file sets once. An empty one waits for a subclass to set it."""
    found: dict[str, list[ast.expr]] = {}
    for statement in (each for owner in module.syntax.nodes(ast.ClassDef) for each in owner.body):
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                found.setdefault(name, []).append(value)
    return {
        name: values[0]
        for name, values in found.items()
        if len(values) == 1 and name not in stored_attributes(module)
        if getattr(values[0], "value", True) not in (None, "")
    }
