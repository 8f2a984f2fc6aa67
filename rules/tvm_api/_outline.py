"""The top-level names of a Python file, found without parsing its functions and classes.

A frontend leans on dozens of TVM's files, and parsing them would take longer than all the rules.
"""

import ast
import re
from functools import lru_cache
from typing import NamedTuple

from reviewer.analysis.names import (
    NAME_MAKERS,
    TOP_LEVEL_NAME_MAKERS,
    source_order,
    split_dotted,
    star_statements,
)
from reviewer.api import Binding, Function, Names, SyntaxIndex

_COMMENT_OR_STRING = re.compile(
    r"#.*(?:\n#.*)*"
    r'|"""[^"\\]*(?:(?:\\[\s\S]|"(?!""))[^"\\]*)*"""'
    r"|'''[^'\\]*(?:(?:\\[\s\S]|'(?!''))[^'\\]*)*'''"
    r'|"[^"\\\n]*(?:\\[\s\S][^"\\\n]*)*"'
    r"|'[^'\\\n]*(?:\\[\s\S][^'\\\n]*)*'"
)
_BEFORE_STATEMENT = re.compile(r"\n(?=[\w@])")
_DEFINITION = re.compile(r"(?:def|class|async +def) +(\w+)")
_GLOBAL = re.compile(r"(?m)global (\w+(?: *, *\w+)*) *(?:;|$)")


class Defined(NamedTuple):
    """A `def` or a `class` with its decorators, not parsed yet."""

    code: str


class Imported(NamedTuple):
    """`name` is None for the module itself."""

    module: str
    name: str | None


class Outline:
    """A file without the bodies of its definitions. If `is_open`, it may add names at run time."""

    def __init__(self, text: str, module: str, package: str) -> None:
        code = _COMMENT_OR_STRING.sub(_shorten, text.replace("\f", ""))
        self._top_level, self._definitions = _take_out_definitions(code)
        self._globals = set(re.findall(r"\w+", " ".join(_GLOBAL.findall(code))))
        try:
            tree = ast.parse(self._top_level)
        except (SyntaxError, ValueError, RecursionError):
            tree = ast.parse("def __getattr__(name): ...")  # It may have any name.
        self._syntax = SyntaxIndex(tree)
        self._names = Names(self._syntax, module, package)
        self._stars = star_statements(self._syntax)
        self.is_open = (
            any(each in code for each in NAME_MAKERS)
            or any(each in self._top_level for each in TOP_LEVEL_NAME_MAKERS)
            or self.binds("__getattr__")
        )

    def names(self) -> set[str]:
        return set(filter(self.binds, {*re.findall(r"\w+", self._top_level), *self._globals}))

    def binds(self, name: str) -> bool:
        return name in self._globals or bool(self._names.bindings(name))

    def value(self, name: str) -> Defined | Imported | None:
        """What the file binds `name` to, if that can be told."""
        bindings = self._names.bindings(name)
        if not bindings or name in self._globals:
            return None
        last = bindings[-1].node
        is_certain = self._always_runs(last)
        if isinstance(last, ast.alias) and (is_certain or len(bindings) == 1):
            dotted = self._names.imported(last)
            is_member = isinstance(self._syntax.parent(last), ast.ImportFrom)
            return Imported(*split_dotted(dotted)) if is_member else Imported(dotted, None)
        return self._definitions.get(name) if is_certain and isinstance(last, Function) else None

    def stars(self, replacing: str = "") -> list[str]:
        """The modules of the star imports, in order, that stand below any binding of a name."""
        bound = [source_order(each.node) for each in self._names.bindings(replacing)]
        below = (each for each in self._stars if source_order(each) > max(bound, default=(0, 0)))
        # A conditional import may not run, so it gets the empty name of an unknown module.
        sources = [self._names.import_source(e) if self._always_runs(e) else "" for e in below]
        return [] if replacing in self._globals else sources

    def exports(self, name: str) -> bool | None:
        """Whether `import *` would take such a name. None if `__all__` is computed."""
        mentions = self._top_level.count("__all__")
        if not mentions:
            return not name.startswith("_")
        match self._names.bindings("__all__") if mentions == 1 else []:
            case [Binding(target, ast.List(items) | ast.Tuple(items))] if self._always_runs(target):
                listed = [getattr(each, "value", None) for each in items]
                return name in listed if all(isinstance(each, str) for each in listed) else None
        return None

    def _always_runs(self, node: ast.AST) -> bool:
        return self._syntax.parent(self._syntax.statement(node)) is self._syntax.tree


def _take_out_definitions(code: str) -> tuple[str, dict[str, Defined]]:
    """The code with a stub for each top-level function and class, and the last of each name."""
    statements, decorators, definitions = [], [], {}
    for piece in _BEFORE_STATEMENT.split(code):
        if piece.startswith("@"):
            decorators.append(piece)
        elif definition := _DEFINITION.match(piece):
            definitions[definition[1]] = Defined("\n".join([*decorators, piece]))
            statements.append(f"def {definition[1]}(): ...")
            decorators = []
        else:
            statements.append(piece)
    return "\n".join(statements), definitions


def may_bind(text: str, name: str) -> bool:
    """A quick test that spares most files behind a star import from being outlined."""
    return name in text or _binds_unspelled_names(text)


@lru_cache(maxsize=256)
def _binds_unspelled_names(text: str) -> bool:
    signs = ("import *", "import*", "__getattr__", *NAME_MAKERS, *TOP_LEVEL_NAME_MAKERS)
    return any(each in text for each in signs)


def _shorten(found: re.Match[str]) -> str:
    """Drop comments and empty long strings, whose lines could pass for statements."""
    text = found[0]
    if text[0] == "#":
        return ""
    return '""' if "\n" in text else text
