"""What the words of a print, or of a name, say about its purpose."""

import ast
import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import TypeGuard

from reviewer.analysis import vocabulary
from reviewer.analysis.sources import source
from reviewer.analysis.terms import Term
from reviewer.analysis.vocabulary import spellings
from reviewer.api import Module, last_name

_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[-+ #\d.]*[a-z]")
# A sentence that opens with its value, as "{} pairs deleted" does.
_COUNT = re.compile(rf"\s*({_PLACEHOLDER.pattern})\s+[a-z]+ [a-z]+")
_SCRIBBLE = re.compile(
    r"^\W*(debug|dbg|here|hel+o+|xxx+)\b|\b(got|am|reached|in) here\b|[!?@$]{3}", re.IGNORECASE
)
_NOTICE = re.compile(
    r"""\b(
        skip\w*|warn\w*|error\w*|fail\w*|deprecat\w*|unsupported|ignor\w*|missing|invalid|note
        |not|no|cannot|unable|unknown|already|please|mismatch\w*|usage|exit
        |pass(ed)?|ok|done|finish\w*|success\w*|complete\w*
        |(runn|test|check|verify|load|sav|writ|build|compil|tun|start|wait|us|retry)ing
        |download\w*|saved|wrote|written|loaded|created|generated|started
        |times?|timing|elapsed|took|cost|latency|throughput|[mu]s|sec(ond)?s?|\w*flops|accuracy|acc
        |diff|loss|epoch|seed|benchmark
    )\b|\.\.\.|\.\d+[efg]\b
    |[:%\s][-<>^]?\d+[sd]\b|:[<>^]\d+  # A padded column of a table.
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LABEL_WORDS = 3
# The clock, and the padding of a column.
_REPORT_CALLS = {"time", "ljust", "rjust", "center"}


class Tone(Enum):
    DUMP = auto()  # Values with at most a hasty label, or a scribble such as "here!!!".
    CAPTIONED = auto()  # Values under a tidy label, such as "Input shape:".
    PROSE = auto()
    NOTICE = auto()  # It tells of a skip, a problem, progress or a measurement.


def tone(module: Module, arguments: Sequence[ast.expr]) -> Tone:
    text, values, variables = _template(module, arguments)
    if _NOTICE.search(text) or any(map(_is_measurement, [*values, *variables])):
        return Tone.NOTICE
    if _SCRIBBLE.search(text):
        return Tone.DUMP
    label = re.findall(r"[^\W\d]\w*", _PLACEHOLDER.sub(" ", text))
    if not values or len(label) > _LABEL_WORDS * len(values) or _COUNT.match(text):
        return Tone.PROSE
    if not label or len(label[0]) == 1 or not label[0][0].isupper():
        return Tone.DUMP
    return Tone.CAPTIONED if ":" in text or "=" in text else Tone.PROSE


def _is_measurement(value: ast.expr) -> bool:
    calls = (node for node in ast.walk(value) if isinstance(node, ast.Call))
    return vocabulary.MEASUREMENT.fits(*spellings(value)) or any(
        last_name(each.func) in _REPORT_CALLS for each in calls
    )


def _template(
    module: Module, arguments: Sequence[ast.expr]
) -> tuple[str, list[ast.expr], set[ast.expr]]:
    """A print's text however it is formatted, its values, and the variables that held its text."""
    text, values, variables = [], [], set[ast.expr]()
    pending = list(reversed(arguments))
    while pending:
        part = pending.pop()
        if part not in variables and (written := _text_behind(module, part)):
            variables.add(part)
            part = written
        match part:
            case ast.Constant(str(literal)):
                text.append(literal)
            case ast.JoinedStr(parts) | ast.Tuple(parts):
                pending += reversed(parts)
            case ast.FormattedValue(value, _, specification):
                pending += filter(None, [specification, value])
            case ast.BinOp(ast.Constant(str()) as repeated, ast.Mult()):
                pending.append(repeated)
            case ast.BinOp(left, ast.Add() | ast.Mod(), right):
                pending += [right, left]
            case ast.Call(ast.Attribute(template, "format"), given, named):
                pending += [*(each.value for each in named), *given, template]
            case other:
                text.append("{}")
                values.append(other)
    return " ".join(text), values, variables


def _text_behind(module: Module, part: ast.expr) -> ast.expr | None:
    """The string, or the formatting of one, that a variable or a helper's call stands for."""
    held = source(Term(module, part))
    is_elsewhere = held.module is module and held.node is not part
    return held.node if is_elsewhere and _is_text(held.node) else None


def _is_text(node: ast.AST) -> TypeGuard[ast.expr]:
    match node:
        case ast.BinOp(first) | ast.Call(ast.Attribute(first, "format")):
            return _is_text(first)
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)
