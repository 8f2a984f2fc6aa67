"""Which files are worth reading in a search for callers, judging by their text alone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from reviewer.analysis.files import TooWideError, import_stem, texts_with
from reviewer.api import Module, Project, per_project

_LOADERS = (
    *("import_module", "__import__", "from_file_location", "runpy"),
    *("sys.executable", '"python', "'python"),
)
_REFLECTION = ("getattr", "getmembers", "vars")


def possible_importers(module: Module, name: str) -> list[Path]:
    """The other files that may get at `name` in `module`, judging by their text."""
    return _possible_importers(module.project, (module.path, name))


@per_project
def _possible_importers(project: Project, request: tuple[Path, str]) -> list[Path]:
    home, name = request
    stem = import_stem(home)
    found = [*_taking_any_name(project, stem)]
    for path, text in texts_with(project, stem).items():
        if path != home and has_word(text, name) and has_word(text, stem):
            found.append(path)
    # `from . import name` does not spell the package.
    if home.stem == "__init__":
        found += (each for each in texts_with(project, name) if each.is_relative_to(home.parent))
    return [each for each in dict.fromkeys(found) if each != home]


@per_project
def _taking_any_name(project: Project, stem: str) -> list[Path]:
    """The files that may take any name from a module without spelling it."""
    ways = re.compile(rf"{re.escape(stem)}(\s+import\s+\*|\.__dict__|[,)])")
    texts = texts_with(project, stem).items()
    return [path for path, text in texts if any(map(_exposes_every_name, ways.finditer(text)))]


def has_word(text: str, word: str) -> bool:
    # A pattern that opens with `\b` is searched for many times more slowly.
    ends = re.finditer(rf"{re.escape(word)}\b", text) if word in text else ()
    return any(not text[max(each.start() - 1, 0) : each.start()].isidentifier() for each in ends)


def possible_fixture_users(module: Module, fixture: str) -> list[Path]:
    """Any file may ask for a fixture without importing it."""
    texts = texts_with(module.project, fixture)
    asks = re.compile(rf"""def \w+\([^)]*\b{fixture}\b|["']{fixture}["']""")
    is_shared = module.path.stem == "conftest" or "def test" not in module.source.text
    return [
        path
        for path, text in texts.items()
        if (is_shared or path == module.path or module.path.stem in text) and asks.search(text)
    ]


def _exposes_every_name(match: re.Match[str]) -> bool:
    """Whether it is a star import, a `__dict__`, or the module given to `getattr` or `vars`."""
    before = match.string[max(match.start() - 40, 0) : match.start()].rstrip("._")
    opening = re.search(r"(\w+)\([\w.]*$", before)
    return len(match[1]) > 1 or (opening is not None and opening[1] in _REFLECTION)


def possible_loaders(module: Module) -> Iterator[Path]:
    """The other files that may import or run `module`, judging by their text."""
    stem = run_name(module)
    texts = texts_with(module.project, stem)
    word = re.escape(stem)
    imported = re.compile(rf"\b(import|from) [\w., (]*\b{word}\b|^\s+{word}(,| as |$)")
    for path, text in texts.items():
        lines = (line for line in text.split("\n") if stem in line)
        if path != module.path and (any(map(imported.search, lines)) or has_loader(text)):
            yield path


def has_loader(text: str) -> bool:
    return any(word in text for word in _LOADERS)


def run_name(module: Module) -> str:
    """The last part of the name that imports a file, or that `python -m` runs it by."""
    return import_stem(module.path.parent if module.path.stem == "__main__" else module.path)


def parsed(project: Project, paths: Iterable[Path]) -> Iterator[Module]:
    """Raises TooWideError at a file that does not parse."""
    for path in paths:
        if (module := project.module(path)) is None:
            raise TooWideError
        yield module
