"""A file while one rewrite works on it."""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path
from random import Random

from .library import Library
from .scopes import Scope, functions_in
from .syntax import Function, clauses

_USUAL_SHARE = 0.7


class Draft:
    """`users` holds, for a statement that several others share, the lines of those others."""

    def __init__(self, path: Path, text: str, library: Library) -> None:
        self.path = path
        self.library = library
        self.tree = ast.parse(text)
        self.places = 0
        self.random = Random(0)
        self.users: defaultdict[ast.AST, list[int]] = defaultdict(list)
        # The variables that a call may rebind, as some function declares them global or nonlocal.
        self.shared_variables: set[str] = set()
        self._taken = set(re.findall(r"\w+", text))
        self._numbers: Counter[str] = Counter()

    def begin(self, rewrite: str, seed: int) -> None:
        self.random.seed(f"{seed} {rewrite} {self.path.name}")
        declarations = (c for c in clauses(self.tree) if isinstance(c, ast.Global | ast.Nonlocal))
        self.shared_variables = {name for each in declarations for name in each.names}

    def takes(self, share: float = _USUAL_SHARE) -> bool:
        """Decide at random whether to rewrite an eligible place, and count it if so."""
        is_taken = self.random.random() < share
        self.places += is_taken
        return is_taken

    def fresh(self, stem: str, *, numbered: bool = True) -> str:
        """A name that the file does not have yet."""
        name = None if numbered else stem
        while name is None or name in self._taken:
            self._numbers[stem] += 1
            name = f"{stem}{self._numbers[stem]}"
        self._taken.add(name)
        return name

    def functions(self) -> list[tuple[Function, Scope]]:
        return list(functions_in(Scope(self.tree), self.tree))

    def define(self, statements: list[ast.stmt]) -> None:
        """Add statements to the module, above all code that could use them."""
        body = self.tree.body
        start = int(ast.get_docstring(self.tree) is not None)
        while start < len(body) and isinstance(body[start], ast.Import | ast.ImportFrom):
            start += 1
        body[start:start] = statements

    @cached_property
    def assigned_attributes(self) -> set[str]:
        attributes = (each for each in ast.walk(self.tree) if isinstance(each, ast.Attribute))
        return {each.attr for each in attributes if not isinstance(each.ctx, ast.Load)}
