"""Which operators a function serves: as a hook of TVM's, or as the converter of a model's node."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.analysis import vocabulary
from reviewer.analysis.calls import access
from reviewer.analysis.classes import class_around
from reviewer.analysis.flow import reaching
from reviewer.analysis.module import Module, per_module
from reviewer.analysis.references import importers_beside, outside_references
from reviewer.analysis.syntax import Definition, Function, last_name, walk_scope
from reviewer.converters.convert_map import keys_of
from reviewer.converters.frontends import ONNX_VERSION, converter_parameters
from reviewer.converters.registrations import listed_under, registered_name, registering_files

_Names = frozenset[str]
_Reference = ast.Name | ast.Attribute
_UNKNOWN: _Names = frozenset()


def served_operators(module: Module, function: Function) -> frozenset[str]:
    """The operators that `function` works for, spelt as they are where it is registered.

    That is "nn.pad" or "relax.nn.pad" for a hook, and "aten::pad" or "Pad" for a converter.
    A helper serves what its callers do, if each hands it the call or the node that it was given.
    The set is empty where the source does not show it.
    """
    return _served(module, function)


def _served(module: Module, definition: Definition) -> _Names:
    known = _known(module)
    if definition not in known:
        known[definition] = _UNKNOWN  # Ends recursion.
        known[definition] = _infer_served(module, definition)
    return known[definition]


def _infer_served(module: Module, definition: Definition) -> _Names:
    references = _references(module, definition)
    declared = _declared(module, definition).union(
        *(listed_under(module, each) for each in references)
    )
    if declared:
        return declared.union(*(_through_use(module, each, definition) for each in references))
    by_use = [
        listed_under(user, reference) or _through_use(user, reference, definition)
        for user, reference in [
            *((module, each) for each in references),
            *_neighbours_references(module, definition),
        ]
    ]
    if not by_use and isinstance(definition, ast.ClassDef) and _is_onnx_converter(definition):
        return frozenset({definition.name})
    return _UNKNOWN.union(*by_use) if all(by_use) else _UNKNOWN


def _declared(module: Module, definition: Definition) -> _Names:
    """What the definition's own decorators, or the class that it is in, say."""
    owner = module.syntax.parent(definition)
    names = set(_served(module, owner) if isinstance(owner, ast.ClassDef) else ())
    if definition.decorator_list:
        names |= keys_of(module, definition)
    for decorator in definition.decorator_list:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        if name := registered_name(decorator):
            names.add(name)
        elif (last_name(callee) or "").endswith("generic_func"):
            names.update(_registered_elsewhere(module, definition))
        elif isinstance(callee, ast.Attribute) and callee.attr == "register":
            generic = module.project.definition(callee.value, module)
            if generic and isinstance(generic.binding.node, Function):
                names |= _served(generic.module, generic.binding.node)
    return frozenset(names)


def _registered_elsewhere(module: Module, generic: Definition) -> Iterator[str]:
    """The operators whose hook is the generic function, or hands its work to it."""
    for user in registering_files(module, generic.name):
        for each in outside_references(user, generic.name):
            yield from listed_under(user, each) or _through_use(user, each, generic)


def _through_use(module: Module, reference: _Reference, definition: Definition) -> _Names:
    """The operators of the code around `reference`, if `definition` does that code's work."""
    parent = module.syntax.parent(reference)
    if isinstance(parent, ast.ClassDef):
        return _served(module, parent) if reference in parent.bases else _UNKNOWN
    user = module.syntax.function(reference)
    if user is None or isinstance(definition, ast.ClassDef):
        return _UNKNOWN
    is_delegated = isinstance(parent, ast.Return) or (
        isinstance(parent, ast.Call)
        and parent.func is reference
        and (_passes_first_argument(module, parent, user) or _is_factory(definition))
    )
    return _served(module, user) if is_delegated else _UNKNOWN


def _passes_first_argument(module: Module, call: ast.Call, caller: Function) -> bool:
    """Whether the first argument is what the caller was given first, or the `attrs` of that."""
    given = next(iter(converter_parameters(caller)), None)
    match next((each for each in call.args if last_name(each) not in vocabulary.CONTEXT), None):
        case (ast.Name() as passed) | ast.Attribute(ast.Name() as passed, "attrs"):
            return [binding.node for binding in reaching(module, passed)] == [given]
    return False


def _is_factory(function: Function) -> bool:
    inner = {each.name for each in function.body if isinstance(each, Function)}
    returns = (each for each in walk_scope(*function.body) if isinstance(each, ast.Return))
    return bool(inner) and any(each.value and last_name(each.value) in inner for each in returns)


def _is_onnx_converter(definition: ast.ClassDef) -> bool:
    methods = (each.name for each in definition.body if isinstance(each, Function))
    return any(map(ONNX_VERSION.fullmatch, methods))


def _references(module: Module, definition: Definition) -> list[_Reference]:
    if isinstance(module.syntax.parent(definition), ast.ClassDef):
        return [*_method_references(module, definition)]
    reads = module.names.reads(definition.name, definition)
    return [each for each in reads if any(b.node is definition for b in reaching(module, each))]


def _method_references(module: Module, method: Definition) -> Iterator[ast.Attribute]:
    """The attributes in a file that mean `method`, which may be another file's."""
    for each in module.syntax.attributes(method.name):
        found = access(module, each, class_around(module, each))
        if found and found.member and found.member.node is method:
            yield each


def _neighbours_references(
    module: Module, definition: Definition
) -> Iterator[tuple[Module, _Reference]]:
    """Uses in the files beside this one, where TVM keeps each target's strategies."""
    owner, name = module.syntax.parent(definition), definition.name
    if module.syntax.function(definition):
        return
    for user in importers_beside(module, naming=name):
        if isinstance(owner, ast.ClassDef):
            yield from ((user, each) for each in _method_references(user, definition))
            continue
        for each in outside_references(user, name):
            symbol = module.project.definition(each, user)
            if symbol and (symbol.module.path, symbol.name) == (module.path, name):
                yield user, each


@per_module
def _known(module: Module) -> dict[Definition, _Names]:
    return {}
