"""What a rule is: a function, with its documentation and its examples."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from reviewer.analysis.module import Module
from reviewer.findings import Finding, Severity

Check = Callable[[Any, Module], Iterable[Finding]]
Selector = Callable[[Module], Iterable[ast.AST]]


class Example:
    """Code that is both a rule's test and its documentation. Each text is dedented.

    `fixed` is the file after all of the rule's fixes; leave it out where there is no fix.
    `files` holds the rest of the project, by path.
    """

    def __init__(
        self,
        code: str,
        *,
        fixed: str | None = None,
        path: str = "converter.py",
        files: Mapping[str, str] | None = None,
    ) -> None:
        self.path = path
        self._code = code
        self._fixed = fixed
        self._files = files or {}

    @property
    def code(self) -> str:
        return _tidy(self._code)

    @property
    def fixed(self) -> str | None:
        return None if self._fixed is None else _tidy(self._fixed)

    @property
    def files(self) -> dict[str, str]:
        return {name: _tidy(text) for name, text in self._files.items()}


@dataclass(frozen=True)
class Rule:
    """Made by the `rule` decorator."""

    name: str
    severity: Severity
    default: bool
    docs: str
    bad: Sequence[Example]
    good: Sequence[Example]
    run: Callable[[Module], Iterable[Finding]]

    @property
    def summary(self) -> str:
        return _first_paragraph(self.docs)

    @property
    def why_it_matters(self) -> str:
        return _first_paragraph(self.docs.partition("## Why it matters")[2]) or self.summary


def rule(
    name: str,
    *,
    on: type[ast.AST] | tuple[type[ast.AST], ...] | Selector,
    only_in: Callable[[Module], bool] | None = None,
    severity: Severity = Severity.WARNING,
    default: bool = True,
    bad: Sequence[Example] = (),
    good: Sequence[Example] = (),
) -> Callable[[Check], Rule]:
    """Make a rule of `check(node, module)`, which yields findings.

    `on` gives the nodes: their types, or a function of the module such as `calls_to("print")`.
    `only_in` passes over whole files. The docstring is the rule's page, in Markdown, and its
    first paragraph the summary.
    """
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name):
        raise ValueError(f"a rule's name is lower-case words joined by hyphens, not {name!r}")

    def candidates(module: Module) -> Iterable[ast.AST]:
        if isinstance(on, tuple):
            return module.syntax.nodes(*on)
        return module.syntax.nodes(on) if isinstance(on, type) else on(module)

    def make(check: Check) -> Rule:
        def run(module: Module) -> Iterable[Finding]:
            if only_in is None or only_in(module):
                for node in candidates(module):
                    yield from check(node, module)

        return Rule(name, severity, default, inspect.getdoc(check) or "", bad, good, run)

    return make


def calls_to(*names: str) -> Selector:
    """Select calls whose callee ends in one of `names`, or is an alias of one."""
    return lambda module: module.names.calls(*names)


def _first_paragraph(text: str) -> str:
    return " ".join(text.strip().partition("\n\n")[0].split())


def _tidy(code: str) -> str:
    return dedent(code).lstrip("\n")
