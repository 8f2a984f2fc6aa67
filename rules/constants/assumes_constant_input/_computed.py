"""How a converter's tests come out when one operand is known only at run time."""

from __future__ import annotations

import ast
import re
from enum import Enum, auto

from reviewer.api import Function, Module, last_name, only_value, operand, reaching

from ..._code import tested_types

# What a computed operand is an instance of. In Relax it is always a Var.
VAR = frozenset({"Var", "DataflowVar", "Expr", "RelayExpr", "RelaxExpr", "ExprWithOp"})
CALL = frozenset({"Call", "Expr", "RelayExpr", "ExprWithOp"})

_STATIC_TYPES = re.compile(
    r"Constant|GenericConst|ShapeExpr|Prim\w+|\w+Imm|NDArray|ndarray|NoneType|Tuple\w*|Var|Call"
    r"|bool|int|float|str|list|tuple"
)
_KEY_FUNCTIONS = frozenset({"get_name", "str"})
_NOT_PREDICATES = frozenset({"len", "bool", "infer_shape", "_infer_shape", "shape_of"})
_MAX_DEPTH = 6


class Verdict(Enum):
    TRUE = auto()
    FALSE = auto()
    UNSURE = auto()  # The test looks at the operand in a way that is not understood.
    UNRELATED = auto()

    @classmethod
    def of(cls, holds: bool) -> Verdict:
        return cls.TRUE if holds else cls.FALSE

    def negated(self) -> Verdict:
        return {Verdict.TRUE: Verdict.FALSE, Verdict.FALSE: Verdict.TRUE}.get(self, self)

    def allows(self, holds: bool) -> bool:
        """Whether the operand is sure to be able to take this side of the test."""
        return self in (Verdict.UNRELATED, Verdict.of(holds))


def key_owner(module: Module, key: ast.expr) -> ast.expr | None:
    """`x`, where `key` is the name under which `params` would hold it."""
    match only_value(module, key) or key:
        case ast.Attribute(ast.Attribute(owner, "vid"), "name_hint"):
            return owner
        case ast.Attribute(owner, "name_hint" | "name"):
            return owner
        case ast.Call(function, [owner]) if last_name(function) in _KEY_FUNCTIONS:
            return owner
    return None


class Computed:
    """Supposes that `subject` is present, has one of `types`, and is not among the parameters."""

    def __init__(self, module: Module, subject: ast.expr, types: frozenset[str]) -> None:
        self._module = module
        self._spelling = ast.unparse(subject)
        self._operand = operand(module, subject)
        self._types = types

    def is_subject(self, expression: ast.AST) -> bool:
        if not isinstance(expression, ast.Name | ast.Subscript | ast.Call):
            return False
        if self.is_spelled(expression):
            return True
        if isinstance(expression, ast.Name) and any(map(self._holds_it, self._loops(expression))):
            return True
        return self.is_operand(expression)

    def is_spelled(self, expression: ast.expr) -> bool:
        return ast.unparse(expression) == self._spelling

    def is_operand(self, expression: ast.expr) -> bool:
        """Unlike `is_subject`, this is false of a variable that has been given another value."""
        other = operand(self._module, expression)
        if other is None or self._operand is None:
            return False
        if None in (other.position, self._operand.position):
            return ast.dump(other.origin) == ast.dump(self._operand.origin)
        return other.position == self._operand.position

    def is_mentioned(self, node: ast.AST) -> bool:
        return any(map(self.is_subject, ast.walk(node)))

    def verdict(self, test: ast.expr, depth: int = _MAX_DEPTH) -> Verdict:
        if not depth:
            return Verdict.UNSURE
        if self.is_subject(test):
            return Verdict.TRUE
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                return self.verdict(inner, depth).negated()
            case ast.BoolOp(operator, values):
                parts = {self.verdict(each, depth) for each in values}
                return _combined(parts, Verdict.of(isinstance(operator, ast.Or)))
            case ast.Compare(left, [comparison], [right]):
                verdict = self._comparison(left, comparison, right)
                is_negated = isinstance(comparison, ast.IsNot | ast.NotIn | ast.NotEq)
                return verdict.negated() if is_negated else verdict
            case ast.Call():
                return self._call(test, depth - 1)
            case ast.Name():
                return self._flag(test, depth - 1)
        return Verdict.UNRELATED

    def _comparison(self, left: ast.expr, comparison: ast.cmpop, right: ast.expr) -> Verdict:
        match left, comparison, right:
            case _, ast.Is() | ast.IsNot(), ast.Constant(None) if self.is_subject(left):
                return Verdict.FALSE
            case ast.Call(ast.Name("type" | "getattr"), [first, *_]), _, _:
                return Verdict.UNSURE if self.is_subject(first) else Verdict.UNRELATED
            case _, ast.In() | ast.NotIn(), _:
                if self.is_subject(key_owner(self._module, left) or left):
                    return Verdict.FALSE if "param" in ast.unparse(right) else Verdict.UNSURE
            case ast.Attribute(tested, "__name__"), _, _ if self.is_mentioned(tested):
                return Verdict.UNSURE
        return Verdict.UNRELATED

    def _call(self, call: ast.Call, depth: int) -> Verdict:
        if tested := tested_types(call):
            return self._is_instance(tested[1]) if self.is_subject(tested[0]) else Verdict.UNRELATED
        match last_name(call.func), call.args:
            case "all" | "any" as name, [ast.ListComp(test) | ast.GeneratorExp(test)]:
                parts = {self.verdict(test, depth), Verdict.UNRELATED}
                return _combined(parts, Verdict.of(name == "any"))
            case name, _ if name in _NOT_PREDICATES:
                return Verdict.UNRELATED
        arguments = [*call.args, *(each.value for each in call.keywords)]
        looks = any(self.is_mentioned(each) or _is_whole_list(each) for each in arguments)
        closures = self._closures(call.func)
        return (
            Verdict.UNSURE if looks or any(map(self.is_mentioned, closures)) else Verdict.UNRELATED
        )

    def _is_instance(self, names: set[str]) -> Verdict:
        if self._types.intersection(names):
            return Verdict.TRUE
        return Verdict.FALSE if all(map(_STATIC_TYPES.fullmatch, names)) else Verdict.UNSURE

    def _flag(self, name: ast.Name, depth: int) -> Verdict:
        """A variable that holds the outcome of a test."""
        bindings = reaching(self._module, name)
        if len(bindings) == 1:
            return (
                self.verdict(bindings[0].value, depth) if bindings[0].value else Verdict.UNRELATED
            )
        enclosing = (self._module.syntax.enclosing(each.node, ast.If) for each in bindings)
        tests = [each.test for each in enclosing if each] + [b.value for b in bindings if b.value]
        is_related = any(
            self.verdict(each, min(depth, 2)) is not Verdict.UNRELATED for each in tests
        )
        return Verdict.UNSURE if is_related else Verdict.UNRELATED

    def _closures(self, callee: ast.expr) -> list[ast.AST]:
        if not isinstance(callee, ast.Name):
            return []
        defined = (each.value or each.node for each in reaching(self._module, callee))
        return [
            each
            for each in defined
            if isinstance(each, Function | ast.Lambda) and self._module.syntax.function(each)
        ]

    def _loops(self, name: ast.Name) -> list[ast.expr]:
        """What `name` runs over, if it is a loop's variable."""
        parent = self._module.syntax.parent
        owners = (parent(each.node) for each in reaching(self._module, name))
        owners = (parent(each) if isinstance(each, ast.Tuple) else each for each in owners)
        return [each.iter for each in owners if isinstance(each, ast.For | ast.comprehension)]

    def _holds_it(self, collection: ast.expr) -> bool:
        items = _items(collection) + _items(only_value(self._module, collection))
        if self._operand is not None and any(map(_is_whole_list, items)):
            return True
        plain = (each for each in items if not (isinstance(each, ast.Name) and self._loops(each)))
        return any(map(self.is_subject, plain))


def _items(collection: ast.expr | None) -> list[ast.expr]:
    """`collection`, or what is listed in it, however it is paired up."""
    match collection:
        case ast.List(parts) | ast.Tuple(parts) | ast.Call(ast.Name("enumerate" | "zip"), parts):
            return [item for part in parts for item in _items(part)]
    return [collection] if collection else []


def _is_whole_list(expression: ast.expr) -> bool:
    match expression:
        case ast.Subscript(whole, ast.Slice()) | ast.Starred(whole):
            return _is_whole_list(whole)
    return last_name(expression) in ("inputs", "operands", "args")


def _combined(parts: set[Verdict], deciding: Verdict) -> Verdict:
    if deciding in parts:
        return deciding
    return parts.pop() if len(parts) == 1 else Verdict.UNSURE
