"""Whether code can be moved out of its `try` without changing what happens on an error."""

import ast

from reviewer.api import Module, guards, is_bound

from ..._code import builtin_class, call_of, names_in, same_code
from ._effects import certain_order, evaluated_before, is_lookup, is_repeatable
from ._fields import has_field, takes_field
from ._objects import is_dict, is_integer, is_list
from ._variables import is_set_elsewhere

_PURE_BUILTINS = {f"builtins.{name}" for name in ("isinstance", "len", "type", "int", "str")}
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_RUNS_OTHER_CODE = (ast.AugAssign, ast.Await, ast.Yield, ast.YieldFrom, ast.With, ast.AsyncWith)


def cannot_raise(module: Module, expression: ast.expr) -> bool:
    """Whether `expression` can neither raise nor have an effect."""
    match expression:
        case ast.Name(name):
            return is_bound(module, name, expression)
        case ast.Attribute():
            return has_field(module, expression)
        case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant(int() | float())) | ast.Dict([]):
            return True
        case ast.Tuple(items) | ast.List(items):
            return all(cannot_raise(module, item) for item in items)
        case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]):
            return cannot_raise(module, left) and cannot_raise(module, right)
        case ast.Call(function, [subject, kind], []):
            is_test = module.names.qualified(function) == "builtins.isinstance"
            return is_test and cannot_raise(module, subject) and bool(builtin_class(module, kind))
    return False


def is_harmless(module: Module, statement: ast.stmt) -> bool:
    """Whether `statement` cannot raise, and so needs no handler."""
    match statement:
        case ast.Pass() | ast.Break() | ast.Continue() | ast.Return(None):
            return True
        case ast.Return(ast.expr() as value):
            return cannot_raise(module, value)
        case ast.Assign([target], value):
            return cannot_raise(module, value) and takes_anything(module, target)
        case ast.Expr(ast.Call(ast.Attribute(owner, "append"), [value], [])):
            return cannot_raise(module, value) and is_list(module, owner)
        case ast.If(test, body, orelse):
            is_plain_test = isinstance(test, ast.Compare | ast.Call) and cannot_raise(module, test)
            return is_plain_test and all(is_harmless(module, each) for each in [*body, *orelse])
    return False


def takes_anything(module: Module, target: ast.expr) -> bool:
    """Whether assigning to `target` cannot raise."""
    match target:
        case ast.Attribute():
            return takes_field(module, target)
        case ast.Subscript(container, ast.Constant()):
            return is_dict(module, container)
    return isinstance(target, ast.Name)


def takes_all_or_nothing(module: Module, target: ast.expr) -> bool:
    """Whether assigning to `target` raises for every value or for none."""
    if not (isinstance(target, ast.Subscript) and is_lookup(target.slice)):
        return False
    return is_dict(module, target.value) or (
        is_list(module, target.value) and is_integer(module, target.slice)
    )


def starts_with(module: Module, code: ast.AST, expression: ast.expr) -> bool:
    """Whether nothing that `code` evaluates before `expression` can raise or see an effect."""
    return all(_is_inert(module, each) for each in evaluated_before(expression, code))


def raises_anyway(module: Module, expression: ast.expr, block: ast.Try) -> bool:
    """Whether an error in `expression` would reach the caller with or without the handler.

    It would if the handler starts by evaluating the same, or the code above has just done so.
    """
    first = block.handlers[0].body[0]
    repeated = _evaluation_in(first, expression)
    if repeated and is_repeatable(module, expression) and starts_with(module, first, repeated):
        return True
    if not is_lookup(expression):
        return False
    statements = module.syntax.block(block)
    # `python -O` skips an assert.
    tests = (each.test for each in guards(module, block) if not isinstance(each.owner, ast.Assert))
    return any(
        _evaluation_in(witness, expression) and not _is_disturbed(module, expression, witness)
        for witness in [*tests, *statements[: statements.index(block)]]
    )


def _is_inert(module: Module, expression: ast.expr) -> bool:
    """A function that is about to be called is taken to exist."""
    parent = module.syntax.parent(expression)
    if isinstance(expression, ast.Name):
        if is_set_elsewhere(module, expression.id, expression):
            return False
        if module.names.bindings(expression.id, expression):
            return cannot_raise(module, expression)
    elif not isinstance(expression, ast.Attribute):
        return cannot_raise(module, expression)
    if isinstance(parent, ast.Attribute) and isinstance(expression, ast.Name):
        return _is_inert(module, parent)
    if call_of(module, expression) or module.names.qualified(expression):
        return True
    return cannot_raise(module, expression)


def _evaluation_in(code: ast.AST, expression: ast.expr) -> ast.expr | None:
    parts = (each for each in certain_order(code) if isinstance(each, type(expression)))
    return next((each for each in parts if same_code(each, expression)), None)


def _is_disturbed(module: Module, expression: ast.expr, witness: ast.AST) -> bool:
    """Whether anything from `witness` on may rebind or change what `expression` reads."""
    around_witness = set(module.syntax.ancestors(witness))
    pending = set(module.syntax.ancestors(expression))
    if any(isinstance(each, _LOOPS) for each in pending - around_witness):
        return True
    start, end = module.source.span(witness).start, module.source.span(expression).start
    for read in names_in(expression):
        binders = (each.node for each in module.names.bindings(read.id, read))
        if any(start <= module.source.span(each).start < end for each in binders):
            return True
    # The calls that take the expression as an argument have not been made yet.
    return any(
        _may_change_objects(module, node) and start <= module.source.span(node).start < end
        for node in ast.walk(module.names.scope(expression))
        if not (isinstance(node, ast.Call) and node in pending)
    )


def _may_change_objects(module: Module, node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        is_pure = module.names.qualified(node.func) in _PURE_BUILTINS
        return not (is_pure or is_repeatable(module, node))
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    return isinstance(node, _RUNS_OTHER_CODE)
