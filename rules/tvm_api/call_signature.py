import ast
from collections.abc import Iterator

from reviewer.api import Example, Finding, Module, Severity, rule

from ._examples import TVM
from ._references import failures


@rule(
    "call-signature",
    on=lambda module: failures(module).calls,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            from tvm import relax

            def convert_relu6(inputs, attrs):
                return relax.op.clip(inputs[0], a_min=0, a_max=6)
            """,
            files=TVM,
        )
    ],
    good=[
        Example(
            """
            from tvm import relax

            def convert_relu6(inputs, attrs):
                return relax.op.clip(inputs[0], min=0, max=6)
            """,
            files=TVM,
        )
    ],
)
def call_signature(call: ast.Call, module: Module) -> Iterator[Finding]:
    """A frontend calls a function or class of TVM's with arguments that it does not take.

    ## Why it matters

    Relay and Relax have many operators with the same name and different parameters. A converter
    that was ported from one to the other loads without complaint, and the first model that
    reaches the call gets a `TypeError`.

    The rule reports an unknown keyword, too many positional arguments, a parameter that is given
    twice, and a required one that is left out. It finds TVM's source as `unknown-api` does, and
    leaves alone the same files that are for another TVM.

    It does not report:

    - methods, decorated functions, inherited constructors and functions made at run time;
    - a missing argument that `*args` or `**kwargs` may supply;
    - code under a `hasattr` or version test, or whose error is caught.
    """
    _, misfit, parameters = failures(module).calls[call]
    yield Finding(
        call,
        f"`{module.code(call.func)}` {misfit}, so a model that gets here raises TypeError. "
        f"Its parameters are `{parameters}`.",
    )
