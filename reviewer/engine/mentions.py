"""What a file takes from a module, read from its text so that it need not be parsed.

A module is known here by the last part of its name, and comments and strings count as code. Each
pattern opens with that word, which makes a search many times faster.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

ANY_NAME = "*"
_GAP = r"(?:[\s\\]|#.*\n)"
_IMPORTED = rf"import{_GAP}*(\((?:#.*\n|[^)#])*\)|(?:\\\n|.)*)"
_RELATIVE = re.compile(r"\s*from (\.+)([\w.]*)")
# What stands before the module's name in an assignment.
_TARGETS = re.compile(rf"(?:^|[\n:;])((?: *\w+ *(?::[^=\n]*)?=)+)(?:{_GAP}|\()*(?:\w+\s*\.\s*)*\Z")
_LONGEST_ASSIGNMENT = 200


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def attributes_of(word: str, text: str) -> set[str]:
    return {each[1] for each in _find(word, rf"{_GAP}*\.{_GAP}*(\w+)", text)}


def imported_from(word: str, module: Path, user: Path, text: str) -> set[str]:
    """The names in each `from ...word import`, or ANY_NAME. `word` is "." in `from . import`."""
    names: set[str] = set()
    for found in _find(word, rf"{_GAP}*\b{_IMPORTED}", text):
        relative = _RELATIVE.fullmatch(_line_up_to(found))
        if relative is None or _leads_to(module, user, len(relative[1]), relative[2]):
            names |= {ANY_NAME} if found[1].startswith("*") else words(found[1])
    return names


def aliases_of(word: str, text: str) -> set[str]:
    """What the file calls a module by `import word as alias` or `alias = word`."""
    renamed = _find(word, rf"{_GAP}+as{_GAP}+(\w+) *(?:[,)#;\n]|$)", text)
    aliases = {each[1] for each in renamed}
    for found in _find(word, r"[ )]*(?:[#;\n]|$)", text):
        before = text[max(found.start() - _LONGEST_ASSIGNMENT, 0) : found.start()]
        if "=" in before and (targets := _TARGETS.search(before)):
            aliases.update(re.findall(r"(\w+)[^=]*=", targets[1]))
    return aliases


def _find(word: str, rest: str, text: str) -> Iterator[re.Match[str]]:
    """The match itself is `word` alone."""
    whole = re.escape(word) + (rf"(?<!\w{word})\b" if word.isidentifier() else "")
    return re.finditer(f"{whole}(?={rest})", text)


def _line_up_to(found: re.Match[str]) -> str:
    return found.string[found.string.rfind("\n", 0, found.start()) + 1 : found.end()]


def _leads_to(module: Path, user: Path, level: int, dotted: str) -> bool:
    place = module.parent if module.stem == "__init__" else module.with_suffix("")
    return any(e.joinpath(*dotted.split(".")) == place for e in user.parents[level - 1 : level])
