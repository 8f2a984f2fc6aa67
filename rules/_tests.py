"""Tells tests from library code."""

from reviewer.analysis import vocabulary
from reviewer.analysis.vocabulary import words
from reviewer.api import Definition, Module, per_module


@per_module
def is_test_file(module: Module) -> bool:
    is_named_so = vocabulary.TEST.fits(module.path.stem) or module.path.stem == "conftest"
    return bool(is_named_so or {"pytest", "unittest"} & module.names.imports)


def is_test(definition: Definition, module: Module) -> bool:
    return definition.name.lower().startswith("test") and is_test_file(module)


@per_module
def is_test_code(module: Module) -> bool:
    """Whether this is a test file, or a helper that lies among them."""
    folders = (each for each in module.path.parents if module.project.root in each.parents)
    return is_test_file(module) or any(each.name in ("test", "tests") for each in folders)


def is_main(function: Definition) -> bool:
    """Whether a script or a command starts there."""
    return len(words(function.name)) == 1 and vocabulary.ENTRY_POINT.fits(function.name)
