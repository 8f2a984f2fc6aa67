import ast
from collections.abc import Iterator

from reviewer.api import Example, Finding, Module, Severity, rule

from ._examples import TVM
from ._package import package_for
from ._references import failures
from ._suggestions import meant_by


@rule(
    "unknown-api",
    on=lambda module: failures(module).missing,
    severity=Severity.ERROR,
    bad=[
        Example(
            """
            from tvm import relax

            def convert_leaky_relu(inputs, attrs):
                return relax.op.leaky_relu(relax.op.clip(inputs[0], -6, 6), attrs["alpha"])
            """,
            files=TVM,
        )
    ],
    good=[
        Example(
            """
            from tvm import relax

            def convert_leaky_relu(inputs, attrs):
                if hasattr(relax.op, "leaky_relu"):
                    return relax.op.leaky_relu(inputs[0], attrs["alpha"])
                return relax.op.leakyrelu(inputs[0], attrs["alpha"])
            """,
            files=TVM,
        )
    ],
)
def unknown_api(node: ast.Attribute | ast.alias, module: Module) -> Iterator[Finding]:
    """A frontend uses a name that TVM does not define.

    ## Why it matters

    Python looks a name up only when its line runs. A converter that no test reaches can call an
    operator that was renamed, or that only Relay had, and the first model that needs it gets an
    `AttributeError`.

    The rule reads the `tvm` package of the checkout, following star imports and `__all__`.
    Without one it reads the TVM that is installed beside the reviewer. It imports neither.

    It does not report:

    - names in a module that makes them at run time, as with `__getattr__` or `init_ffi_api`;
    - private names, attributes of classes, and annotations;
    - code under a `hasattr` or version test, or whose error is caught;
    - a file that is evidently for another TVM than the installed one.

    A file is for another TVM if, against the installed one:

    - an import fails, or a subpackage such as `tvm.relay` is not there;
    - a name is missing that is neither an operator nor close to one that exists;
    - or three different operators are missing with none close to them, counting also each
      function whose arguments do not fit.
    """
    missing, package = failures(module).missing[node], package_for(module)
    is_import = isinstance(node, ast.alias)
    if package is None or (not is_import and _is_annotation(module, node)):
        return
    where = "the installed TVM" if package.is_installed else "this checkout"
    result = "this import fails" if is_import else "a model that gets here raises AttributeError"
    message = f"`{_short(missing.owner)}.{missing.name}` does not exist in {where}, so {result}."
    if nearest := meant_by(package, missing):
        message += f" Did you mean `{_short(nearest)}`?"
    yield Finding(node, message)


def _is_annotation(module: Module, node: ast.AST) -> bool:
    while isinstance(parent := module.syntax.parent(node), ast.expr | ast.keyword):
        node = parent
    return node in (getattr(parent, "annotation", None), getattr(parent, "returns", None))


def _short(dotted: str) -> str:
    return dotted.removeprefix("tvm.") if dotted.startswith(("tvm.relax", "tvm.relay")) else dotted
