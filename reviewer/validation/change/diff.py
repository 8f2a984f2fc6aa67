"""Which places a change touches, and which of those the models did not run."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from reviewer.errors import UnreadableSourceError
from reviewer.source import Source
from reviewer.validation.change.coverage import NEVER_RAN, Instrumented, Place
from reviewer.validation.change.frontends import FrontendPackage

Hits = Mapping[str, Collection[int]]
Missed = tuple[str, range, str]

_HAS_NO_PLACE = "the change is to imports, data or code that does not parse"
_IS_REBOUND = "an imported name now means something else; its uses were not followed"


class Coverage(NamedTuple):
    """The places that ran, by file, in each version."""

    base: Hits
    head: Hits


class Touched(NamedTuple):
    """A changed place. One that was deleted is a place in the base.

    `line` is a line that the change wrote, or for a deletion the head's line that follows.
    """

    file: str
    number: int
    place: Place
    is_deleted: bool
    line: int

    def ran(self, coverage: Coverage) -> bool:
        return self.number in self._hits(coverage)

    def was_reached(self, coverage: Coverage) -> bool:
        """Whether the code around it ran. If not, that is the gap to report."""
        return self.place.parent is None or self.place.parent in self._hits(coverage)

    def missed(self) -> Missed:
        gap = self.place.gap
        if self.is_deleted:
            gap = f"deleted; at the base, {'it ' if gap == NEVER_RAN else ''}{gap}"
        return self.file, self.place.lines, gap

    def _hits(self, coverage: Coverage) -> Collection[int]:
        return (coverage.base if self.is_deleted else coverage.head).get(self.file, ())


class FrontendChange:
    def __init__(self, base: FrontendPackage, head: FrontendPackage) -> None:
        self.base = base
        self.head = head
        names = sorted({*base.files, *head.files})
        self.files = [name for name in names if base.files.get(name) != head.files.get(name)]

    @cached_property
    def files_with_new_code(self) -> list[str]:
        """The files that differ in more than comments, docstrings and layout."""
        return [name for name in self.files if not self._has_same_code(name)]

    @cached_property
    def touched(self) -> list[Touched]:
        return [each for name in self.files_with_new_code for each in self._touched_in(name)]

    def evidence(self, coverage: Coverage) -> list[Touched]:
        return [each for each in self.touched if each.ran(coverage)]

    def has_written(self, place: str) -> bool:
        """Whether the head's line at `place`, given as file:line, is changed code."""
        file, _, line = place.rpartition(":")
        written = (each for each in self.touched if each.file == file and not each.is_deleted)
        return any(line in map(str, each.place.code) for each in written)

    def lines_run(self, coverage: Coverage) -> set[str]:
        """The changed lines of the head that ran, as file:line."""
        return {f"{e.file}:{e.line}" for e in self.evidence(coverage) if not e.is_deleted}

    def gaps(self, coverage: Coverage) -> Iterator[Missed]:
        """The file, the lines and what did not happen there."""
        yield from self._missed(coverage, inner=False)
        for name in self.files_with_new_code:
            if not any(each.file == name for each in self.touched):
                yield name, range(1, 2), _HAS_NO_PLACE
            elif self.base.instrumented(name):
                for line in _rebinding_lines(self.base.syntax(name), self.head.syntax(name)):
                    yield name, range(line, line + 1), _IS_REBOUND

    def inner_gaps(self, coverage: Coverage) -> Iterator[Missed]:
        """The gaps that lie inside one of `gaps`.

        They are not shown, but merging reports needs them.
        """
        return self._missed(coverage, inner=True)

    def _missed(self, coverage: Coverage, *, inner: bool) -> Iterator[Missed]:
        listed = {(each.file, each.is_deleted, each.number) for each in self.touched}
        for each in self.touched:
            is_nested = (each.file, each.is_deleted, each.place.parent) in listed
            is_inner = is_nested and not each.was_reached(coverage)
            if not each.ran(coverage) and is_inner == inner:
                yield each.missed()

    def _has_same_code(self, name: str) -> bool:
        try:
            return name.endswith(".py") and _is_same(self.base.syntax(name), self.head.syntax(name))
        except (UnreadableSourceError, RecursionError):
            return False

    def _touched_in(self, name: str) -> Iterator[Touched]:
        if self.head.instrumented(name) is None:
            return
        has_base = self.base.instrumented(name) is not None
        old = _code_lines(self.base.source(name)) if has_base else {}
        written: dict[int, Touched] = {}
        deleted: dict[int, Touched] = {}
        for old_lines, new_lines, start in _hunks(old, _code_lines(self.head.source(name))):
            before = _places_on(old_lines, self.base.instrumented(name))
            after = _places_on(new_lines, self.head.instrumented(name))
            for number, place in after.items():
                # Prefer the statement's own line to the `else:` or `def` above it.
                own = new_lines & place.code
                lines = own.intersection(place.lines) or own
                line = min(lines) if lines else written[place.parent or 0].line
                written[number] = Touched(name, number, place, False, line)
            # Old code counts as deleted only if the new code has fewer statements or branches of
            # its kind.
            lost = Counter(e.gap for e in before.values()) - Counter(e.gap for e in after.values())
            for number, place in before.items():
                if place.gap in lost:
                    deleted[number] = Touched(name, number, place, True, start)
        for places in (written, deleted):
            yield from (places[number] for number in sorted(places))


def _places_on(lines: set[int], file: Instrumented | None) -> dict[int, Place]:
    found: dict[int, Place] = {}
    for number, place in enumerate(file.places if file and lines else ()):
        follows_parent = place.parent in found and (place.is_outcome or not place.code)
        if follows_parent or not place.code.isdisjoint(lines):
            found[number] = place
    return found


def _rebinding_lines(base: ast.Module, head: ast.Module) -> set[int]:
    """The imports that bind an old name to something new, which changes code that is not edited."""
    before = {(name, origin) for name, origin, _ in _imports(base)}
    names = {name for name, _ in before}
    return {
        line
        for name, origin, line in _imports(head)
        if name in names and (name, origin) not in before
    }


def _imports(tree: ast.Module) -> Iterator[tuple[str, str, int]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.level} {node.module}" if isinstance(node, ast.ImportFrom) else ""
            for each in node.names:
                yield each.asname or each.name, f"{module} {each.name}", each.lineno


def _is_same(old: object, new: object) -> bool:
    """Whether two syntax trees are equal, ignoring docstrings and positions."""
    if isinstance(old, list) and isinstance(new, list):
        old, new = ([e for e in each if not _is_bare_constant(e)] for each in (old, new))
        return len(old) == len(new) and all(map(_is_same, old, new))
    if isinstance(old, ast.AST) and type(old) is type(new):
        return all(_is_same(getattr(old, e, None), getattr(new, e, None)) for e in old._fields)
    return repr(old) == repr(new)


def _is_bare_constant(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _code_lines(source: Source) -> dict[int, str]:
    """The lines by number, without comments and blanks: commenting code out deletes it."""
    lines = dict(enumerate(source.lines, 1))
    for line, column in source.comments:
        lines[line] = lines[line][: column - 1]
    return {number: text.rstrip() for number, text in lines.items() if text.strip()}


def _hunks(old: dict[int, str], new: dict[int, str]) -> Iterator[tuple[set[int], set[int], int]]:
    """For each hunk: its old lines, its new lines, and where it starts in the new file."""
    old_numbers, new_numbers = list(old), list(new)
    old_texts, new_texts = list(old.values()), list(new.values())
    # With autojunk, difflib would skip common lines such as `else:`, and report some as changed.
    opcodes = SequenceMatcher(None, old_texts, new_texts, autojunk=False).get_opcodes()
    equal = [0, *(each[2] - each[1] if each[0] == "equal" else 0 for each in opcodes), 0]
    for index, (kind, old_start, old_end, new_start, new_end) in enumerate(opcodes):
        if kind == "equal":
            continue
        room, shift = range(-equal[index], equal[index + 2] + 1), 0
        if kind == "insert":
            shift = _best_shift(new, new_start, new_end, room)
        elif kind == "delete":
            shift = _best_shift(old, old_start, old_end, room)
        start = new_numbers[min(new_start + shift, len(new_numbers) - 1)] if new_numbers else 1
        yield (
            set(old_numbers[old_start + shift : old_end + shift]),
            set(new_numbers[new_start + shift : new_end + shift]),
            start,
        )


def _best_shift(lines: dict[int, str], start: int, end: int, room: range) -> int:
    """How far to slide a hunk that repeats its neighbours' lines, and so fits in several places.

    Like git, prefer the place whose edges are least indented, then one set off by blank lines.
    """
    numbers, texts = list(lines), list(lines.values())
    first = last = 0
    while first - 1 in room and texts[start + first - 1] == texts[end + first - 1]:
        first -= 1
    while last + 1 in room and texts[start + last] == texts[end + last]:
        last += 1

    def cost(shift: int) -> tuple[int, int]:
        edges = [each for each in (start + shift, end + shift) if each < len(texts)]
        depth = sum(len(texts[each]) - len(texts[each].lstrip()) for each in edges)
        return depth, sum(numbers[each] - 1 in lines for each in edges)

    return min(range(last, first - 1, -1), key=cost)
