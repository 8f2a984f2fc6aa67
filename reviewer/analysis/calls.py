"""The function behind an expression: a method, a lambda, a partial or a factory's product."""

from __future__ import annotations

import ast
from typing import NamedTuple

from reviewer.analysis.classes import Class, Member, class_around, class_named, lineage, member
from reviewer.analysis.flow import reaching
from reviewer.analysis.module import Module
from reviewer.analysis.syntax import Function, last_name, unpacks_arguments

_MAX_HOPS = 8
_PLAIN_DECORATORS = frozenset({"staticmethod", "classmethod"})


class Callee(NamedTuple):
    """`bound` counts the leading parameters that are filled already, such as `self`.

    `receiver` is the class that `self` or `cls` stands for in it.
    """

    module: Module
    node: Function | ast.Lambda
    bound: int = 0
    receiver: Class | None = None

    def parameter(self, position: int) -> ast.arg | None:
        free = [*self.node.args.posonlyargs, *self.node.args.args][self.bound :]
        return free[position] if position < len(free) else None

    def parameter_for(self, call: ast.Call, value: ast.AST) -> ast.arg | None:
        """The parameter that receives `value`, one of the arguments of `call`."""
        for position, each in enumerate(call.args):
            if isinstance(each, ast.Starred):
                break
            if each is value:
                return self.parameter(position)
        name = next((each.arg for each in call.keywords if each.value is value), None)
        named = [*self.node.args.args, *self.node.args.kwonlyargs]
        return next((each for each in named if each.arg == name), None)

    def argument_for(self, call: ast.Call, parameter: ast.arg) -> ast.expr | None:
        """The reverse of `parameter_for`."""
        values = [*call.args, *(each.value for each in call.keywords)]
        return next((each for each in values if self.parameter_for(call, each) is parameter), None)

    def default_for(self, call: ast.Call, parameter: ast.arg) -> ast.expr | None:
        """The parameter's default, if `call` names this very function and unpacks nothing."""
        is_direct = isinstance(self.node, ast.Lambda) or last_name(call.func) == self.node.name
        if unpacks_arguments(call) or not is_direct:
            return None
        return defaults(self.node.args).get(parameter.arg)


class Access(NamedTuple):
    """An attribute of a known class, as in `self.pad`, `super().pad` or `Pool.pad`."""

    receiver: Class
    member: Member | None
    is_on_instance: bool


def callee(
    module: Module, expression: ast.AST, receiver: Class | None, hops: int = _MAX_HOPS
) -> Callee | None:
    """What calling `expression` runs, where `self` or `cls` stands for `receiver`.

    It is None unless that is certain, and for a function whose decorator may do some of its work.
    """
    if not hops:
        return None
    match expression:
        case ast.Lambda():
            return Callee(module, expression, 0, receiver)
        case ast.NamedExpr(_, value):
            return callee(module, value, receiver, hops - 1)
        case ast.Attribute() if found := access(module, expression, receiver):
            return method(found)
        case ast.Call(function, [wrapped, *given]) if last_name(function) == "partial":
            inner = callee(module, wrapped, receiver, hops - 1)
            return inner._replace(bound=inner.bound + len(given)) if inner else None
        case ast.Call(function):
            factory = callee(module, function, receiver, hops - 1)
            return _product(factory, hops - 1) if factory else None
        case ast.Name():
            match reaching(module, expression):
                case [only] if isinstance(only.node, Function):
                    return _plain(module, only.node, 0, receiver)
                case [only] if only.value:
                    return callee(module, only.value, receiver, hops - 1)
    symbol = module.project.definition(expression, module)
    if symbol and isinstance(symbol.binding.node, Function):
        return _plain(symbol.module, symbol.binding.node, 0, receiver)
    return None


def access(module: Module, attribute: ast.Attribute, receiver: Class | None) -> Access | None:
    """None unless the class of the object before the dot is known."""
    match attribute.value:
        case ast.Name("self" | "cls" as name) if receiver:
            return Access(receiver, member(receiver, attribute.attr), name == "self")
        case ast.Call(ast.Name("super")) if receiver:
            found = member(receiver, attribute.attr, after=class_around(module, attribute))
            return Access(receiver, found, is_on_instance=True)
        case ast.Name() | ast.Attribute() if named := class_named(module, attribute.value):
            found = member(named, attribute.attr)
            # `Base.pad(self, node)` still runs on the caller's object.
            takes_self = found and not _decorators(found.node)
            is_own = takes_self and receiver and named in lineage(receiver)
            return Access(receiver if receiver and is_own else named, found, is_on_instance=False)
    return None


def method(found: Access) -> Callee | None:
    """The function that a member is, or is another name for."""
    if found.member is None or not found.member.is_certain:
        return None
    module, node = found.member.owner.module, found.member.node
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name):
        bindings = reaching(module, node.value)
        node = bindings[-1].node if bindings and isinstance(bindings[-1].node, Function) else node
    if not isinstance(node, Function):
        return None
    return _plain(module, node, _is_bound(node, found.is_on_instance), found.receiver)


def defaults(spec: ast.arguments) -> dict[str, ast.expr]:
    """The default of each parameter that has one, in order."""
    positional = spec.posonlyargs + spec.args
    optional = [*positional[len(positional) - len(spec.defaults) :], *spec.kwonlyargs]
    pairs = zip(optional, [*spec.defaults, *spec.kw_defaults], strict=True)
    return {each.arg: default for each, default in pairs if default}


def open_positions(function: Function, call: ast.Call) -> list[ast.arg]:
    """The parameters that the positional arguments of `call` fill, so not a bound `self`."""
    # A receiver without a name is `super()` or another call's result.
    receiver = last_name(call.func.value) if isinstance(call.func, ast.Attribute) else ""
    is_bound = _is_bound(function, is_on_instance=receiver in ("self", None))
    return [*function.args.posonlyargs, *function.args.args][is_bound:]


def _is_bound(function: Function, is_on_instance: bool) -> bool:
    decorators = _decorators(function)
    return "classmethod" in decorators or (is_on_instance and "staticmethod" not in decorators)


def _product(factory: Callee, hops: int) -> Callee | None:
    if isinstance(factory.node, ast.Lambda):
        return callee(factory.module, factory.node.body, factory.receiver, hops)
    match factory.module.syntax.nodes_in(factory.node, ast.Return):
        case [ast.Return(ast.expr() as product)]:
            return callee(factory.module, product, factory.receiver, hops)
    return None


def _plain(module: Module, node: Function, bound: int, receiver: Class | None) -> Callee | None:
    return Callee(module, node, bound, receiver) if _decorators(node) <= _PLAIN_DECORATORS else None


def _decorators(node: ast.stmt) -> set[str | None]:
    return set(map(last_name, getattr(node, "decorator_list", ())))
