"""Tells new findings from those that an earlier commit already had."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from reviewer.engine.checker import Job
from reviewer.engine.runner import check_files
from reviewer.findings import Diagnostic
from reviewer.git import Repository
from reviewer.trees import CommitTree, Tree


class BaseRevision:
    """The findings at `commit`, worked out for the files that matter, when they are needed."""

    def __init__(self, repository: Repository, commit: str, head: str | None = None) -> None:
        self._tree = CommitTree(repository, commit)
        self._changed = set(repository.changed_paths(commit, head))
        self._fingerprints: dict[Path, Counter[str]] = {}

    @classmethod
    def since(cls, revision: str, folder: Path) -> BaseRevision:
        """For the working tree around `folder`: its merge base with `revision`."""
        repository = Repository.around(folder)
        return cls(repository, repository.merge_base(revision, "HEAD"))

    def new_among(self, diagnostics: Sequence[Diagnostic], job: Job) -> list[Diagnostic]:
        """Those of `job`'s diagnostics that the base had neither in their file nor elsewhere."""
        groups: defaultdict[tuple[Path, str], list[Diagnostic]] = defaultdict(list)
        for diagnostic in diagnostics:
            # A file in a submodule, or one that git ignores, is no part of the change.
            if diagnostic.path in self._changed or self._tree.is_file(diagnostic.path):
                groups[diagnostic.path, diagnostic.fingerprint].append(diagnostic)
        self._learn({path for path, _ in groups}, job)
        new: list[Diagnostic] = []
        for (path, fingerprint), alike in groups.items():
            old = self._fingerprints[path][fingerprint]
            if 0 < old < len(alike):
                alike.sort(key=self._is_on_changed_line(path, job.tree))
            new += alike[old:]
        moved = self._left_their_file(job) if new else Counter()
        kept = set()
        for diagnostic in new:
            moved[diagnostic.fingerprint] -= 1
            if moved[diagnostic.fingerprint] < 0:
                kept.add(id(diagnostic))
        return [diagnostic for diagnostic in diagnostics if id(diagnostic) in kept]

    def _learn(self, paths: Iterable[Path], job: Job) -> None:
        unknown = [path for path in paths if path not in self._fingerprints]
        self._fingerprints |= _count_fingerprints(replace(job, tree=self._tree), unknown)

    def _left_their_file(self, job: Job) -> Counter[str]:
        changed = [p for p in self._changed if p.suffix == ".py" and not job.settings.excludes(p)]
        self._learn(changed, job)
        had_findings = sorted(path for path in changed if self._fingerprints[path])
        left: Counter[str] = Counter()
        for now in check_files(replace(job, with_fixes=False), had_findings):
            # A deleted file has lost its findings, but a broken one may still hold them.
            if not (now.errors and job.tree.is_file(now.path)):
                kept = Counter(each.fingerprint for each in now.diagnostics)
                left += self._fingerprints[now.path] - kept
        return left

    def _is_on_changed_line(self, path: Path, head: Tree) -> Callable[[Diagnostic], bool]:
        before, after = (tree.read(path).splitlines() for tree in (self._tree, head))
        blocks = SequenceMatcher(None, before, after).get_matching_blocks()
        same = {line + 1 for _, start, size in blocks for line in range(start, start + size)}
        return lambda diagnostic: diagnostic.span.start.line not in same


def _count_fingerprints(job: Job, paths: Sequence[Path]) -> dict[Path, Counter[str]]:
    """A file that is missing or broken counts as having no findings."""
    results = check_files(replace(job, with_fixes=False), sorted(paths))
    return {each.path: Counter(d.fingerprint for d in each.diagnostics) for each in results}
