"""Whether a call's arguments fit the helper."""

import ast
from collections.abc import Iterator
from functools import partial

from reviewer.analysis import vocabulary
from reviewer.analysis.sources import identity, sources
from reviewer.analysis.terms import Term
from reviewer.analysis.vocabulary import words
from reviewer.api import (
    Finding,
    Fix,
    Module,
    NoFix,
    Span,
    argument,
    insert,
    last_name,
    operator,
    per_module,
    reaching,
    replace,
)

from ..._code import same_code
from ..._parameters import read_parameters
from .._inference import inference_calls
from .._resolver_signature import Signature

_DATA = ast.List | ast.Tuple | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.JoinedStr


def passed(call: ast.Call, signature: Signature, name: str | None) -> ast.expr | None:
    position = signature.positional.index(name) if name in signature.positional else None
    return argument(call, position, name) if name else None


def misplaced_arguments(module: Module, call: ast.Call, signature: Signature) -> Iterator[Finding]:
    roles = (signature.operand, signature.on_success, signature.on_failure, signature.parameters)
    operand, success, failure, parameters = (passed(call, signature, each) for each in roles)
    for name, given in ((signature.on_success, success), (signature.on_failure, failure)):
        if given and _is_parameters(module, given):
            advice = f"Write `{signature.parameters}=`." if signature.parameters else ""
            yield Finding(
                given,
                f"The parameters are passed as `{name}`, so inference does not see them, and the "
                f"helper tries to call them. {advice or 'This helper takes no parameters.'}",
                partial(_pass_by_keyword, module, call, given, signature),
            )
            return  # The arguments after it are out of place for the same reason.

    # An empty `on_success` is skipped, so it does no harm.
    if success and ast.unparse(success) not in ("{}", "[]") and _misfits(module, success, 1):
        yield Finding(
            success,
            f"`{signature.on_success}` must be a function of one argument, the inferred array. "
            "The helper swallows the error from calling this, and reports that inference failed.",
        )
    if failure and (_is_operand(module, failure, operand) or _misfits(module, failure, 0)):
        yield Finding(
            failure,
            f"`{signature.on_failure}` must be a function of no arguments, which the helper calls "
            "when inference fails. Write `lambda: ...`.",
        )
    if parameters and all(map(_function_arguments, _meanings(module, parameters))):
        yield Finding(
            parameters,
            f"This function is passed as `{signature.parameters}`, which is a dict of the model's "
            "weights. Pass the callback by keyword.",
        )


def _is_operand(module: Module, value: ast.expr, operand: ast.expr | None) -> bool:
    if operand is None:
        return False
    is_same = identity(Term(module, value)) == identity(Term(module, operand))
    return is_same or same_code(value, operand)


def _meanings(module: Module, value: ast.expr) -> list[Term]:
    """The sources of `value`, or else itself if one of them is an item of something unknown."""
    found = sources(term := Term(module, value))
    return found if found and not any(each.path for each in found) else [term]


def _function_arguments(term: Term) -> ast.arguments | None:
    """The parameters of a lambda, or of the one plain function that a name stands for."""
    node = term.node
    bindings = reaching(term.module, node) if isinstance(node, ast.Name) else []
    match bindings[0].node if len(bindings) == 1 else node:
        case ast.Lambda(spec) | ast.FunctionDef(args=spec, decorator_list=[]):
            return spec
    return None


def _misfits(module: Module, callback: ast.expr, count: int) -> bool:
    """Whether calling `callback` with `count` arguments is sure to fail."""
    trial = ast.Call(callback, [callback] * count, [])

    def fails(term: Term) -> bool:
        if spec := _function_arguments(term):
            return read_parameters(spec).misfit(trial) is not None
        if isinstance(node := term.node, ast.Call):
            return operator(term.module, node) is not None
        return isinstance(node, _DATA) or (
            isinstance(node, ast.Constant) and node.value is not None
        )

    return all(map(fails, _meanings(module, callback)))


def _is_parameters(module: Module, value: ast.expr) -> bool:
    meanings = _meanings(module, value)
    if any(
        _function_arguments(each) or each.module.names.qualified(each.node) for each in meanings
    ):
        return False
    return _is_named_parameters(value) or all(_gives_parameters(module, e) for e in meanings)


def _gives_parameters(module: Module, source: Term) -> bool:
    """By its name, or because the file passes the same thing as parameters elsewhere."""
    if isinstance(source.node, ast.Dict | ast.DictComp | ast.Constant):
        return not isinstance(source.node, ast.Constant) and source.code != "{}"
    return _is_named_parameters(source.node) or _key(source) in _known_parameters(module)


def _is_named_parameters(node: ast.AST) -> bool:
    name = node.arg if isinstance(node, ast.arg) else last_name(getattr(node, "func", node))
    return vocabulary.MODEL_PARAMETERS.fits("".join(words(name)))


@per_module
def _known_parameters(module: Module) -> set[ast.AST | str]:
    helper_calls = module.names.calls(module.project.settings.resolver.helper)
    given = [argument(call, 1, "params") for call in inference_calls(module)]
    given += [argument(call, None, "parameters") for call in helper_calls]
    return {_key(source) for each in given if each for source in _meanings(module, each)}


def _key(source: Term) -> ast.AST | str:
    """Equal for the same code in any function, except that each parameter stands for itself."""
    return source.node if isinstance(source.node, ast.arg) else source.code


def _pass_by_keyword(module: Module, call: ast.Call, given: ast.expr, signature: Signature) -> Fix:
    keyword = signature.parameters
    if keyword is None or passed(call, signature, keyword):
        raise NoFix("The helper takes no parameters, or is given them already.")
    start = module.source.span(given).start
    if isinstance(parent := module.syntax.parent(given), ast.keyword):
        edit = replace(module, parent, keyword + module.code(parent).removeprefix(parent.arg or ""))
    elif given is not call.args[-1]:
        raise NoFix("Other positional arguments follow it.")
    elif "(" in module.source.read(Span(module.source.span(call.func).end, start)).split(",")[-1]:
        raise NoFix("The argument is in brackets of its own.")
    else:
        edit = insert(module, start, f"{keyword}=")
    risk = "Inference starts to succeed, so the code for a static value runs where it did not."
    return Fix.unsafe(f"Pass it as `{keyword}`", edit, risk=risk)
