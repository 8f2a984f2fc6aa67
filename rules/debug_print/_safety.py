"""Whether deleting a print or a debugger call is safe, judging without reading its callers."""

import ast

from reviewer.analysis.pytest_model.decorators import marks_of
from reviewer.analysis.pytest_model.reading import Namespace
from reviewer.analysis.references import imports_package
from reviewer.api import Function, Module, is_caught, per_module, per_node, pytest_collection

from .._surroundings import around
from .._tests import is_test_code
from ._arguments import argument_risk, may_raise
from ._calls import DEBUGGERS, called_name
from ._captures import replacements
from ._fixtures import fixture_may_capture
from ._hosts import host_of, is_test_function
from ._wording import Tone, tone
from ._wrappers import Wrapper, level_of_mark, wrapper_around, wrapper_of_callers

_PLAIN_BASES = {"builtins.object", "unittest.TestCase"}


def why_unsafe(call: ast.Call, module: Module) -> str | None:
    """A sentence on how the deletion may show, or None if it is safe."""
    if risk := argument_risk(call, module):
        return risk
    if called_name(call, module) not in DEBUGGERS:
        if is_caught(module, call):
            return "A handler around it may be waiting for it to raise."
        # TVM's tests run with `pytest -s`. Elsewhere pytest shows a print only on failure.
        if is_test_code(module) and not imports_package(module, "tvm"):
            return "It may be there to explain a failure."
        if tone(module, call.args) is not Tone.DUMP:
            return "Someone may rely on the message."
    function = module.syntax.function(call)
    host = host_of(module, function) if function else None
    if host is None:
        return "It is not in a converter or a test, so a caller in another file may rely on it."
    if host.calls is None:
        return "Its function is handed to other code, which may rely on it."
    inner = [wrapper_around(each, module) for each in host.calls]
    if is_test_function(module, host.function):
        callers = max([_wrapper_of_test(module, host.function), *inner])
        return _test_risk(module, host.function) or _observer_risk(call, module, callers)
    return _observer_risk(call, module, max([wrapper_of_callers(call, module), *inner]))


def _observer_risk(call: ast.Call, module: Module, callers: Wrapper) -> str | None:
    """How the file may capture the output, or catch an error of the arguments."""
    if risk := _capture_risk(module):
        return risk
    wrapper = max(callers, wrapper_around(call, module))
    if wrapper is Wrapper.CAPTURES:
        return "It may run under a decorator, a `with` or a helper that captures it."
    if wrapper is Wrapper.CATCHES and may_raise(call, module):
        return "A handler in this file may be waiting for it to raise."
    return None


@per_node
def _test_risk(module: Module, test: Function) -> str | None:
    bases = (base for each in around(module, test, ast.ClassDef) for base in each.bases)
    if not _PLAIN_BASES.issuperset(map(module.names.qualified, bases)):
        return "A base class may capture it."
    if fixture_may_capture(test, module):
        return "A fixture or a conftest.py may capture it."
    reads = module.names.reads(test.name, test)
    if module.syntax.attributes(test.name) or not all(
        map(pytest_collection(module).under_main, reads)
    ):
        return "Other code calls this test, and may rely on it."
    return None


@per_node
def _wrapper_of_test(module: Module, test: Function) -> Wrapper:
    """What `pytestmark`, or the `__main__` block that calls the test, may do."""
    namespaces: list[Namespace] = [module.tree, *around(module, test, ast.ClassDef)]
    levels = [level_of_mark(mark, module) for each in namespaces for mark in marks_of(module, each)]
    levels += (wrapper_around(each, module) for each in module.names.reads(test.name, test))
    return max(levels, default=Wrapper.INERT)


@per_module
def _capture_risk(module: Module) -> str | None:
    """What in the file may capture any of its prints."""
    captures = (*replacements(module), *replacements(module, is_debugger=True))
    if line := min((getattr(each, "lineno", 1) for each in captures), default=None):
        return f"The code on line {line} may capture or replace it."
    if ">>> " in module.source.text or "sys.executable" in module.source.text:
        return "A doctest or a subprocess may run it, and read the output."
    if module.names.star_imports:
        return "A star import may give the name another meaning."
    return None
