"""The top-level names of a Python file, found without parsing its functions and classes.

A frontend leans on dozens of TVM's files, and parsing them would take longer than all the rules.
"""

from __future__ import annotations

import ast
import re
from functools import lru_cache
from typing import NamedTuple

from reviewer.api import Definition, walk_scope

_COMMENT_OR_STRING = re.compile(
    r"#.*(?:\n#.*)*"
    r'|"""[^"\\]*(?:(?:\\[\s\S]|"(?!""))[^"\\]*)*"""'
    r"|'''[^'\\]*(?:(?:\\[\s\S]|'(?!''))[^'\\]*)*'''"
    r'|"[^"\\\n]*(?:\\[\s\S][^"\\\n]*)*"'
    r"|'[^'\\\n]*(?:\\[\s\S][^'\\\n]*)*'"
)
_BEFORE_STATEMENT = re.compile(r"\n(?=[\w@])")
_DEFINITION = re.compile(r"(?:def|class|async +def) +(\w+)")
_GLOBAL = re.compile(r"global ([\w, ]+)")
# These make names wherever they stand; the others only at the top level.
_MAKERS = ("_init_api", "init_ffi_api", "globals()", "sys.modules")
_TOP_LEVEL_MAKERS = ("exec(", "locals()", "vars()", "setattr(", "__path__", "(__name__")


class Defined(NamedTuple):
    """A `def` or a `class` with its decorators, not parsed yet."""

    code: str


class Imported(NamedTuple):
    """`module` may start with dots. `name` is None for the module itself."""

    module: str
    name: str | None


class Bound(NamedTuple):
    """`value` is None where it cannot be told. Only star imports after the first few replace it."""

    value: Defined | Imported | None
    stars_before: int


class Outline:
    """`is_open` says that the file may have names that its source does not show."""

    def __init__(self, text: str) -> None:
        self.names: dict[str, Bound] = {}
        self.stars: list[str] = []
        self._all: set[str] | None = None
        self._mentions_of_all = 0
        code = _COMMENT_OR_STRING.sub(_shorten, text.replace("\f", ""))
        self.is_open = any(each in code for each in _MAKERS)
        try:
            self._read(code)
        except (SyntaxError, ValueError, RecursionError):
            self.names, self.stars, self.is_open = {}, [], True
            self._all, self._mentions_of_all = None, 0
        self.is_open |= "__getattr__" in self.names
        for declared in _GLOBAL.findall(code):
            for name in declared.split(","):
                self._bind(name.strip(), None)

    def exports(self, name: str) -> bool | None:
        """Whether `import *` would take such a name. None if `__all__` is computed."""
        if not self._mentions_of_all:
            return not name.startswith("_")
        return name in self._all if self._all is not None and self._mentions_of_all == 1 else None

    def _read(self, code: str) -> None:
        decorators: list[str] = []
        statements: list[str] = []
        for piece in _BEFORE_STATEMENT.split(code):
            if piece.startswith("@"):
                decorators.append(piece)
            elif definition := _DEFINITION.match(piece):
                self._read_statements(statements)
                self._bind(definition[1], Defined("\n".join([*decorators, piece])))
                decorators, statements = [], []
            else:
                statements.append(piece)
        self._read_statements(statements)

    def _read_statements(self, pieces: list[str]) -> None:
        if not pieces:
            return
        code = "\n".join(pieces)
        self._mentions_of_all += code.count("__all__")
        self.is_open |= any(each in code for each in _TOP_LEVEL_MAKERS)
        for statement in ast.parse(code).body:
            match statement:
                case ast.Import() | ast.ImportFrom():
                    self._read_import(statement)
                case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
                    listed = [getattr(each, "value", None) for each in items]
                    if all(isinstance(each, str) for each in listed):
                        self._all = set(map(str, listed))
                case ast.Assign([ast.Name(name)]):
                    self._bind(name, None)
                case ast.Expr():
                    pass
                case _:
                    self._read_other(statement)

    def _read_other(self, statement: ast.stmt) -> None:
        for node in walk_scope(statement):
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._read_import(node, is_certain=False)
            elif isinstance(node, Definition):
                self._bind(node.name, None)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._bind(node.id, None)

    def _read_import(self, statement: ast.Import | ast.ImportFrom, is_certain: bool = True) -> None:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                name = alias.asname or alias.name.partition(".")[0]
                value = Imported(alias.name if alias.asname else name, None)
            else:
                name = alias.asname or alias.name
                value = Imported("." * statement.level + (statement.module or ""), alias.name)
            if name == "*":
                # Which of several conditional imports runs cannot be told, as of another package.
                self.stars.append(value.module if is_certain else "")
            else:
                is_only_choice = is_certain or name not in self.names
                self._bind(name, value if is_only_choice else None)

    def _bind(self, name: str, value: Defined | Imported | None) -> None:
        self.names[name] = Bound(value, len(self.stars))


def may_bind(text: str, name: str) -> bool:
    """A quick test that spares most files behind a star import from being outlined."""
    return name in text or _binds_unspelled_names(text)


@lru_cache(maxsize=256)
def _binds_unspelled_names(text: str) -> bool:
    signs = ("import *", "import*", "__getattr__", *_MAKERS, *_TOP_LEVEL_MAKERS)
    return any(each in text for each in signs)


def _shorten(found: re.Match[str]) -> str:
    """Drop comments and empty long strings, whose lines could pass for statements."""
    text = found[0]
    if text[0] == "#":
        return ""
    return '""' if "\n" in text else text
