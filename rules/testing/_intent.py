"""Whether a function was written as a test, and whether it is kept from pytest on purpose."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from reviewer.api import Definition, Function, Module, first_line, last_name, walk_scope

from .._parameters import read_parameters

_CHECK = re.compile(r"_*(assert|verify|check|compare|validate)|raises$|AssertionError$|.*_compare$")
_OTHER_PURPOSE = re.compile(
    r"^_|^(no|not|x+|dont|do_not)_?test|^(set_?up|tear_?down|pytest_|run_|get_|make_|create_|gen)"
    r"|^(init_|update_|regen)|_env(ironment)?$"
    r"|(^|_)(main|bench\w*|perf|profile|demo|examples?|manual\w*|disabled?|skip(ped)?|debug"
    r"|helpers?|utils?|base|mixin|abstract|broken|todo|wip|tune|train)(_|$)"
)
_ON_PURPOSE = re.compile(
    r"manual|by hand|on purpose|intentional|deliberate|disabl|flaky|benchmark|too slow|stand-?alone"
    r"|as a script|only for debug|local(ly| only)|re-?enable|\bskip(ped)? (this|it|in|by)\b"
    r"|(not|never|n't) (\w+ ){0,3}(run|execut|collect|pytest|CI\b)"
    r"|(outside|out of|without) (CI|pytest)",
    re.IGNORECASE,
)


def resembles_test(name: str) -> bool:
    """Whether `name` has "test" as its first or last word, or starts with a slip of it."""
    words = _snake_case(name).split("_")
    if name.lower().startswith("test") or words[-1] in ("test", "tests"):
        return True
    return len(words) > 1 and _is_one_slip_from("test", words[0])


def checks_something(function: Function, module: Module) -> bool:
    """Whether it asserts, itself or through the file's other functions."""
    pending, seen = [function], {function}
    for each in pending:
        for node in ast.walk(each):
            if isinstance(node, ast.Assert):
                return True
            if isinstance(node, ast.Call) and (name := last_name(node.func)):
                if _CHECK.match(name):
                    return True
                for callee, _ in module.names.bindings(name):
                    if isinstance(callee, Function) and callee not in seen:
                        seen.add(callee)
                        pending.append(callee)
    return False


def gives_result(function: Function) -> bool:
    return any(
        isinstance(node, ast.Yield | ast.YieldFrom) or (isinstance(node, ast.Return) and node.value)
        for node in walk_scope(*function.body)
    )


def required_count(function: Function) -> int:
    return len(read_parameters(function.args).required)


def names_other_purpose(name: str) -> bool:
    """Whether a name says that this is private, switched off, a benchmark or the like."""
    return bool(_OTHER_PURPOSE.search(_snake_case(name)))


def is_explained(node: Definition, calls: Iterable[ast.AST], module: Module) -> bool:
    """Whether a docstring, a comment at the definition or a call, or an option explains it."""
    statements = [node, node.body[0], *map(module.syntax.statement, calls)]
    statements += filter(None, (module.syntax.enclosing(call, ast.If) for call in calls))
    if any("argv" in module.code(each.test) for each in statements if isinstance(each, ast.If)):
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


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def _is_one_slip_from(word: str, typed: str) -> bool:
    """A letter that is swapped, missing, extra or wrong, where that makes no other word."""
    if typed in ("text", "best", "rest", "nest", "west", "tent", "est"):
        return False
    shorter = [{each[:i] + each[i + 1 :] for i in range(len(each))} for each in (word, typed)]
    if len(typed) != len(word):
        return typed in shorter[0] or word in shorter[1]
    return sorted(typed) == sorted(word) or sum(map(str.__ne__, word, typed)) == 1
