"""Where a model's node enters the code, and what each parameter of a converter is given."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.analysis import vocabulary
from reviewer.analysis.helpers import MAX_FRAMES, callers, calls_of, is_library
from reviewer.analysis.module import Module, per_module, per_node
from reviewer.analysis.syntax import Function, last_name
from reviewer.analysis.terms import Term
from reviewer.converters.convert_map import converter_function, entries
from reviewer.converters.frontends import IR, ONNX_VERSION, Framework, frontend, is_converter
from reviewer.converters.kinds import Kind

_BY_NAME = {
    Kind.OPERANDS: vocabulary.OPERANDS,
    Kind.ATTRIBUTES: vocabulary.ATTRIBUTES,
    Kind.WEIGHTS: vocabulary.WEIGHTS,
    Kind.DTYPES: vocabulary.OPERAND_DTYPES,
    Kind.NODE: vocabulary.GRAPH_NODE,
}
_USUAL = (Kind.OPERANDS, Kind.ATTRIBUTES, Kind.WEIGHTS)
# What each importer passes, after `self` or `cls`. None is for a file that shows no framework.
_SIGNATURES: dict[tuple[Framework | None, IR], tuple[Kind | None, ...]] = {
    (None, IR.RELAY): _USUAL,
    (None, IR.RELAX): (None, *_USUAL),
    (Framework.MXNET, IR.RELAY): _USUAL[:2],
    (Framework.ONEFLOW, IR.RELAY): _USUAL,
    (Framework.ONNX, IR.RELAY): _USUAL,
    (Framework.ONNX, IR.RELAX): (None, *_USUAL),
    (Framework.PYTORCH, IR.RELAY): (Kind.OPERANDS, Kind.DTYPES),
    (Framework.PYTORCH, IR.RELAX): (Kind.NODE,),
    (Framework.TENSORFLOW, IR.RELAY): (*_USUAL, None),
}


def contexts(term: Term, also_in: Module | None = None) -> Iterator[Term]:
    """`term` as each converter reaches it. That is `term` alone, unless it is in a helper."""
    pending = [term]
    for each in pending:  # The list grows as callers are found.
        module, node, *_ = each.outermost
        above = callers(each, also_in or term.module)
        function = module.syntax.enclosing(node, ast.FunctionDef, ast.Lambda) if above else None
        if function is None or is_dispatched_to(module, function):
            yield each
        elif len(each.frames) < MAX_FRAMES:  # A longer way may have guards that are out of sight.
            pending += above


def is_dispatched_to(module: Module, function: ast.AST) -> bool:
    """Whether the importer calls the function for a node, whoever else may call it too."""
    is_declared = isinstance(function, Function) and (
        ONNX_VERSION.fullmatch(function.name) or any(map(_is_fx_node, function.args.args))
    )
    return bool(is_declared) or function in _mapped(module)


@per_node
def parameter_kind(module: Module, parameter: ast.arg) -> Kind | None:
    """By its annotation, its name, or its place in a converter's signature."""
    if _is_fx_node(parameter):
        return Kind.NODE
    for kind, names in _BY_NAME.items():
        if parameter.arg in names and not (kind is Kind.NODE and parameter.annotation):
            return kind
    function = module.syntax.enclosing(parameter, ast.FunctionDef, ast.Lambda)
    if not isinstance(function, ast.FunctionDef | ast.Lambda):
        return None
    given = [each for each in function.args.args if each.arg not in ("self", "cls")]
    is_version = ONNX_VERSION.fullmatch(getattr(function, "name", ""))
    known = [_USUAL, (None, *_USUAL)] if is_version else _signatures(module)
    fitting = {each for each in known if len(each) == len(given)}
    if len(fitting) == 1 and parameter in given and _converts(module, function):
        return fitting.pop()[given.index(parameter)]
    return None


def _is_fx_node(parameter: ast.arg) -> bool:
    annotation = parameter.annotation
    written = annotation.value if isinstance(annotation, ast.Constant) else None
    return str(written or (annotation and last_name(annotation))).rpartition(".")[2] == "Node"


@per_module
def _signatures(module: Module) -> list[tuple[Kind | None, ...]]:
    converter = frontend(module)
    frameworks, irs = converter or ((), ())
    keys = ((framework, ir) for framework in frameworks or [None] for ir in irs)
    return [_SIGNATURES[key] for key in keys if key in _SIGNATURES]


def _converts(module: Module, function: ast.FunctionDef | ast.Lambda) -> bool:
    is_named_so = isinstance(function, Function) and is_converter(function)
    return (is_named_so and not calls_of(module, function)) or is_dispatched_to(module, function)


@per_module
def _mapped(module: Module) -> set[ast.AST]:
    own = (each for each in entries(module) if not _names_library(module, each.value))
    functions = (converter_function(module, each) for each in own)
    return {each.node for each in functions if each}


def _names_library(module: Module, value: ast.AST) -> bool:
    """Following an entry such as `relay.nn.relu` would parse TVM's files, and find no converter."""
    return is_library(module.names.qualified(getattr(value, "func", value)) or "")
