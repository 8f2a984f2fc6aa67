"""The findings that a project has accepted, and which of today's findings those are."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from reviewer.engine.baseline_file import FILE_NAME, parse
from reviewer.engine.baseline_history import BaselineHistory
from reviewer.engine.checker import Job
from reviewer.engine.matching import Copies, Identity, Matcher, copies_like, count_copies, departed
from reviewer.errors import ReviewerError
from reviewer.findings import Diagnostic
from reviewer.settings import Settings
from reviewer.trees import Tree


@dataclass(frozen=True)
class Baseline:
    """`data` is the file as it was read; None if there is none. `head` is its commit, if any."""

    file: Path
    entries: Copies
    data: bytes | None
    head: str | None = None

    @classmethod
    def load(cls, settings: Settings, tree: Tree, head: str | None = None) -> Baseline:
        file = settings.root / FILE_NAME
        try:
            data = tree.read(file)
        except OSError as error:
            if isinstance(error, FileNotFoundError) and (head or not file.is_symlink()):
                return cls(file, {}, None)
            raise ReviewerError(f"{file} cannot be read: {error.strerror}") from None
        return cls(file, parse(data, file), data, head)

    def unaccepted(
        self, diagnostics: Sequence[Diagnostic], job: Job, new: Sequence[Diagnostic] | None = None
    ) -> list[Diagnostic]:
        """Those that no entry excuses. `diagnostics` are all the findings of one or more files.

        `new` has those that a base revision lacked, and limits the result to them.
        """
        history = BaselineHistory(self.file, self.head)
        entries = copies_like(diagnostics if new is None else new, self.entries)
        if not all(map(job.tree.is_file, entries)):
            entries = renamed(entries, history.renames)
        matcher = Matcher(history.read, job.tree)
        now = count_copies(diagnostics)
        if new is not None:
            # The old copies use up their entries, and the base has already excused what moved.
            added = count_copies(new)
            spare = {path: entries[path] - (now[path] - added[path]) for path in entries}
            return matcher.unmatched(new, spare)
        left = matcher.unmatched(diagnostics, entries)
        moved = departed(copies_like(left, entries), now, job)
        return matcher.unmatched(left, moved, in_any_file=True)


def renamed(entries: Copies, renames: Mapping[Path, Path]) -> defaultdict[Path, Counter[Identity]]:
    moved: defaultdict[Path, Counter[Identity]] = defaultdict(Counter)
    for path, copies in entries.items():
        moved[renames.get(path, path)] |= copies
    return moved
