"""Tells new findings from those that an earlier commit already had."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from reviewer.engine.checker import FileResult, Job
from reviewer.engine.last_parsed import is_broken, last_parsed
from reviewer.engine.matching import (
    Copies,
    Identity,
    Matcher,
    check_for,
    copies_like,
    count_copies,
    departed,
)
from reviewer.findings import Diagnostic
from reviewer.git import Repository
from reviewer.trees import CommitTree, OverlayTree, RewoundTree, Tree, real_path


class BaseRevision:
    """The findings at `commit`, worked out for the files and rules that matter, when needed.

    Without a `head`, the change is the working tree's, and `untracked` says whether such files are
    part of it. With one, `beside_disk` says that its tree is a RewoundTree, so the base's is too.
    """

    def __init__(
        self,
        repository: Repository,
        commit: str,
        head: str | None = None,
        *,
        untracked: bool = True,
        beside_disk: bool = False,
    ) -> None:
        self._repository = repository
        self._commit = commit
        self._head = head
        self._untracked = untracked
        self._beside_disk = beside_disk
        self._copies: defaultdict[Path, Counter[Identity]] = defaultdict(Counter)
        self._rules_run: defaultdict[Path, set[str]] = defaultdict(set)
        self._mended: list[Tree] | None = None  # Looked for only once a finding seems new.

    def new_among(self, results: Collection[FileResult], job: Job) -> list[Diagnostic]:
        """Those of `job`'s findings that the base had neither in their file nor elsewhere."""
        self._take_unaffected(results, job)
        new = self._unmatched(results, job)
        if new and self._mended is None:
            self._mended = self._before_breaking(job)
            if self._mended:
                self._rules_run.clear()
                return self._unmatched(results, job)
        return new

    def is_still_broken(self, path: Path, now: Tree) -> bool:
        """Whether the file is in both versions, by any name, and parses in neither."""
        return is_broken(now, path) and is_broken(self._tree, self._former_paths.get(path, path))

    @cached_property
    def _former_paths(self) -> dict[Path, Path]:
        """Of Python files only: a template that is renamed to `.py` was not broken before."""
        renames = self._repository.renames(self._commit, "*.py", self._head)
        return {new: old for old, new in renames.items()}

    @cached_property
    def _tree(self) -> CommitTree:
        return CommitTree(self._repository, self._commit)

    @cached_property
    def _changed(self) -> list[Path]:
        return self._repository.changed_paths(self._commit, self._head, untracked=self._untracked)

    @cached_property
    def _as_it_was(self) -> Tree:
        if self._beside_disk:
            return RewoundTree(self._tree, self._repository.changed_paths(self._commit))
        return self._tree if self._head else RewoundTree(self._tree, self._changed)

    @property
    def _versions(self) -> list[Tree]:
        """The trees to compare with. A finding is old if any of them has it."""
        return [*(self._mended or ()), self._as_it_was]

    def _unmatched(self, results: Collection[FileResult], job: Job) -> list[Diagnostic]:
        found = [diagnostic for result in results for diagnostic in result.diagnostics]
        matcher = Matcher(lambda path: self._versions[0].read(self._target(path, job)), job.tree)
        new = matcher.unmatched(found, self._copies_of(found, {each.path for each in found}, job))
        if not new:
            return []
        changed = (path for path in self._changed if self._is_counted(path, job))
        copies = count_copies(found)
        now = {result.path: copies[result.path] for result in results if not result.errors}
        moved = departed(self._copies_of(new, changed, job), now, job)
        return matcher.unmatched(new, moved, in_any_file=True)

    def _before_breaking(self, job: Job) -> list[Tree]:
        """The base, with each broken file that the change mends or moves as it last parsed."""
        changed = set(self._changed)
        changed |= {link for link, target in self._tree.links().items() if target in changed}
        history = {
            path: versions
            for path in changed
            if path.suffix == ".py" or path in self._copies  # A hook also gets scripts.
            if is_broken(self._tree, path) and not is_broken(job.tree, path)
            if (versions := last_parsed(self._repository, self._commit, self._tree.resolve(path)))
        }
        return [
            OverlayTree(
                self._as_it_was, {path: each[side % len(each)] for path, each in history.items()}
            )
            for side in range(max(map(len, history.values()), default=0))
        ]

    def _take_unaffected(self, results: Iterable[FileResult], job: Job) -> None:
        """Reuse a result for the base if none of the files that it read has changed."""
        is_same = cache(lambda each: each.is_current(self._as_it_was))
        for result in results:
            path = result.path
            is_wanted = result.diagnostics and not result.errors and path not in self._rules_run
            if is_wanted and self._tree.is_file(path) and all(map(is_same, result.inputs)):
                self._copies[path] = Counter(map(Identity.of, result.diagnostics))
                self._rules_run[path] = set(job.rules)

    def _copies_of(self, like: Collection[Diagnostic], paths: Iterable[Path], job: Job) -> Copies:
        """What the base had of these findings. A missing or broken file counts as having none."""
        rules = {diagnostic.rule for diagnostic in like}
        targets = {path: self._target(path, job) for path in paths}
        if due := {path for path in targets.values() if rules - self._rules_run[path]}:
            files = list(filter(self._tree.is_file, due))
            for tree in self._versions:
                for result in check_for(rules, replace(job, tree=tree), files):
                    self._copies[result.path] |= Counter(map(Identity.of, result.diagnostics))
                    self._rules_run[result.path] |= rules
        return copies_like(like, {path: self._copies[target] for path, target in targets.items()})

    def _target(self, path: Path, job: Job) -> Path:
        """A new link is compared with what it leads to."""
        return path if self._tree.is_file(path) else real_path(job.tree, path)

    def _is_counted(self, path: Path, job: Job) -> bool:
        """Whether the base's findings in `path` count. A link's are counted in its target."""
        target = self._tree.resolve(path)
        is_own = target == path or target.suffix != ".py"
        return path.suffix == ".py" and is_own and not job.settings.excludes(path)
