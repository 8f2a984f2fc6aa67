import ast
from collections.abc import Iterator
from typing import cast

from reviewer.analysis.helpers import calls_of
from reviewer.analysis.syntax import walk_statements
from reviewer.api import (
    Example,
    Finding,
    Fix,
    Function,
    Module,
    always_raises,
    caught_names,
    handlers,
    operator,
    per_module,
    rule,
)

from .._inference import inference_calls

# A handler that catches only these guards other code, and not the inference.
_UNRELATED_ERRORS = frozenset(
    {"AttributeError", "ImportError", "IndexError", "KeyError", "KeyboardInterrupt", "LookupError"}
)
_STRAIGHT = ast.Assign | ast.AnnAssign | ast.Expr | ast.Return
_PACKAGE = {
    "frontend/__init__.py": "",
    "frontend/common.py": "def infer_value(input_val, params, mod=None): ...\n",
}


@per_module
def _guarded_inference(module: Module) -> dict[ast.AST, ast.Call]:
    """Each `try` that turns a failed inference into a fallback, with its first call that infers."""
    blocks: dict[ast.AST, ast.Call] = {}
    calls, followed = list(inference_calls(module)), set()
    for call in calls:  # The list grows by the calls to wrappers.
        function = module.syntax.function(call)
        if function and function.name == module.project.settings.resolver.helper:
            continue
        holder = module.syntax.enclosing(call, ast.Lambda) or function
        if handler := next(filter(_falls_back, handlers(module, call)), None):
            blocks.setdefault(module.syntax.statement(handler), call)
        elif holder and holder not in followed:
            followed.add(holder)
            if _only_wraps(module, holder, call):
                calls += (cast(ast.Call, each.site) for each in calls_of(module, holder))
    return blocks


def _falls_back(handler: ast.ExceptHandler) -> bool:
    return not caught_names(handler) <= _UNRELATED_ERRORS and not always_raises(handler.body)


def _only_wraps(module: Module, function: Function | ast.Lambda, call: ast.Call) -> bool:
    """Whether it has no branch, and builds no operator but those that `call` evaluates.

    A `try` around any other function may be there for something else than the inference.
    """
    body = () if isinstance(function, ast.Lambda) else function.body
    if not all(isinstance(each, _STRAIGHT) for each in walk_statements(*body)):
        return False
    parts = set(ast.walk(function)).difference(ast.walk(call))
    return not any(isinstance(each, ast.Call) and operator(module, each) for each in parts)


@rule(
    "infer-value-try",
    on=_guarded_inference,
    bad=[
        Example(
            """
            from .common import infer_value


            def convert_tile(inputs, params):
                try:
                    repeats = infer_value(inputs[1], params).numpy().tolist()
                except Exception:
                    repeats = inputs[1]
                return inputs[0], repeats
            """,
            fixed="""
            from .common import try_infer_value


            def convert_tile(inputs, params):
                repeats, _ = try_infer_value(inputs[1], lambda ret: ret.tolist(), parameters=params)
                return inputs[0], repeats
            """,
            path="frontend/converter.py",
            files=_PACKAGE,
        ),
        Example(
            """
            from .common import infer_value as _infer_value


            def fold(name, value, params):
                try:
                    params[name] = _infer_value(value, params)
                except Exception:
                    pass
            """,
            path="frontend/converter.py",
            files=_PACKAGE,
        ),
    ],
    good=[
        Example(
            """
            from .common import infer_value


            def static_axis(axis, params):
                try:
                    return int(infer_value(axis, params).numpy())
                except Exception as error:
                    raise ValueError("the axis must be static") from error
            """
        ),
        Example(
            """
            from .common import infer_value


            def constant(value, params):
                try:
                    return params[value.name_hint]
                except Exception:
                    return infer_value(value, params)
            """
        ),
    ],
)
def infer_value_try(block: ast.Try, module: Module) -> Iterator[Finding]:
    """A `try` that uses the failure of `infer_value` as control flow.

    ## Why it matters

    Trying to evaluate an operand at import time is right: it keeps shapes static. But each
    copy of the `try` is another blanket handler, which also swallows the mistakes of whatever
    is later added to its body. `try_infer_value` keeps that decision in one place.

    The inference may be in a function of the file that only computes a value from it. The
    helper itself is not reported; nor is a handler that re-raises, one that catches only lookup
    errors, or inference that is only inside a handler.

    ## Fix

    The block becomes a call to `try_infer_value`, imported in the file's own style. A helper
    that is missing, or lacks `parameters` or `mod`, is added or extended in the module that
    defines `infer_value`. If that module is not yours, the helper goes in `infer_utils.py` at
    the top of your package.

    The fix is safe when the result is the same whether inference succeeds, inference raises,
    or the code that works on its value raises. A store that may raise, such as `dims[i] = ...`,
    moves into the callback, where it is still protected. The fix is unsafe when:

    - the handler is not for `Exception`, or calls a function that uses the exception;
    - an argument may itself raise, and so pick the fallback: `inputs[2]`, a variable that may be
      unbound, or an attribute that its constructor does not always set;
    - a statement that may raise, such as an unpacking, cannot stay under the helper's protection;
    - the parameters may be None, which the helper turns into `{}`;
    - `infer_value` or the helper may be unbound or replaced at run time;
    - an existing helper does more than the block did, such as logging;
    - inference runs in a comprehension;
    - a pragma such as `# type: ignore` cannot stay on its line.

    It assumes that parameters are a dict unless the file shows otherwise, that a function about
    to be called exists, that repeating a lookup or a graph operator gives the same, and that
    other files leave a class's constructor and private attributes alone.

    There is no fix for `infer_value_simulated` or a wrapper, for a block that keeps the NDArray,
    uses the exception or infers twice, or where an existing helper takes or returns something else.
    A test that patches `infer_value` in this file must patch it in the helper's file afterwards.
    """
    names = module.project.settings.resolver

    def fix() -> Fix:
        from ._fix import rewrite_block

        return rewrite_block(module, block, call)

    call = _guarded_inference(module)[block]
    yield Finding(
        block,
        f"This `try` uses a failing `{names.infer}` as control flow, and hides any other error in "
        f"its body. Call the shared `{names.helper}`, which says whether the value is static.",
        fix,
        identity=call,
    )
