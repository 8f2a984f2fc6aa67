"""Which operators a change affects: those whose converters reach other code than before."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from reviewer.converters.importers import OPSETS, Importer
from reviewer.converters.loading import loaded_files, may_load
from reviewer.validation.change.diff import FrontendChange
from reviewer.validation.change.versions import Code, Version, folder_of
from reviewer.validation.trial import Subject


def affected_operators(change: FrontendChange) -> list[Subject]:
    """The operators whose converter code differs between the versions, sorted."""
    names = change.files_with_new_code
    return _affected(*versions_of(change), names or change.files, as_written=not names)


@lru_cache(maxsize=2)
def versions_of(change: FrontendChange) -> tuple[Version, Version]:
    """The base and the head, with the importers that the change may affect."""
    among, as_written = files_at_stake(change), not change.files_with_new_code
    base, head = (Version(e, among, as_written=as_written) for e in (change.base, change.head))
    return base, head


def files_at_stake(change: FrontendChange) -> set[Path]:
    """The files that may import a changed file. The others need not be parsed."""
    folder = folder_of(change.head)
    texts = {
        folder / name: "\n".join(
            each.files.get(name, b"").decode(errors="ignore") for each in (change.base, change.head)
        )
        for name in {*change.base.files, *change.head.files}
        if name.endswith(".py")
    }
    changed = {folder / name for name in change.files}
    return may_load(texts, changed) if changed <= texts.keys() else set(texts)


def _affected(base: Version, head: Version, names: list[str], as_written: bool) -> list[Subject]:
    found: list[Subject] = []
    for route in {*base.importers, *head.importers}:
        old = base.importers.get(route)
        if old and _fails_to_load(old, head, names):
            found += _indirect([old])
        else:
            found += _compare(route, base, head, names, as_written)
    return sorted(found)


def _indirect(importers: Iterable[Importer]) -> Iterator[Subject]:
    for each in importers:
        yield from (Subject(each.route, name, is_directly_changed=False) for name in each.operators)


def _fails_to_load(old: Importer, head: Version, names: Iterable[str]) -> bool:
    paths = (head.folder / name for name in names if name.endswith(".py"))
    broken = {
        each for each in paths if head.project.is_file(each) and not head.project.module(each)
    }
    if not broken:
        return False
    # The head may import a broken file that the base does not have.
    intact = filter(None, (head.project.module(each.path) for each in old.modules))
    loaded = (loaded_files(each, through_packages=True) for each in (old.modules, intact))
    return any(broken & each for each in loaded)


def _compare(
    route: str, base: Version, head: Version, names: list[str], as_written: bool
) -> Iterator[Subject]:
    importers = [each.importers[route] for each in (base, head) if route in each.importers]
    loads_change = any(head.folder / name in each.files for each in importers for name in names)
    has_new_data = any(_reads_data(each, names) for each in importers)
    if not loads_change and not has_new_data:
        return
    (old_shared, old), (new_shared, new) = _code(base, route), _code(head, route)
    mentioned = _newly_mentioned(old_shared, new_shared)
    others = []
    for name in {*old, *new}:
        before, after = old.get(name, {}), new.get(name, {})
        opsets = tuple(each for each in OPSETS if before.get(each) != after.get(each))
        if repr(name) in mentioned or len(opsets) == len(OPSETS):
            yield Subject(route, name, is_new=name not in old)
        elif opsets:
            yield Subject(route, name, opsets)
        else:
            others.append(name)
    # A changed comment outside all functions, such as a file's header, belongs to every operator.
    is_stray = as_written and len(others) == len(new)
    if old_shared != new_shared or has_new_data or is_stray:
        yield from (Subject(route, name, is_directly_changed=False) for name in others)


def _code(version: Version, route: str) -> tuple[Code, dict[str, dict[int, Code]]]:
    """What the importer runs for any model, and for each operator at each opset."""
    if (importer := version.importers.get(route)) is None:
        return frozenset(), {}
    by_operator = {}
    for name in importer.operators:
        by_operator[name] = {
            opset: code
            for opsets, pieces in importer.code(name)
            for code in [version.code(importer, pieces)]
            for opset in opsets
        }
    return version.code(importer, importer.shared.pieces), by_operator


def _newly_mentioned(old: Code, new: Code) -> set[str]:
    """The words that came or went, as when an operator joins one of the importer's lists."""
    before, after = (Counter(w for each in code for w in each.words) for code in (old, new))
    return {*(before - after), *(after - before)}


def _reads_data(importer: Importer, names: Iterable[str]) -> bool:
    """Whether the importer's code mentions one of these files that is not Python."""
    data = [Path(name).name for name in names if not name.endswith(".py")]
    texts = (importer.project.text(path) or "" for path in importer.files)
    return bool(data) and any(name in text for text in texts for name in data)
