import ast
from collections.abc import Iterable, Iterator

from reviewer.analysis.conditions import Condition, Place, find_condition, known_classes
from reviewer.analysis.sources import identity, source
from reviewer.analysis.terms import Term
from reviewer.api import (
    Example,
    Finding,
    Fix,
    Framework,
    Module,
    NoFix,
    frontend,
    insert,
    last_name,
    replace,
    rule,
)
from reviewer.converters.kinds import Kind
from reviewer.converters.labels import names_given
from reviewer.converters.signatures import contexts
from reviewer.converters.values import may_hold, only, some, supplied

from ..._code import callee_of
from ._choices import Choice, choices, may_choose, tested_values
from ._zero import loses_zero, unconverted


def _choices(module: Module) -> Iterable[ast.AST]:
    nodes = module.syntax.nodes(ast.If, ast.IfExp, ast.BoolOp) if frontend(module) else []
    return filter(may_choose, nodes)


@rule(
    "zero-is-falsy",
    on=_choices,
    bad=[
        Example(
            """
            import torch
            from tvm import relay

            def convert_limit(inputs, input_types):
                low = inputs[1] if inputs[1] else float("-inf")
                high = inputs[2] or float("inf")
                return relay.clip(inputs[0], low, high)
            """,
            fixed="""
            import torch
            from tvm import relay

            def convert_limit(inputs, input_types):
                low = inputs[1] if inputs[1] is not None else float("-inf")
                high = inputs[2] if inputs[2] is not None else float("inf")
                return relay.clip(inputs[0], low, high)
            """,
        ),
    ],
    good=[
        Example(
            """
            from tvm import relay

            def convert_pool(inputs, input_types):
                stride = inputs[1] or 1
                padding = inputs[2] or 0
                return relay.nn.max_pool1d(inputs[0], strides=stride, padding=padding)
            """
        ),
    ],
)
def zero_is_falsy(node: ast.If | ast.IfExp | ast.BoolOp, module: Module) -> Iterator[Finding]:
    """A truth test stands in for "is None" on a number for which 0 is valid.

    ## Why it matters

    `inputs[1] if inputs[1] else default` takes the default for 0 as well as for None. The model
    imports without an error and computes something else: `clamp(min=0)` loses its lower bound.

    The rule looks at operands and attributes that are tested with `if`, `not` or `or`. The default
    has to show that the value is a number: a literal other than 0, `True`, or a limit such as
    infinity. It is silent where 0 is no valid value, which it judges by names such as `stride`,
    `groups`, `size` and `sampling`, and where the default comes with a warning.

    ## Fix

    The test becomes `is not None`. This is unsafe, as other falsy values, such as an empty list,
    no longer get the default either.
    """
    bare = Term(module, node)
    if not any(may_hold(each, *_numeric_kinds(module)) for each in tested_values(bare)):
        return
    found = (each for term in contexts(bare) for each in choices(term))
    if choice := next(filter(_is_wrong, found), None):
        is_here = choice.tested.frames == choice.result.frames
        place = choice.tested.node if is_here else getattr(node, "test", node)
        default = source(choice.default).code
        yield Finding(
            place,
            f"When `{choice.tested.code}` is {'False' if default == 'True' else '0'}, this test "
            f"takes it for missing and uses `{default}`. Compare it with None.",
            lambda: _compare_with_none(module, node, choice),
        )


def _frameworks(module: Module) -> frozenset[Framework]:
    return converter.frameworks if (converter := frontend(module)) else frozenset()


def _numeric_kinds(module: Module) -> list[Kind]:
    """Outside PyTorch an operand is an expression, which is truthy whatever it holds."""
    return [Kind.ATTRIBUTE, *([Kind.OPERAND] if _frameworks(module) <= {Framework.PYTORCH} else [])]


def _is_wrong(choice: Choice) -> bool:
    tested, kept = choice.tested, unconverted(choice.kept)
    kinds = _numeric_kinds(tested.module)
    given = {(each.kind, each.key) for each in supplied(tested, *kinds)}
    if not given or given != {(each.kind, each.key) for each in supplied(kept, *kinds)}:
        return False
    # The converter itself may write 0 for "missing", as in `attr.get("axis", 0)`.
    if any(each.key is not None and not each.key for each in some(tested, Kind.LITERAL)):
        return False
    if _is_announced(choice.default):
        return False
    is_sequence = (classes := known_classes(tested)) and classes <= {"list", "str", "tuple"}
    if is_sequence or find_condition(tested, _tells_apart, identity(tested)):
        return False
    is_scalar = _frameworks(tested.module) == {Framework.ONNX} or kept != choice.kept
    names = [key for _, key in given if isinstance(key, str)]
    return loses_zero(choice.default, [*names, *_names(choice)], is_scalar=is_scalar)


def _is_announced(default: Term) -> bool:
    """Whether the branch that sets the default also warns of it."""
    syntax = default.module.syntax
    statement = syntax.enclosing(default.node, ast.stmt)
    if statement is None or not isinstance(syntax.parent(statement), ast.If):
        return False
    calls = (each.value for each in syntax.block(statement) if isinstance(each, ast.Expr))
    return any(last_name(callee_of(each)) in ("warn", "warning") for each in calls)


def _tells_apart(condition: Condition, value: object) -> bool:
    """Whether None or 0 has been dealt with already, so that the truth test is meant."""
    match (test := source(condition.test)).node:
        case ast.Compare(left, _, [right]) if identity(test.at(left)) == value:
            is_falsy = [each.key for each in only(test.at(right), Kind.LITERAL)] in ([None], [0])
            return is_falsy and condition.place is not Place.NESTED
    return False


def _names(choice: Choice) -> Iterator[str]:
    """The variables that hold the value, and the keywords that it is passed as."""
    yield from (getattr(each.node, "id", "") for each in (choice.tested, choice.kept))
    yield from names_given(choice.result)


def _compare_with_none(module: Module, node: ast.AST, choice: Choice) -> Fix:
    tested = choice.tested.node
    if node not in module.syntax.ancestors(tested) or isinstance(tested, ast.NamedExpr):
        raise NoFix("The test cannot be rewritten in place.")
    code, parent = module.code(tested), module.syntax.parent(tested)
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
        if any(last_name(each) == "pop" for each in ast.walk(tested)):
            raise NoFix("The value would be popped twice. Give it a name first.")
        text = f"{code} if {code} is not None else {module.code(choice.default.node)}"
        if "#" in module.code(node) or _is_nested(module, node):
            raise NoFix("The expression cannot be rewritten in place.")
        edit = replace(module, node, text)
    elif isinstance(parent, ast.UnaryOp):
        edit = replace(module, parent, f"{code} is None")
    else:
        edit = insert(module, module.source.span(tested).end, " is not None")
    risk = "Other falsy values, such as an empty list, no longer get the default."
    return Fix.unsafe("Compare with None", edit, risk=risk)


def _is_nested(module: Module, node: ast.BoolOp) -> bool:
    """Whether a conditional expression would bind differently here than the `or` does."""
    around = [module.syntax.parent(node), *node.values]
    loose = ast.IfExp | ast.NamedExpr | ast.Lambda | ast.comprehension
    return any(isinstance(each, loose) for each in around)
