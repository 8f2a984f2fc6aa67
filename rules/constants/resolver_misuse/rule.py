import ast
from collections.abc import Iterator
from contextlib import suppress

from reviewer.analysis.terms import Term
from reviewer.api import Example, Finding, Module, NoFix, Severity, Symbol, rule, unpacks_arguments

from ..._parameters import read_parameters
from .._resolver_signature import Signature, read_signature
from ._arguments import misplaced_arguments
from ._pair import is_used_as_value

_IN_TVM = "tvm.relay.frontend.common.try_infer_value"
_TVM_SIGNATURE = Signature(positional=("val", "on_success", "on_failure", "parameters"), mod=None)


def _helper_calls(module: Module) -> list[ast.Call]:
    helper = module.project.settings.resolver.helper
    return module.names.calls(helper) if helper in module.source.text else []


@rule(
    "resolver-misuse",
    on=_helper_calls,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            from tvm.relay.frontend.common import try_infer_value

            def static_repeats(graph, node):
                repeats, is_static = try_infer_value(node, graph.get_params())
                return repeats.tolist() if is_static else repeats
            """,
            fixed="""
            from tvm.relay.frontend.common import try_infer_value

            def static_repeats(graph, node):
                repeats, is_static = try_infer_value(node, parameters=graph.get_params())
                return repeats.tolist() if is_static else repeats
            """,
        ),
        Example(
            """
            from tvm import relay
            from tvm.relay.frontend.common import try_infer_value

            def convert_tile(inputs, input_types):
                repeats = try_infer_value(inputs[1], lambda ret: ret.tolist())
                return relay.tile(inputs[0], repeats)
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm.relay.frontend.common import try_infer_value

            def static_size(node, params):
                size, _ = try_infer_value(node, int, lambda: 0, params)
                return size
            """
        ),
    ],
)
def resolver_misuse(call: ast.Call, module: Module) -> Iterator[Finding]:
    """A call to `try_infer_value` has arguments that do not fit, or takes its pair for the value.

    ## Why it matters

    `infer_value` takes the parameters second, but `try_infer_value` takes `on_success` there. Given
    a dict in that place, the helper infers without the parameters, tries to call the dict, swallows
    the error and answers that the value is not static. The model gets dynamic shapes, or fails to
    import, with no sign of the cause.

    The rule reads the helper's own definition, so yours may order and name its parameters as it
    likes. It is silent about a helper that works in another way, and assumes TVM's signature when
    the helper is imported from a TVM that is out of reach. It reports:

    - the parameters, or other data, where a callback belongs, and the reverse;
    - a callback that takes the wrong number of arguments;
    - an unknown, repeated or missing argument, unless the signature is only assumed, as it differs
      between versions of TVM;
    - the `(value, succeeded)` pair given to an operator, tested for truth, or used as a number or
      an array.

    ## Fix

    Misplaced parameters are passed by keyword. This is unsafe because inference starts to succeed,
    which runs code that may never have run before. The other findings have no fix.
    """
    symbol = module.project.definition(call.func, module)
    signature = _signature(symbol) if symbol else None
    if symbol is None and module.names.qualified(call.func) == _IN_TVM:
        signature = _TVM_SIGNATURE
    if signature is None:
        return
    helper = module.project.settings.resolver.helper

    if not unpacks_arguments(call):
        function = symbol.binding.node if symbol else None
        takes = read_parameters(function.args) if isinstance(function, ast.FunctionDef) else None
        if misfit := takes and takes.misfit(call):
            yield Finding(
                call,
                f"`{helper}` {misfit}, so this call raises TypeError. "
                f"Its parameters are `{takes}`.",
            )
        else:
            yield from misplaced_arguments(module, call, signature)
    if is_used_as_value(Term(module, call)):
        match module.syntax.parent(call):
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                subject = f"`{name}`"
            case _:
                subject = "this"
        yield Finding(
            call,
            f"`{helper}` returns `(value, succeeded)`, but {subject} is used as a single value. "
            f"Unpack it: `value, succeeded = {helper}(...)`.",
        )


def _signature(helper: Symbol) -> Signature | None:
    """None unless the helper works the usual way."""
    if isinstance(function := helper.binding.node, ast.FunctionDef):
        with suppress(NoFix):
            return read_signature(helper.module, function)[0]
    return None
