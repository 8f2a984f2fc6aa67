"""Tells output that is meant from a dump that was left behind."""

import ast
import re
from bisect import bisect_left, bisect_right
from itertools import pairwise

from reviewer.analysis import vocabulary
from reviewer.analysis.conditions import Condition, Place, find_condition
from reviewer.analysis.names import source_order
from reviewer.analysis.references import imports_package
from reviewer.analysis.terms import Term, transitive
from reviewer.analysis.tvm_users import reaches_tvm
from reviewer.analysis.vocabulary import spellings, words
from reviewer.api import (
    Definition,
    Module,
    always_raises,
    frontend,
    guards,
    last_name,
    per_module,
    per_node,
    pytest_collection,
    walk_scope,
)

from .._code import names_in
from .._surroundings import around, is_under, written_forms
from .._tests import is_test, is_test_code, is_test_file
from ._calls import DEBUGGERS, PRINTERS, as_print, called_name
from ._captures import replacements
from ._commands import helpers_of, runs_as_command
from ._wording import Tone, tone

_EXITS = {"exit", "_exit", "quit", "abort", "fail", "xfail", "skipTest"}
_VOUCHES = re.compile(r"intentional|on purpose|deliberate|noqa:.*\bT(100|20\d)\b", re.IGNORECASE)
_PACKAGING = re.compile(r"^\[(project|build-system)\]", re.MULTILINE)
_DOCUMENTED = re.compile(r"\b(print(s|ed|ing)?|displays?|inspect|stdout|console)\b", re.IGNORECASE)


@per_node
def is_leftover(module: Module, statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call() as call) if called_name(call, module) in DEBUGGERS:
            return not _is_debugger_meant(call, module)
        case ast.Expr(ast.Call() as call) if called_name(call, module) in PRINTERS:
            return not _is_print_meant(call, module)
    return False


def _is_debugger_meant(call: ast.Call, module: Module) -> bool:
    owners = _definitions_around(call, module)
    return (
        vocabulary.DEBUGGING.fits(*(each.name for each in owners))
        or is_under(module, call, _is_switch)
        or _is_vouched_for(call, module)
    )


def _is_print_meant(call: ast.Call, module: Module) -> bool:
    if any(each.arg in ("file", "stream", "end", None) for each in call.keywords):
        return True
    is_pretty = (module.names.qualified(call.func) or "").startswith("pprint.")
    if is_pretty and len(call.args) > 1:  # The second argument is the stream.
        return True
    if vocabulary.BENCHMARK.fits(module.path.stem):
        return True
    owners = _definitions_around(call, module)
    return (
        not _reads_as_leftover(call, module)
        or any(_is_there_to_print(module, each) for each in owners)
        or is_under(module, call, _is_switch)
        or _reports_failure(module.syntax.statement(call), module)
        or runs_as_command(call, module)
        or _is_shown_on_failure(module)
        or _is_tested(call, module)
        or _is_vouched_for(call, module)
        or _echoes_command(call, module)
    )


@per_module
def _is_shown_on_failure(module: Module) -> bool:
    """Whether this is another project's test code, whose output pytest captures."""
    if not is_test_code(module) or imports_package(module, "tvm"):
        return False
    if module.project.find_file("tvm", module):
        return False
    config = pytest_collection(module).config
    is_captured = config.captures_output() and (bool(config.options) or _is_in_a_project(module))
    return is_captured and not reaches_tvm(module.project, module.path)


def _is_in_a_project(module: Module) -> bool:
    """Whether the file has a package to test. A loose file may be a copy of one of TVM's."""
    project = module.project
    if _PACKAGING.search(project.text(project.root / "pyproject.toml") or ""):
        return True
    packages = {each.partition(".")[0] for each in module.names.imports if each[0] != "."}
    found = (project.find_file(each, module) for each in sorted(packages))
    return bool(module.package) or any(each and each.stem == "__init__" for each in found)


def _is_vouched_for(call: ast.Call, module: Module) -> bool:
    """Whether a comment on its line or the one above says that it is meant."""
    lines = module.source.lines[max(call.lineno - 2, 0) : call.lineno]
    comments = [line for line in lines[:-1] if line.lstrip().startswith("#")]
    return any(map(_VOUCHES.search, [*comments, lines[-1].partition("#")[2]]))


def _echoes_command(call: ast.Call, module: Module) -> bool:
    """Whether it shows a command line that the next statement runs."""
    block, index = _place_in_block(call, module)
    following = block[index + 1 : index + 2]
    printed = {each.id for each in names_in(*call.args)}
    return any(
        (module.names.qualified(node.func) or "").startswith(("subprocess.", "os.system"))
        and any(each.id in printed for each in names_in(*node.args))
        for node in walk_scope(*following)
        if isinstance(node, ast.Call)
    )


def _place_in_block(call: ast.Call, module: Module) -> tuple[list[ast.stmt], int]:
    statement = module.syntax.statement(call)
    block = module.syntax.block(statement)
    return block, bisect_left(block, source_order(statement), key=source_order)


def _definitions_around(node: ast.AST, module: Module) -> list[Definition]:
    return around(module, node, *Definition.__args__)


def _reads_as_leftover(call: ast.Call, module: Module) -> bool:
    # The prints of one block are one message, so a value next to a notice is part of it.
    if _has_notice(module, module.syntax.block(module.syntax.statement(call))[0]):
        return False
    its_tone = tone(module, _message(call, module))
    if its_tone is Tone.DUMP:
        return True
    # Tests announce their cases, and a sentence under a condition tells the user something.
    if is_test_file(module) or any(guards(module, call, earlier_exits=False)):
        return False
    return its_tone is not Tone.NOTICE and frontend(module) is not None


def _message(call: ast.Call, module: Module) -> list[ast.expr]:
    """What `call` prints, with the heading above it or the value below it: they go together."""
    block, index = _place_in_block(call, module)
    prints = map(as_print, block[max(index - 1, 0) : index + 2])
    for above, below in pairwise(prints):
        if above and below and call in (above, below) and _is_text(above) and not _is_text(below):
            return [*above.args, *below.args]
    return call.args


def _is_text(call: ast.Call) -> bool:
    return all(isinstance(each, ast.Constant) for each in call.args)


@per_node
def _has_notice(module: Module, first: ast.stmt) -> bool:
    prints = filter(None, map(as_print, module.syntax.block(first)))
    return any(tone(module, each.args) is Tone.NOTICE for each in prints)


@per_node
def _is_there_to_print(module: Module, definition: Definition) -> bool:
    name = definition.name
    if _is_about_printing(name):
        return True
    if isinstance(definition, ast.ClassDef):
        return False
    if _DOCUMENTED.search(ast.get_docstring(definition, clean=False) or ""):
        return True
    if is_test(definition, module):
        return vocabulary.SHOWING.fits(name)
    statements = module.syntax.nodes_in(definition, ast.stmt)
    if vocabulary.REPORTING.fits(name) and all(
        isinstance(each, ast.For | ast.If) or as_print(each) for each in statements
    ):
        return True
    # The converter of `log` returns a value.
    returns = module.syntax.nodes_in(definition, ast.Return)
    return vocabulary.REPORTING.fits(*words(name)[:1]) and not any(each.value for each in returns)


def _is_about_printing(*names: str) -> bool:
    return vocabulary.PRINTING.fits(*names) or vocabulary.DEBUGGING.fits(*names)


def _is_switch(condition: Condition) -> bool:
    """Whether an option turns the code on."""
    test, holds, place = condition
    if test.frames and isinstance(test.outermost.parent, ast.Expr):
        return False  # A procedure's check raises, and turns nothing on.
    match test.node:
        case ast.Compare(_, [ast.Eq()], [ast.Constant(str())]) if not holds:
            return False  # The `else` of `if mode == "debug"`.
    names = spellings(*written_forms(test))
    if not (_is_about_printing(*names) or vocabulary.SWITCH.fits(*names)):
        return False
    # An assert turns nothing on, and nor does an exit as the file is loaded.
    statement = test.module.syntax.enclosing(test.node, ast.stmt)
    is_on_load = isinstance(statement, ast.If) and not test.module.syntax.function(statement)
    return place is Place.AROUND or not (is_on_load or isinstance(statement, ast.Assert))


def _tests_for_failure(condition: Condition, _: None) -> bool:
    is_around = condition.place is Place.AROUND
    return is_around and vocabulary.FAILURE.fits(*spellings(*written_forms(condition.test)))


def _reports_failure(statement: ast.stmt, module: Module) -> bool:
    return (
        bool(around(module, statement, ast.ExceptHandler))
        or find_condition(Term(module, statement), _tests_for_failure, None) is not None
        or _explains_failed_check(statement, module)
        or True in _leads_to_failure(Term(module, statement))
    )


def _explains_failed_check(statement: ast.stmt, module: Module) -> bool:
    """Whether a test's `if not ...:` holds nothing but prints and assertions."""
    match module.syntax.parent(statement):
        case ast.If(ast.UnaryOp(ast.Not()), body, []):
            reports = all(as_print(each) or isinstance(each, ast.Assert) for each in body)
            return reports and is_test_file(module)
    return False


@transitive
def _leads_to_failure(term: Term) -> list[Term | bool]:
    """Whether the code that follows, other than more prints, raises or exits."""
    if isinstance(node := term.node, Definition) or term.parent is None:
        return []
    if isinstance(node, ast.stmt):
        others = _besides_prints(term.module, term.module.syntax.block(node)[0])
        match others[bisect_right(others, source_order(node), key=source_order) :]:
            case [ast.Expr(ast.Call(callee)), *_] if last_name(callee) in _EXITS:
                return [True]
            case [_, *_] as rest:
                return [always_raises(rest[-1:]) and always_raises(rest)]  # The quick half first.
    return [term.at(term.parent)]


@per_node
def _besides_prints(module: Module, first: ast.stmt) -> list[ast.stmt]:
    return [each for each in module.syntax.block(first) if not as_print(each)]


def _is_tested(call: ast.Call, module: Module) -> bool:
    """Whether a test reads the output, expects the print to raise or warn, or ends with it."""
    owners = _definitions_around(call, module)
    if not owners:
        return False
    managers = (item.context_expr for e in around(module, call, ast.With) for item in e.items)
    if vocabulary.EXPECTATION.fits(*spellings(*managers)):
        return True
    if not _capturing_definitions(module).isdisjoint(owners):
        return True
    if not is_test(owners[0], module):
        return False
    checks_more = _last_checking_line(module, owners[0]) > call.lineno
    printed = (node for each in call.args for node in ast.walk(each))
    return not checks_more and any(_is_computed(node, module) for node in printed)


@per_node
def _last_checking_line(module: Module, test: Definition) -> float:
    """Where a test last does more than print. One that asserts checks throughout."""
    statements = [node for node in walk_scope(*test.body) if isinstance(node, ast.stmt)]
    if any(isinstance(each, ast.Assert) for each in statements):
        return float("inf")
    return max((each.lineno for each in statements if not as_print(each)), default=0)


@per_module
def _capturing_definitions(module: Module) -> set[ast.AST]:
    """The top-level definitions that capture output, and in a test file their helpers."""
    capturing = {
        each for node in replacements(module) for each in _definitions_around(node, module)[-1:]
    }
    return helpers_of(module, capturing) if is_test_file(module) else set(capturing)


def _is_computed(node: ast.AST, module: Module) -> bool:
    if not isinstance(node, ast.Name):
        return isinstance(node, ast.Call)
    return any(
        isinstance(each.node, Definition)
        or (each.value and not isinstance(each.value, ast.Constant))
        for each in module.names.bindings(node.id, node)
    )
