from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from difflib import get_close_matches

from reviewer.api import Example, Finding, Module, Severity, per_module, rule

from ._examples import TVM
from ._package import Missing, Package, package_for
from ._portability import allows_for_failure
from ._references import references

# Code that was ported from Relay keeps these, and spelling does not lead to the new names.
_RELAY_NAMES = {
    "cast": "astype",
    "concatenate": "concat",
    "dense": "linear",
    "reverse": "flip",
    "transpose": "permute_dims",
}
_RELAX_NAMESPACES = ("tvm.relax", "tvm.relax.op", "tvm.relax.op.nn", "tvm.relax.op.vision")
_SIMILAR_ENOUGH = 0.85


@rule(
    "unknown-api",
    on=lambda module: references(module).missing,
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
    - a file that is evidently for another TVM than the installed one: one of its imports would
      fail, or it uses a subpackage that is not there, such as `tvm.relay`.
    """
    missing, package = references(module).missing[node], package_for(module)
    is_import = isinstance(node, ast.alias)
    error = ModuleNotFoundError if is_import else AttributeError
    if package is None or allows_for_failure(module, node, error):
        return
    if not is_import and (missing.name in _added_names(module) or _is_annotation(module, node)):
        return
    where = "the installed TVM" if package.is_installed else "this checkout"
    result = "this import fails" if is_import else "a model that gets here raises AttributeError"
    message = f"`{_short(missing.owner)}.{missing.name}` does not exist in {where}, so {result}."
    if nearest := _nearest(package, missing):
        message += f" Did you mean `{_short(nearest)}`?"
    yield Finding(node, message)


@per_module
def _added_names(module: Module) -> set[object]:
    """The names that the file itself adds to TVM."""
    missing = (each for each in references(module).missing if isinstance(each, ast.Attribute))
    names = (name for call in module.names.calls("setattr") for name in call.args[1:2])
    stored = {each.attr for each in missing if isinstance(each.ctx, ast.Store)}
    return {*stored, *(each.value for each in names if isinstance(each, ast.Constant))}


def _is_annotation(module: Module, node: ast.AST) -> bool:
    while isinstance(parent := module.syntax.parent(node), ast.expr | ast.keyword):
        node = parent
    return node in (getattr(parent, "annotation", None), getattr(parent, "returns", None))


def _nearest(package: Package, missing: Missing) -> str | None:
    owner, name, _ = missing
    candidates = []
    if owner in _RELAX_NAMESPACES:
        candidates += [f"{each}.{_RELAY_NAMES.get(name, name)}" for each in _RELAX_NAMESPACES]
    similar = get_close_matches(name, package.names(owner), cutoff=_SIMILAR_ENOUGH)
    if not _differ_only_in_digits(similar[:2]):
        candidates += [f"{owner}.{each}" for each in similar]
    for candidate in candidates:
        if not isinstance(package.resolve(candidate), Missing):
            return candidate
    return None


def _differ_only_in_digits(names: list[str]) -> bool:
    """Nothing tells which of `pool2d` and `pool3d` was meant by `pool`."""
    return len(names) > 1 and len({re.sub(r"\d", "", each) for each in names}) == 1


def _short(dotted: str) -> str:
    return dotted.removeprefix("tvm.") if dotted.startswith(("tvm.relax", "tvm.relay")) else dotted
