"""One validation, from two trees to a report."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from reviewer.engine.caches import digest
from reviewer.engine.config import find_root, load_settings
from reviewer.errors import ReviewerError
from reviewer.git import Repository
from reviewer.trees import CommitTree, DiskTree, Tree
from reviewer.validation.catalogue import CHANGED, Model, choose_models
from reviewer.validation.change import Coverage, FrontendChange, Missed
from reviewer.validation.comparison import Comparison
from reviewer.validation.frontends import FrontendPackage, find_frontends
from reviewer.validation.options import Options
from reviewer.validation.results import (
    Gap,
    ModelResult,
    ProbeFailure,
    Shard,
    Tally,
    Validation,
    in_order,
    in_report_order,
)
from reviewer.validation.supervisor import OnStage
from reviewer.validation.targets import CPU
from reviewer.validation.validator import compare
from reviewer.validation.worker.routes import ROUTES
from reviewer.validation.workspace import Workspace, open_workspace

R = TypeVar("R", ModelResult, ProbeFailure, Tally)

_COMPILER_FOLDERS = ("python/tvm", "src", "include")
_NAMED_FILES = 3


@dataclass(frozen=True)
class Session:
    """`helper` is the project's name for `try_infer_value`."""

    root: Path
    helper: str
    options: Options
    workspace: Workspace
    say: OnStage
    _turns: Iterator[int] = field(default_factory=count)

    def changes(self, base: Tree, head: Tree) -> list[FrontendChange]:
        """One for each frontend package, changed or not."""
        return [
            FrontendChange(
                *(FrontendPackage.read(folder, tree, self.helper) for tree in (base, head))
            )
            for folder in find_frontends(self.root, head, self.options.frontend)
        ]

    def models(self, change: FrontendChange) -> list[Model]:
        """Those that fall to this shard. Each has a part of the probes."""
        options = self.options
        if unknown := {*options.routes} - ROUTES[change.head.ir].keys():
            raise ReviewerError(f"{change.head.ir.title()} has no {min(unknown)} route")
        chosen = choose_models(options.models, options.routes, change.files)
        return [e for e in chosen if e.origin == CHANGED or options.shard.has(next(self._turns))]

    def compare(self, change: FrontendChange, models: Sequence[Model]) -> Comparison:
        return compare(change, models, self.workspace, self.options, self.say)

    def report(self, compared: Sequence[tuple[FrontendChange, Comparison]]) -> Validation:
        reports = [self._report(*each) for each in compared]
        whole = Validation(
            [model for each in reports for model in each.models],
            in_order(gap for each in reports for gap in each.not_run),
            list(dict.fromkeys(note for each in reports for note in each.notes)),
            list(dict.fromkeys(problem for each in reports for problem in each.problems)),
            in_order(gap for each in reports for gap in each.not_reached),
            [failure for each in reports for failure in each.failures],
            [failure for each in reports for failure in each.old_failures],
            [tally for each in reports for tally in each.operators],
        )
        problems = self._problems(whole.models) if compared else ["Nothing in a frontend changes."]
        return in_report_order(replace(whole, problems=[*whole.problems, *problems]))

    def _report(self, change: FrontendChange, found: Comparison) -> Validation:
        """Its paths start at the repository."""
        start = f"{Path(os.path.relpath(change.head.folder, self.root)).as_posix()}/"
        start = start.removeprefix("./")
        coverage = Coverage(found.base_hits, found.head_hits)
        return Validation(
            [_with_paths(each, start) for each in found.results.values()],
            [_gap(each, start) for each in change.gaps(coverage)],
            found.notes,
            found.problems,
            [_gap(each, start) for each in change.inner_gaps(coverage)],
            [_with_paths(each, start) for each in found.failures],
            [_with_paths(each, start) for each in found.old_failures],
            [_with_paths(each, start) for each in found.tallies],
        )

    def _problems(self, models: Sequence[ModelResult]) -> Iterator[str]:
        if self.options.shard.count > 1 and all(each.cases is not None for each in models):
            return  # Probes run on the CPU, and the other models fell to other shards.
        if any(each.ran_on not in (None, CPU) for each in models):
            return
        if self.options.require_gpu:
            yield "No model ran on the GPU."
        elif self.options.target == "cuda" and not any(each.compiled_only_for for each in models):
            yield "No model compiled for CUDA."


def validate_working_tree(base: str, options: Options, say: OnStage) -> Validation:
    repository, disk = Repository.around(Path.cwd()), DiskTree()
    commit = repository.commit(base)
    helper = load_settings(find_root([Path.cwd()], disk), disk).resolver.helper
    with open_workspace(options) as workspace:
        session = Session(repository.root, helper, options, workspace, say)
        changes = session.changes(CommitTree(repository, commit), disk)
        chosen = [each for each in changes if each.files]
        notes = list(_unseen(repository, commit, changes))
        if not chosen:
            if not (options.models or options.compiles_identical_ir):
                problem = f"No frontend differs from {base}; name another commit with --base."
                return Validation([], notes=notes, problems=[problem])
            chosen = changes[:1]
            notes.append(f"The frontend is the same as at {base}.")
        for each in chosen:
            if "__init__.py" not in each.base.files:
                raise ReviewerError(f"{base} has no {each.head.folder} to compare with")
        compared = [(each, session.compare(each, session.models(each))) for each in chosen]
        report = session.report(compared)
        return replace(report, notes=[*notes, *report.notes], shard=_shard(chosen, options))


def _shard(changes: Sequence[FrontendChange], options: Options) -> Shard | None:
    if options.shard.count == 1:
        return None
    versions = [each.identity for change in changes for each in (change.base, change.head)]
    asked = options.models, options.routes, options.budget, options.target
    return replace(options.shard, run=digest(*versions, repr(asked)))


def _unseen(repository: Repository, base: str, changes: Sequence[FrontendChange]) -> Iterator[str]:
    """Only the frontend is swapped: the rest of TVM is the installed one on both sides."""
    names = [
        path.relative_to(repository.root).as_posix()
        for path in repository.changed_paths(base)
        if any(path.is_relative_to(repository.root / each) for each in _COMPILER_FOLDERS)
        and not any(path.is_relative_to(each.head.folder) for each in changes)
        and "__pycache__" not in path.parts
    ]
    if names:
        more = f" and {len(names) - _NAMED_FILES} more" * (len(names) > _NAMED_FILES)
        listed = ", ".join(f"`{name}`" for name in names[:_NAMED_FILES])
        yield f"Changes outside the frontend were not compared: {listed}{more}."


def _gap(missed: Missed, start: str) -> Gap:
    file, lines, what = missed
    return Gap(start + file, lines[0], lines[-1], what)


def _with_paths(record: R, start: str) -> R:
    lines = {name: vars(record).get(name) for name in ("frontend_line", "changed_line")}
    paths: dict[str, Any] = {name: start + line for name, line in lines.items() if line}
    if ran := vars(record).get("changed_lines_run"):
        paths["changed_lines_run"] = [start + each for each in ran]
    return replace(record, **paths)
