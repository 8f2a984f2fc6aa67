"""Finds the shared helper, and writes or extends it where it falls short."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from reviewer.analysis.names import split_dotted
from reviewer.analysis.references import imports_package
from reviewer.api import (
    Edit,
    Module,
    NoFix,
    Position,
    Span,
    insert,
    last_line,
    last_name,
    replace,
)

from .._inference import Inferrer, to_numpy
from .._origin import is_settled, is_settled_name, star_imports_of
from .._resolver_signature import Signature, read_signature
from ._block import Block, is_empty
from ._contract import helper_risk
from ._reference import always_runs
from ._variables import taken_in

_SHARED_MODULE = "infer_utils.py"
_TEMPLATE = '''\
def {helper}(val, on_success=None, on_failure=None, parameters=None{mod_parameter}):
    """Evaluate val at import time if it is static, and say whether it was.

    Returns (on_success(array), True), or (on_failure(), False) if the evaluation
    or on_success raises. The callbacks default to the array itself and to val.
    """
    try:
        params = {{}} if parameters is None else parameters
        ret = {infer}(val, params{mod_argument}).{to_numpy}()
        return (on_success(ret) if on_success else ret), True
    except Exception:  # pylint: disable=broad-except
        return (on_failure() if on_failure else val), False'''


class Helper(NamedTuple):
    """The helper in `path`, as it will be once `edits` are made."""

    path: Path
    signature: Signature
    edits: Sequence[Edit]
    risks: Sequence[str] = ()


def provide_helper(block: Block, inferrer: Inferrer) -> Helper:
    """A helper that can stand in for the block's inference."""
    module, call = block.module, block.call
    takes_mod, needs_mod = inferrer.takes_mod(call), block.mod is not None
    if not inferrer.fits_new_helper():
        raise NoFix("The helper cannot pass on these arguments.")
    name = module.project.settings.resolver.helper
    for home in _possible_homes(module, inferrer):
        if function := _top_level_function(home, name):
            helper = _existing(home, function, inferrer, block)
            break
    else:
        code = _TEMPLATE.format(
            helper=name,
            infer=module.project.settings.resolver.infer,
            mod_parameter=", mod=None" * takes_mod,
            mod_argument=inferrer.mod_argument() * takes_mod,
            to_numpy=block.conversion,
        )
        edit = _place(module, inferrer, code)
        signature = Signature(mod="mod" if takes_mod else None)
        helper = Helper(edit.path, signature, [edit], list(_placing_risks(module, inferrer, edit)))
    if needs_mod and not helper.signature.mod:
        raise NoFix("The helper cannot pass on these arguments.")
    return helper


def _possible_homes(module: Module, inferrer: Inferrer) -> Iterator[Module]:
    project, name = module.project, module.project.settings.resolver.helper
    yield module
    for alias in sorted(module.syntax.nodes(ast.alias), key=module.names.imported):
        # An import that may not run is often one that would fail, or close a cycle.
        runs = alias.name == name and always_runs(module, alias)
        if runs and (symbol := project.lookup(module.names.imported(alias), module)):
            yield symbol.module
    if inferrer.definition and project.owns(inferrer.definition.module.path):
        yield inferrer.definition.module
    shared = _shared_path(module, inferrer)
    folders = module.path.parent, shared.parent
    defining = [path for each in folders for path in project.files_naming(each, name, r"def \w+")]
    for path in sorted(defining, key=lambda each: each != shared):
        home = project.module(path)
        # Another converter's own copy is not for sharing: importing it could close a cycle.
        if home and (path == shared or not imports_package(home, home.package.split(".")[0], "")):
            yield home


def _top_level_function(module: Module, name: str) -> ast.FunctionDef | None:
    bindings = module.names.bindings(name)
    return (
        bindings[-1].node if bindings and isinstance(bindings[-1].node, ast.FunctionDef) else None
    )


def _existing(home: Module, function: ast.FunctionDef, inferrer: Inferrer, block: Block) -> Helper:
    subject = f"`{function.name}` in {home.path.name}"
    signature, inference = read_signature(home, function)
    conversion = to_numpy(home, inference)
    if conversion is None or home.names.scope(inference) is not function:
        raise NoFix(f"{subject} does not work the way the fix expects.")
    if not inferrer.is_same(Inferrer.behind(home, inference)):
        raise NoFix(f"{subject} infers with another function.")
    helper = _adapt(home, function, signature, inference, inferrer, block)
    risks = [helper_risk(home, function)]
    if not is_settled_name(home, function.name, block.call if home is block.module else None):
        risks.append(f"{subject} may be unbound at run time, or replaced.")
    if not is_settled(home, inference.func):
        risks.append(f"{subject} infers with a function that may be unbound, or replaced.")
    if (method := last_name(conversion.func)) != block.conversion:
        risks.append(f"{subject} calls `.{method}()`, and the block `.{block.conversion}()`.")
    if signature.mod and not block.mod and not inferrer.takes_mod(inference):
        risks.append(f"{subject} passes None as a third argument, which the block leaves out.")
    return helper._replace(risks=list(filter(None, risks)))


def _adapt(
    home: Module,
    function: ast.FunctionDef,
    signature: Signature,
    inference: ast.Call,
    inferrer: Inferrer,
    block: Block,
) -> Helper:
    """The helper that makes `inference`, with the parameters that the block needs."""
    _, values, _ = inferrer.passed(inference)
    has_extra = len(inference.args) + len(inference.keywords) != 2 + bool(signature.mod)
    if has_extra or not values or not (signature.parameters or is_empty(values)):
        raise NoFix(f"`{function.name}` in {home.path.name} infers with arguments of its own.")
    if (signature.parameters or not block.parameters) and (signature.mod or not block.mod):
        return Helper(home.path, signature, [])

    added, edits = [], []
    if not signature.parameters:
        added.append("parameters")
        edits.append(replace(home, values, "{} if parameters is None else parameters"))
    if not signature.mod and inferrer.takes_mod(block.call):
        added.append("mod")
        last = max(home.source.span(each).end for each in (*inference.args, *inference.keywords))
        edits.append(insert(home, last, inferrer.mod_argument()))
    if not added or function.args.kwarg or set(added) & taken_in(home, function):
        raise NoFix(f"`{function.name}` in {home.path.name} cannot take more parameters.")
    edits.append(_add_parameters(home, function, added))
    mod = signature.mod or ("mod" if "mod" in added else None)
    extended = signature._replace(parameters=signature.parameters or "parameters", mod=mod)
    return Helper(home.path, extended, edits)


def _add_parameters(home: Module, function: ast.FunctionDef, names: Sequence[str]) -> Edit:
    """At the end, with defaults, so that every existing call still means the same."""
    parts = list(ast.iter_child_nodes(function.args))
    end = max(home.source.span(each).end for each in parts)
    last = max((each for each in parts if isinstance(each, ast.arg)), key=home.source.span)
    indentation = home.source.indentation(last.lineno)
    separator = f",\n{indentation}" if last.col_offset == len(indentation) else ", "
    return insert(home, end, "".join(f"{separator}{name}=None" for name in names))


def _place(module: Module, inferrer: Inferrer, code: str) -> Edit:
    project, definition = module.project, inferrer.definition
    resolver = project.settings.resolver
    if definition and project.owns(definition.module.path) and not resolver.helper_file:
        home = definition.module
        functions = [
            _top_level_function(home, name) for name in (resolver.infer, *resolver.variants)
        ]
        body = home.tree.body
        if functions[0] not in body or home.names.bindings(resolver.helper):
            raise NoFix(f"There is no clear place for `{resolver.helper}` in {home.path.name}.")
        index = next(i for i, statement in enumerate(body) if statement is functions[0])
        while index + 1 < len(body) and body[index + 1] in functions:
            index += 1
        return _insert_below(home, body[index], code)

    path = _shared_path(module, inferrer)
    source, _ = split_dotted(inferrer.qualified)
    importing = f"from {source} import {resolver.infer}"
    if not project.is_file(path):
        text = f'"""Evaluation of graph values at import time."""\n\n{importing}\n\n\n{code}\n'
        return Edit(path, Span(Position(1, 1), Position(1, 1)), text)
    shared = project.module(path)
    if shared is None or shared.names.bindings(resolver.helper):
        raise NoFix(f"There is no clear place for `{resolver.helper}` in {path.name}.")
    return _add_to(shared, inferrer, importing, code)


def _placing_risks(module: Module, inferrer: Inferrer, edit: Edit) -> Iterator[str]:
    """The risks of adding the helper to its file."""
    resolver = module.project.settings.resolver
    home = module.project.module(edit.path)
    if home is None:
        return
    if home.names.bindings(resolver.infer) and not is_settled_name(home, resolver.infer):
        yield f"`{resolver.infer}` in {home.path.name} may be unbound at run time, or replaced."
    if home.names.bindings("Exception") or star_imports_of(home, resolver.helper):
        yield f"A name that the helper needs means something else in {home.path.name}."
    defines_inferrer = inferrer.definition and inferrer.definition.module.path == home.path
    if home.path == module.path and not defines_inferrer:
        yield "The helper goes at the end of the file, and the block may run before that."


def _add_to(shared: Module, inferrer: Inferrer, importing: str, code: str) -> Edit:
    name = shared.project.settings.resolver.infer
    bindings = shared.names.bindings(name)
    if not bindings:
        code = f"{importing}\n\n\n{code}"
    elif not _binds(shared, bindings[-1].node, inferrer):
        raise NoFix(f"`{name}` means another function in {shared.path.name}.")
    if not shared.tree.body:
        return insert(shared, Position(len(shared.source.lines) + 1, 1), f"\n{code}\n")
    return _insert_below(shared, shared.tree.body[-1], code)


def _binds(module: Module, binder: ast.AST, inferrer: Inferrer) -> bool:
    if isinstance(binder, ast.alias):
        return module.names.imported(binder) == inferrer.qualified
    return bool(inferrer.definition and inferrer.definition.binding.node is binder)


def _insert_below(home: Module, statement: ast.stmt, code: str) -> Edit:
    lines, line = home.source.lines, last_line(statement)
    while line < len(lines) and lines[line][:1].isspace() and lines[line].lstrip()[:1] == "#":
        line += 1
    step = home.source.indentation(getattr(statement, "body", [statement])[0].lineno) or "    "
    return insert(
        home, Position(line, len(lines[line - 1]) + 1), "\n\n\n" + code.replace("    ", step)
    )


def _shared_path(module: Module, inferrer: Inferrer) -> Path:
    project, folder = module.project, module.path.parent
    if configured := project.settings.resolver.helper_file:
        return project.root / configured
    # An import with dots left in it is right only from this folder.
    while project.package_name(folder.parent) and project.package_name(folder):
        if inferrer.qualified.startswith("."):
            break
        folder = folder.parent
    return folder / _SHARED_MODULE
