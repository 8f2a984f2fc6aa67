"""Whether a function was written as a test, and whether it is kept from pytest on purpose."""

import ast
import re
from collections.abc import Iterable

from reviewer.analysis import vocabulary
from reviewer.analysis.references import reached_from
from reviewer.analysis.typos import is_typo
from reviewer.analysis.vocabulary import spellings, words
from reviewer.api import Definition, Function, Module, first_line, last_name, walk_scope

from .._code import call_of
from .._parameters import read_parameters

_ON_PURPOSE = re.compile(
    r"manual|by hand|on purpose|intentional|deliberate|disabl|flaky|benchmark|too slow|stand-?alone"
    r"|as a script|only for debug|local(ly| only)|re-?enable|\bskip(ped)? (this|it|in|by)\b"
    r"|(not|never|n't) (\w+ ){0,3}(run|execut|collect|pytest|CI\b)"
    r"|(outside|out of|without) (CI|pytest)",
    re.IGNORECASE,
)


def resembles_test(name: str) -> bool:
    """Whether `name` has "test" as its first or last word, or starts with a typo of it."""
    parts = words(name)
    if name.lower().startswith("test") or vocabulary.TEST.fits(*parts[-1:]):
        return True
    return (
        len(parts) > 1
        and is_typo(parts[0], "test")
        and not vocabulary.NOT_A_TYPO_OF_TEST.fits(parts[0])
    )


def checks_something(function: Function, module: Module) -> bool:
    """Whether it asserts, itself or through the file's other functions."""

    def is_call(mention: ast.AST, definition: Definition) -> bool:
        return isinstance(definition, Function) and call_of(module, mention) is not None

    nodes = (node for each in reached_from(module, [function], is_call) for node in ast.walk(each))
    return any(map(_is_check, nodes))


def _is_check(node: ast.AST) -> bool:
    name = last_name(node.func) if isinstance(node, ast.Call) else None
    if isinstance(node, ast.Assert) or name == "AssertionError":
        return True
    if not name or name[0].isupper():  # Making an object such as `Compare(times)` checks nothing.
        return False
    return vocabulary.CHECKING.fits(*words(name)[:1]) or vocabulary.COMPARING.fits(
        *words(name)[-1:]
    )


def gives_result(function: Function) -> bool:
    return any(
        isinstance(node, ast.Yield | ast.YieldFrom) or (isinstance(node, ast.Return) and node.value)
        for node in walk_scope(*function.body)
    )


def required_count(function: Function) -> int:
    return len(read_parameters(function.args).required)


def names_other_purpose(name: str) -> bool:
    """Whether a name says that this is private, switched off, a benchmark or the like."""
    parts = words(name)
    # `set_up` and `setup` are the same word.
    starts = [*parts[:1], "".join(parts[:2])]
    return (
        name.startswith("_")
        or vocabulary.NOT_A_TEST.fits(name)
        or (
            len(parts) > 1
            and (vocabulary.CHORE.fits(parts[0]) or vocabulary.ENVIRONMENT.fits(parts[-1]))
        )
        or vocabulary.NOT_A_TEST_AT_START.fits(*starts)
    )


def is_explained(node: Definition, calls: Iterable[ast.AST], module: Module) -> bool:
    """Whether a docstring, a comment at the definition or a call, or an option explains it."""
    statements = [node, node.body[0], *map(module.syntax.statement, calls)]
    statements += filter(None, (module.syntax.enclosing(call, ast.If) for call in calls))
    if vocabulary.COMMAND_LINE.fits(
        *spellings(*(each.test for each in statements if isinstance(each, ast.If)))
    ):
        return True
    notes = [ast.get_docstring(node) or "", *(_comments_at(each, module) for each in statements)]
    return says_on_purpose(" ".join(notes)) or says_on_purpose(ast.get_docstring(module.tree) or "")


def says_on_purpose(text: str) -> bool:
    return bool(_ON_PURPOSE.search(" ".join(text.split())))


def _comments_at(statement: ast.stmt, module: Module) -> str:
    lines = module.source.lines
    start = first_line(statement) - 1
    while start and lines[start - 1].lstrip().startswith("#"):
        start -= 1
    comments = (line.partition("#")[2] for line in lines[start : statement.lineno])
    return " ".join(each for each in comments if not re.match(r"\s*(pylint|noqa|type|fmt)\b", each))
