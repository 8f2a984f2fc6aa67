"""The ways in which a test comes to be left out."""

import ast
from collections.abc import Iterator

from reviewer.analysis import vocabulary
from reviewer.analysis.syntax import past_ifs
from reviewer.analysis.vocabulary import spellings
from reviewer.api import (
    Definition,
    Finding,
    Function,
    Module,
    last_line,
    per_module,
    pytest_collection,
)

from .. import _intent as intent
from .._callers import (
    importers,
    is_script_code,
    may_be_found_by_name,
    may_use,
    only_script_uses,
    uses,
)

_REPLACEMENT = Definition | ast.ImportFrom


def in_collected_file(module: Module) -> Iterator[Finding]:
    collection = pytest_collection(module)
    for node in collection.definitions():
        if not collection.is_switched_off(node) and (message := _why_never_run(node, module)):
            yield Finding(node, message)
    for outer in _test_functions(module):
        for inner in outer.body:
            if isinstance(inner, Function) and (message := _nested(inner, outer, module)):
                yield Finding(inner, message)


def _why_never_run(node: Definition, module: Module) -> str | None:
    if isinstance(node, ast.ClassDef):
        return _left_out_class(node, module) if _test_methods(node, module) else None
    if _has_test_name(node, module):
        message = _left_out_test(node, module)
        return None if message is None or pytest_collection(module).is_fixture(node) else message
    if owner := module.syntax.enclosing(node, ast.ClassDef):
        return _misnamed_method(node, owner, module)
    return _misnamed_function(node, module)


def in_misnamed_file(module: Module) -> Iterator[Finding]:
    collection, path = pytest_collection(module), module.path
    if path.name == "conftest.py":
        return
    if intent.names_other_purpose(path.stem) or not collection.is_visited:
        return
    siblings = module.project.children(path.parent)
    if not (intent.resembles_test(path.stem) or any(map(collection.config.names_file, siblings))):
        return
    tests = {
        test.function: None
        for test in collection.tests
        if not intent.is_explained(test.function, [], module)
        and _was_written_as_test(test.function, bool(test.classes), module)
    }
    if tests and importers(module) == []:
        patterns = _either(collection.config.patterns("python_files"))
        for function in tests:
            yield Finding(
                function,
                f"pytest never runs `{function.name}`, because it does not collect {path.name}. "
                f"Rename the file to match {patterns}.",
            )


def _left_out_test(function: Function, module: Module) -> str | None:
    if message := _replaced(function, module):
        return message
    if pytest_collection(module).under_main(function) and not intent.is_explained(
        function, uses(function, module), module
    ):
        return (
            f"pytest never runs `{function.name}`, because it is defined in the `__main__` block. "
            "Move it to the top level."
        )
    return None


def _replaced(node: Definition, module: Module) -> str | None:
    binders = (module.syntax.statement(e.node) for e in module.names.bindings(node.name, node))
    later = (e for e in binders if e.lineno > node.lineno and isinstance(e, _REPLACEMENT))
    # A later definition in another branch may not run, so it does not count.
    around = {node, *module.syntax.ancestors(node)}
    winner = next((e for e in later if not around.isdisjoint(module.syntax.block(e))), None)
    marks = spellings(*node.decorator_list)
    if winner is None or vocabulary.OVERLOADING.fits(*marks) or vocabulary.PROPERTY.fits(*marks):
        return None
    for read in module.names.reads(node.name, node):
        if node.lineno < read.lineno <= last_line(winner) and not module.syntax.function(read):
            return None
    owner = module.syntax.enclosing(node, ast.ClassDef)
    if owner and not (_is_collected_class(owner, module) or uses(owner, module)):
        return None
    return (
        f"pytest never runs this `{node.name}`: the one on line {winner.lineno} replaces it. "
        "Give each its own name, or delete one if they are the same."
    )


def _nested(function: Function, outer: Function, module: Module) -> str | None:
    collection = pytest_collection(module)
    if not collection.config.names_function(function.name) or collection.is_switched_off(function):
        return None
    if (
        collection.decorators(function).is_opaque
        or uses(function, module)
        or not _was_written_as_test(
            function, module.syntax.parent(outer) is not module.tree, module
        )
        or may_be_found_by_name(function, module)
        or intent.is_explained(function, [], module)
    ):
        return None
    return (
        f"`{function.name}` never runs: it is defined inside `{outer.name}`, which does not call "
        "it. Move it out, or call it."
    )


def _left_out_class(node: ast.ClassDef, module: Module) -> str | None:
    collection = pytest_collection(module)
    family = collection.lineage(node)
    is_named = collection.config.names_class(node.name)
    if (is_named or family.is_unittest) and (message := _replaced(node, module)):
        return message
    if family.is_unittest or not family.is_complete or family.switch is not None:
        return None
    if is_named and family.has_constructor():
        cause = "it has a constructor. Move that work to `setup_method` or a fixture"
    elif not is_named and not intent.names_other_purpose(node.name):
        cause = (
            f"of its name. Make that match {_either(collection.config.patterns('python_classes'))}"
        )
    else:
        return None
    if (
        family.is_abstract()
        or collection.decorators(node).is_opaque
        or not any(intent.checks_something(each, module) for each in _test_methods(node, module))
        or not _is_unused(node, module)
    ):
        return None
    return f"pytest never runs the tests in `{node.name}`, because {cause}."


def _misnamed_method(method: Function, owner: ast.ClassDef, module: Module) -> str | None:
    if (
        not intent.resembles_test(method.name)
        or intent.names_other_purpose(method.name)
        or not _is_collected_class(owner, module)
        or pytest_collection(module).decorators(method).is_opaque
        or not _was_written_as_test(method, True, module)
        or module.syntax.attributes(method.name)
        or not pytest_collection(module).lineage(owner).is_complete
        or any(each is not module for each, _ in pytest_collection(module).lineage(owner).ancestors)
        or not _is_unused(method, module)
    ):
        return None
    return _rename_advice(method, module)


def _misnamed_function(function: Function, module: Module) -> str | None:
    effect = pytest_collection(module).decorators(function)
    if effect.is_opaque or effect.skips or intent.names_other_purpose(function.name):
        return None
    if intent.required_count(function) and not effect.marks:
        return None
    reads = uses(function, module)
    if not all(is_script_code(read, module) for read in reads) or intent.gives_result(function):
        return None
    signs = [effect.marks, intent.resembles_test(function.name), any(map(bool, reads))]
    if not (any(signs) or _is_a_test_but_for_its_name(function, module)):
        return None
    if sum(signs) < 2 and not intent.checks_something(function, module):
        return None
    if function in _test_functions(module) or function in _test_runners(module):
        return None
    return _rename_advice(function, module) if _is_unused(function, module) else None


def _is_a_test_but_for_its_name(function: Function, module: Module) -> bool:
    """Whether it has no parameters or decorators, unlike a helper, and its file has tests."""
    signature = function.args
    takes_something = signature.args or signature.kwonlyargs or signature.vararg or signature.kwarg
    return not (takes_something or function.decorator_list) and bool(_test_functions(module))


def _rename_advice(function: Function, module: Module) -> str:
    patterns = _either(pytest_collection(module).config.patterns("python_functions"))
    cause = "only the `__main__` block calls it" if uses(function, module) else "nothing calls it"
    return (
        f"pytest never runs `{function.name}`: its name does not match {patterns}, and {cause}. "
        "Rename it, or say in its docstring that it is run by hand."
    )


def _is_unused(node: Definition, module: Module) -> bool:
    """Whether only scripts use it, and nothing says that this is meant."""
    reads = uses(node, module)
    if not all(is_script_code(read, module) for read in reads):
        return False
    if may_be_found_by_name(node, module) or intent.is_explained(node, reads, module):
        return False
    others = importers(module)
    return others is not None and all(
        only_script_uses(other, node.name) for other in others if may_use(other, node.name, module)
    )


def _was_written_as_test(function: Function, is_method: bool, module: Module) -> bool:
    effect = pytest_collection(module).decorators(function)
    if effect.skips or intent.gives_result(function):
        return False
    takes_nothing = intent.required_count(function) <= is_method
    return effect.marks or (takes_nothing and intent.checks_something(function, module))


@per_module
def _test_functions(module: Module) -> set[Function]:
    return {test.function for test in pytest_collection(module).tests}


@per_module
def _test_runners(module: Module) -> set[ast.AST]:
    """The functions and statements that mention one of the file's tests."""
    reads = (read for test in _test_functions(module) for read in uses(test, module))
    return {above for read in reads for above in past_ifs(module.syntax, read)}


def _has_test_name(function: Function, module: Module) -> bool:
    collection = pytest_collection(module)
    if collection.config.names_function(function.name):
        return True
    owner = module.syntax.enclosing(function, ast.ClassDef)
    is_prefixed = function.name.startswith("test")
    return is_prefixed and owner is not None and collection.lineage(owner).is_unittest


def _test_methods(node: ast.ClassDef, module: Module) -> list[Function]:
    return [
        each for each in node.body if isinstance(each, Function) and _has_test_name(each, module)
    ]


def _is_collected_class(node: ast.ClassDef, module: Module) -> bool:
    collection = pytest_collection(module)
    family = collection.lineage(node)
    is_named = collection.config.names_class(node.name) or family.is_unittest
    return is_named and family.switch is not False


def _either(patterns: list[str]) -> str:
    return " or ".join(f"`{each}`" for each in patterns)
