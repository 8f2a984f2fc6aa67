"""What the arguments of a print may do besides give a value: have an effect, or raise."""

import ast
import sys

from reviewer.analysis.references import definitions, stored_attributes
from reviewer.api import Function, Module, is_bound, last_name, per_module, per_node

from .._code import call_of, package_of
from ._origins import imported_class_of, is_plain_data

# `list`, `sum`, `max` and their like are missing because they use up an iterator.
_READERS = {
    f"builtins.{name}"
    for name in ("dir", "format", "hasattr", "id", "isinstance", "len", "repr", "str", "type")
}
_VIEWS = {"items", "keys", "values"}
_ACTIVE = ast.Await | ast.NamedExpr | ast.Starred | ast.Yield | ast.YieldFrom | ast.comprehension
_DISPLAY = ast.Constant | ast.Dict | ast.List | ast.Set | ast.Tuple
_PLAIN = ast.Name | ast.Constant | ast.JoinedStr | ast.Tuple | ast.List
_NEVER_FAIL = {"dir", "id", "repr", "str", "type"}
_SHOWING = {"__str__", "__repr__", "__format__"}
_NOT_OPERATORS = {"__init__", "__call__", "__enter__", "__exit__"}


def argument_risk(call: ast.Call, module: Module) -> str | None:
    """Why the arguments of `call` may matter, wherever it is called from."""
    parts = _parts(call)
    if any(_acts(each, module) for each in parts):
        return "Its arguments run code that may have effects."
    for part in parts:
        if _fails_on_ordinary_values(part, module):
            return (
                f"`{ast.unparse(part)}` may raise or have an effect, and a caller may rely on that."
            )
        if name := min(_methods_run_by(part, module) & _active_methods(module), default=None):
            return f"Its arguments may run this file's `{name}`, which may have effects."
        if name := _possible_property(part, module):
            return f"`{name}` may be a property that has effects."
        if isinstance(part, ast.Name) and (name := imported_class_of(part, module)):
            return f"Its arguments may run a special method of `{name}`, which may have effects."
    return None


def may_raise(call: ast.Call, module: Module) -> bool:
    """Whether the arguments can raise, or the call needs a library that may not be installed."""
    package = package_of(module, call.func)
    return package not in sys.stdlib_module_names or any(_may_fail(e, module) for e in _parts(call))


def _parts(call: ast.Call) -> list[ast.AST]:
    return [node for each in (*call.args, *call.keywords) for node in ast.walk(each)]


def _acts(node: ast.AST, module: Module) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Constant(str()), "format")):
            return False
        case ast.Call(ast.Attribute(_, method), [], []) if method in _VIEWS:
            return False
        case ast.keyword(None):
            return True
        case ast.Call(callee):
            return module.names.qualified(callee) not in _READERS
        case ast.Compare(_, operators, [*_, container]) if _has_membership_test(operators):
            return not isinstance(container, _DISPLAY)  # `in` uses up an iterator.
    return isinstance(node, _ACTIVE)


def _has_membership_test(operators: list[ast.cmpop]) -> bool:
    return any(isinstance(each, ast.In | ast.NotIn) for each in operators)


def _possible_property(node: ast.AST, module: Module) -> str | None:
    """The attribute that `node` reads, if its owner may be of a class that is out of sight."""
    match node:
        case ast.Attribute(ast.Name("cls")):  # A class gives a property without running it.
            return None
        case ast.Attribute(ast.Name("self"), name) if name in stored_attributes(module):
            return None
        case ast.Attribute(owner, name) if not call_of(module, node):  # `_acts` judges methods.
            return None if is_plain_data(owner, module) else name
        case ast.Call(ast.Name("hasattr"), [owner, wanted]) if not is_plain_data(owner, module):
            return ast.unparse(wanted).strip("'")
    return None


def _fails_on_ordinary_values(node: ast.AST, module: Module) -> bool:
    match node:
        case ast.Name(name):
            return not is_bound(module, name, node)
        case ast.Subscript():
            return _has_dictionary_with_defaults(module) or not _is_plain_index(node, module)
        case ast.BinOp(ast.Constant(str()), ast.Mod()):
            return False
        case ast.BinOp(_, ast.Div() | ast.FloorDiv() | ast.Mod(), divisor):
            return not (isinstance(divisor, ast.Constant) and divisor.value)
    return False


@per_module
def _has_dictionary_with_defaults(module: Module) -> bool:
    """A lookup in such a dictionary adds the key."""
    return "defaultdict" in module.source.text or bool(definitions(module, "__missing__"))


def _is_plain_index(item: ast.Subscript, module: Module) -> bool:
    """Whether it is a slice, `[0]`, `[-1]`, or a position that the same block reads anyway."""
    match item.slice:
        case ast.Slice() | ast.Constant(0) | ast.UnaryOp(ast.USub(), ast.Constant(1)):
            return True
        case ast.Constant(int()):
            block = module.syntax.block(module.syntax.statement(item))
            return ast.unparse(item) in _items_read(module, block[0])
    return False


@per_node
def _items_read(module: Module, first: ast.stmt) -> set[str]:
    """The subscripts in the assignments and returns of the block that starts with `first`."""
    simple = (e for e in module.syntax.block(first) if isinstance(e, ast.Assign | ast.Return))
    nodes = (node for each in simple for node in ast.walk(each))
    return {ast.unparse(each) for each in nodes if isinstance(each, ast.Subscript)}


def _methods_run_by(node: ast.AST, module: Module) -> set[str]:
    """The names of the properties and special methods that Python may call for `node`."""
    match node:
        case ast.Attribute(_, name) | ast.Call(ast.Name("hasattr"), [_, ast.Constant(str(name))]):
            return {name, "__getattr__", "__getattribute__"}
        case ast.Name():
            return _SHOWING
        case ast.expr() if not isinstance(node, _PLAIN | ast.FormattedValue):
            return {each for each in _active_methods(module) if each.startswith("__")}
    return set()


@per_module
def _active_methods(module: Module) -> set[str]:
    """The names of the file's implicitly called methods that do more than return what they read."""
    methods: list[Function] = module.syntax.nodes(*Function.__args__)
    return {each.name for each in methods if _is_implicit(each) and not _only_reads(each, module)}


def _is_implicit(method: Function) -> bool:
    """Whether it is a special method, one of a mapping, or one that may be a property."""
    is_special = method.name.startswith("__") and method.name not in _NOT_OPERATORS
    return is_special or method.name in _VIEWS or bool(_decorators(method))


def _only_reads(method: Function, module: Module) -> bool:
    match method.body:
        case [ast.Return() as result] | [ast.Expr(ast.Constant()), ast.Return() as result]:
            may_cache = bool(_decorators(method) - {"property"})
            return not may_cache and not any(
                _acts(each, module) or isinstance(each, ast.Subscript | ast.BinOp)
                for each in ast.walk(result)
            )
    return False


def _decorators(method: Function) -> set[str | None]:
    return set(map(last_name, method.decorator_list)) - {"classmethod", "staticmethod"}


def _may_fail(node: ast.AST, module: Module) -> bool:
    match node:
        case ast.FormattedValue(format_spec=None) | ast.Compare(_, [ast.Is() | ast.IsNot()]):
            return False
        case ast.Call(ast.Name(name)):
            return name not in _NEVER_FAIL
        case ast.Name():  # Its import may go with the print.
            package = package_of(module, node)
            return bool(package) and package not in sys.stdlib_module_names
    return isinstance(node, ast.expr) and not isinstance(node, _PLAIN)
