"""Whether any code in the project could tell that a print or a debugger call is gone."""

from __future__ import annotations

import ast

from reviewer.analysis import vocabulary
from reviewer.analysis.files import TooWideError
from reviewer.api import Module, last_name, per_module

from .._callers.handlers import may_catch
from .._callers.reach import Reach, Site
from .._code import callee_of
from ._captures import document_running, is_captured
from ._failures import doubtful_part, possible_errors
from ._hooks import changes_state, hooks, may_add_a_key, may_raise


def why_noticed(call: ast.Call, module: Module, *, is_debugger: bool) -> str | None:
    """A sentence on how the deletion may show, or None if it cannot."""
    if part := doubtful_part(call, module):
        return f"`{ast.unparse(part)}` may raise or have an effect, and a caller may rely on that."
    if any(module.project.lookup(f"{each}.print", module) for each in module.names.star_imports):
        return "A star import gives `print` another meaning."
    function = module.syntax.function(call)
    marks = (callee_of(each) for each in getattr(function, "decorator_list", ()))
    if any(last_name(each) in vocabulary.COMPILING for each in marks):
        return "A decorator compiles this function, with the call in it."
    owner = module.syntax.enclosing(call, ast.ClassDef) or function or call
    if owner not in _too_wide(module):
        try:
            return _why_callers_notice(call, module, is_debugger)
        except TooWideError:
            _too_wide(module).add(owner)
    return "Not all of its callers could be read, and one may rely on it."


@per_module
def _too_wide(module: Module) -> set[ast.AST]:
    """Where a search gave up. The methods of a class share their callers, so one try is enough."""
    return set()


def _why_callers_notice(call: ast.Call, module: Module, is_debugger: bool) -> str | None:
    reach = Reach()
    # All callers first: if they are too many, the project need not be searched for captures.
    sites = list(reach.sites(module, call))
    for site in sites:
        if is_captured(site, is_debugger):
            return f"The code at {_where(site)} may capture or replace it."
    modules = reach.modules.values()
    if document := document_running(module.project, reach.names):
        return f"A doctest in {document.name} may run it."
    if may_add_a_key(call, modules):
        return "Its lookup may add a key to a dictionary with defaults."
    errors = possible_errors(call, module)
    for owner, method in hooks(call, modules):
        if changes_state(owner, method):
            place = _where(Site(owner, method))
            return f"Its arguments may run `{method.name}` at {place}, which has effects."
        if may_raise(owner, method):
            errors.add(Exception)
    for site in sites if errors else ():
        if may_catch(site.module, site.node, errors):
            return f"The code at {_where(site)} may be waiting for its arguments to raise."
    return None


def _where(site: Site) -> str:
    return f"{site.module.path.name}:{getattr(site.node, 'lineno', 1)}"
