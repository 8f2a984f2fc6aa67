"""What kind of object an expression gives: a list, a dict, an integer, an instance or None."""

import ast
from collections.abc import Hashable, Iterator

from reviewer.analysis.calls import defaults
from reviewer.analysis.conditions import Condition, Place, find_condition, tested_classes
from reviewer.analysis.guards import entered
from reviewer.analysis.references import assigned_values
from reviewer.analysis.sources import identity, steps
from reviewer.analysis.terms import Term, transitive
from reviewer.api import Binding, Module, is_bound, last_name, reaching


def is_list(module: Module, expression: ast.expr) -> bool:
    """Whether `expression` is a built-in list, and so takes any element."""
    values = _values(module, expression)
    if _is_tested_to_be_list(module, expression):
        values = [each for each in values if not isinstance(each, ast.Constant)]
    return bool(values) and all(_makes_list(module, each) for each in values)


def is_dict(module: Module, expression: ast.expr) -> bool:
    values = _values(module, expression)
    return bool(values) and all(
        isinstance(each, ast.Dict | ast.DictComp) or _calls_builtin(module, each, "dict")
        for each in values
    )


def is_integer(module: Module, expression: ast.expr) -> bool:
    if isinstance(expression, ast.Name) and is_bound(module, expression.id, expression):
        return all(
            _makes_integer(module, each.value) or _is_counter(module, each)
            for each in reaching(module, expression)
        )
    return _makes_integer(module, expression)


@transitive
def may_be_none(term: Term) -> Iterator[Term | bool]:
    """Not empty if the file shows a way for `term` to be None."""
    match term.node:
        case ast.Constant(None) | ast.Call(ast.Attribute(attr="get"), [_], []) if not term.path:
            yield True
        case ast.BoolOp(ast.Or(), values):
            yield term.moved(values[-1])
        case ast.Name(_, ast.Load()) if find_condition(term, _rules_out_none, identity(term)):
            pass
        case ast.arg(name) if not term.frames and isinstance(spec := term.parent, ast.arguments):
            yield from map(term.moved, filter(None, [defaults(spec).get(name)]))
        case ast.Attribute(_, name):
            yield from (Term(term.module, each) for each in assigned_values(term.module, name))
        case _:
            yield from steps(term) or ()


def class_of(module: Module, expression: ast.expr) -> ast.ClassDef | None:
    """The class in this file that `expression` is a fully built instance of."""
    if owner := _class_of_self(module, expression):
        return owner
    values = _values(module, expression)
    classes = {_class_made(module, each) or _class_of_element(module, each) for each in values}
    return classes.pop() if len(classes) == 1 else None


def class_named(module: Module, name: ast.expr) -> ast.ClassDef | None:
    bindings = module.names.bindings(name.id, name) if isinstance(name, ast.Name) else []
    match bindings:
        case [Binding(ast.ClassDef() as definition)]:
            return definition
    return None


def _values(module: Module, expression: ast.expr) -> list[ast.expr]:
    """All that a variable may have been set to. It is empty unless each is known."""
    if not (isinstance(expression, ast.Name) and is_bound(module, expression.id, expression)):
        return []
    bindings = reaching(module, expression)
    values = [each.value for each in bindings if each.value]
    return values if len(values) == len(bindings) else []


def _rules_out_none(condition: Condition, value: Hashable) -> bool:
    test, holds, place = condition
    match test.node:
        case ast.Compare(subject, [ast.Is() | ast.IsNot() as how], [ast.Constant(None)]):
            test, holds = test.at(subject), holds == isinstance(how, ast.IsNot)
    return bool(holds) and place is not Place.NESTED and identity(test) == value


def _is_tested_to_be_list(module: Module, expression: ast.expr) -> bool:
    """Whether the `if` directly above tests for a list, so nothing was assigned since."""
    statement = module.syntax.statement(expression)
    branch = module.syntax.parent(statement)
    if not isinstance(branch, ast.If) or branch.body[0] is not statement:
        return False
    calls = (e.test for e in entered(branch, statement) if e.holds and isinstance(e.test, ast.Call))
    tested = filter(None, (tested_classes(Term(module, each)) for each in calls))
    value = identity(Term(module, expression))
    return any(identity(subject) == value and kinds == {"list"} for subject, kinds in tested)


def _makes_list(module: Module, value: ast.expr) -> bool:
    match value:
        case ast.BinOp(ast.List(), ast.Mult(), count):
            return is_integer(module, count)
    return isinstance(value, ast.List | ast.ListComp) or _calls_builtin(module, value, "list")


def _makes_integer(module: Module, value: ast.expr | None) -> bool:
    match value:
        case ast.Constant(int()) | ast.UnaryOp(ast.USub(), ast.Constant(int())):
            return True
    return _calls_builtin(module, value, "int") or _calls_builtin(module, value, "len")


def _is_counter(module: Module, binding: Binding) -> bool:
    parent = module.syntax.parent(binding.node)
    function = "range"
    if isinstance(parent, ast.Tuple) and parent.elts[0] is binding.node:
        parent, function = module.syntax.parent(parent), "enumerate"
    return isinstance(parent, ast.For) and _calls_builtin(module, parent.iter, function)


def _calls_builtin(module: Module, value: ast.expr | None, name: str) -> bool:
    return isinstance(value, ast.Call) and module.names.qualified(value.func) == f"builtins.{name}"


def _class_of_self(module: Module, expression: ast.expr) -> ast.ClassDef | None:
    if not isinstance(expression, ast.Name):
        return None
    bindings = module.names.bindings(expression.id, expression)
    method = module.syntax.function(bindings[0].node) if len(bindings) == 1 else None
    owner = method and module.syntax.parent(method)
    if not (method and isinstance(owner, ast.ClassDef)) or method.decorator_list:
        return None
    is_first = bindings[0].node in [*method.args.posonlyargs, *method.args.args][:1]
    is_half_built = method.name in ("__init__", "__del__", "__setstate__")
    return owner if is_first and not is_half_built else None


def _class_made(module: Module, value: ast.expr) -> ast.ClassDef | None:
    return class_named(module, value.func) if isinstance(value, ast.Call) else None


def _class_of_element(module: Module, value: ast.expr) -> ast.ClassDef | None:
    """For `self._table[key]`, where the table starts empty and is never handed to other code."""
    match value:
        case ast.Subscript(ast.Attribute(owner, table)) if _class_of_self(module, owner):
            mentions = module.syntax.attributes(table)
        case _:
            return None
    is_own = any(isinstance(each.ctx, ast.Store) for each in mentions)
    if not (is_own and table.startswith("_")) or module.names.is_taken(table):
        return None
    classes = set()
    for mention in mentions:
        match use := module.syntax.parent(mention):
            case ast.Subscript(container, _, ast.Store()) if container is mention:
                store = module.syntax.parent(use)
                classes.add(isinstance(store, ast.Assign) and _class_made(module, store.value))
            case ast.Assign([_], ast.Dict([])) | ast.Compare(ops=[ast.In() | ast.NotIn()]):
                pass
            case ast.Subscript(container) if last_name(container) == table:
                pass
            case _:
                return None
    return (classes.pop() or None) if len(classes) == 1 else None
