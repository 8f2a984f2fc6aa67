"""The arguments of a test that nothing supplies."""

from __future__ import annotations

import ast

from reviewer.analysis.calls import defaults
from reviewer.analysis.module import Module
from reviewer.analysis.pytest_model.collection import CollectedTest, pytest_collection
from reviewer.analysis.pytest_model.decorators import Effect, marks_of
from reviewer.analysis.pytest_model.suppliers import without_fixture
from reviewer.analysis.syntax import Definition, Function, last_name


def unsupplied_arguments(test: CollectedTest, module: Module) -> list[str]:
    """The required arguments for which pytest has no value. Any doubt leaves one out."""
    function = test.function
    positional, keyword_only = required_arguments(function, is_method=bool(test.classes))
    if not positional and not keyword_only:
        return []
    effect = _effect_on(test, module)
    if effect.is_opaque or effect.skips or not all(each.is_complete for each in test.classes):
        return []
    unfilled = positional[effect.leading : max(len(positional) - effect.trailing, 0)]
    missing = [each for each in (*unfilled, *keyword_only) if each.arg not in effect.names]
    if missing and not test.is_unittest:  # pytest passes nothing to the methods of a TestCase.
        missing = without_fixture(missing, test, module)
    classes = [family.ancestors[0].node for family in test.classes]
    markable: list[Definition] = [function, *classes]
    if missing and any(_is_handed_over(each, module) for each in markable):
        return []
    return [each.arg for each in missing]


def required_arguments(function: Function, is_method: bool) -> tuple[list[ast.arg], list[ast.arg]]:
    """The positional and the keyword-only parameters that have no default, less `self`."""
    spec, optional = function.args, defaults(function.args)
    has_self = is_method and "staticmethod" not in map(last_name, function.decorator_list)
    positional = [each for each in spec.posonlyargs + spec.args if each.arg not in optional]
    return positional[has_self:], [each for each in spec.kwonlyargs if each.arg not in optional]


def _effect_on(test: CollectedTest, module: Module) -> Effect:
    effect = Effect().add([*test.function.decorator_list, *marks_of(module, module.tree)], module)
    for family in test.classes:
        for owner, node in family.ancestors:
            effect.add(marks_of(owner, node), owner)
    return effect


def _is_handed_over(node: Definition, module: Module) -> bool:
    """Whether the import may mark it, as in `parametrize(...)(test)` or `test.pytestmark = ...`."""
    for read in module.names.reads(node.name, node):
        parent = module.syntax.parent(read)
        is_called = isinstance(parent, ast.Call) and parent.func is read
        if is_called or isinstance(parent, ast.ClassDef) or module.syntax.function(read):
            continue
        if not pytest_collection(module).under_main(read):
            return True
    return False
