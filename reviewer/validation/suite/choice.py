"""Chooses the tests that a change adds or edits, and those that use a converter that it touches."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reviewer.errors import ReviewerError
from reviewer.validation.report import Shard
from reviewer.validation.suite.edits import differing_tests
from reviewer.validation.suite.files import SuiteFile
from reviewer.validation.suite.spellings import Spelling
from reviewer.worker.protocol import Collected

# How many of a file's tests are run when the change is to code that all of them run.
SAMPLE = 20


@dataclass
class Choice:
    """The test functions chosen from one file.

    Of a parametrised test in `using`, only the parameters that name the operator may be run.
    """

    file: SuiteFile
    spellings: Sequence[Spelling] = ()
    edited: Collection[str] = ()
    using: Collection[str] = ()
    sampled: Collection[str] = ()
    is_unreadable: bool = False

    @classmethod
    def of(cls, file: SuiteFile, spellings: Sequence[Spelling], shared: Collection[str]) -> Choice:
        """`shared` has the routes whose shared code changes."""
        ours = [each for each in spellings if each.route in file.routes]
        is_shared = any(each in shared for each in file.routes)
        if not (ours or is_shared or file.is_edited):
            return cls(file)
        if (outline := file.head) is None:
            return cls(file, is_unreadable=True)
        tests = outline.tests
        using = {name for name in tests if any(e.is_used_by(outline, tests[name]) for e in ours)}
        names = list(tests) if is_shared else []
        sampled = {names[turn * len(names) // SAMPLE] for turn in range(SAMPLE if names else 0)}
        return cls(file, ours, differing_tests(outline, file.base), using, sampled)

    @property
    def needs_collecting(self) -> bool:
        """An edited file is collected even if no test is chosen, as collecting it may fail."""
        return bool(self.using or self.sampled) or self.file.is_edited or self.is_unreadable

    def among(self, collected: Sequence[Collected]) -> list[str]:
        functions: dict[str, list[Collected]] = {}
        for each in collected:
            functions.setdefault(self.file.name_of(each.test), []).append(each)
        return [each.test for name, alike in functions.items() for each in self._of(name, alike)]

    def _of(self, name: str, alike: list[Collected]) -> list[Collected]:
        if name in self.edited:
            return alike
        naming = [e for e in alike if any(each.is_among(e.words) for each in self.spellings)]
        if name in self.using:
            return naming or alike
        if self.file.head and name not in self.file.head.tests and self.file.is_edited:
            # A generated test, like ONNX's backend tests, has no source, so go by its name.
            words = f"_{name.rpartition('::')[2].lower()}_"
            names = (each.lower() for spelling in self.spellings for each in spelling.names)
            return alike if any(f"_{each}_" in words for each in names) else []
        return naming or (alike[:1] if name in self.sampled else [])


@dataclass
class Whole:
    """A shard's share of one file's tests.

    `named` has node ids without the file, where "" means all. The tests of `by_operator` are added.
    """

    file: SuiteFile
    named: Sequence[str]
    shard: Shard
    by_operator: Choice | None = None
    edited: Collection[str] = ()
    needs_collecting = True

    def among(self, collected: Sequence[Collected]) -> list[str]:
        chosen: dict[str, None] = {}
        for name in self.named:
            pattern = re.compile(
                rf"{re.escape(f'{self.file.name}::{name}')}($|::|\[)" if name else ""
            )
            if (
                not (found := [each.test for each in collected if pattern.match(each.test)])
                and name
            ):
                raise ReviewerError(f"{self.file.name} has no test `{name}`")
            chosen.update(dict.fromkeys(found))
        if self.by_operator:
            chosen.update(dict.fromkeys(self.by_operator.among(collected)))
        return [each for turn, each in enumerate(chosen) if self.shard.has(turn)]
