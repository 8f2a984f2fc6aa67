"""One validation, from two trees to a report."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reviewer.engine.config import find_root, load_settings
from reviewer.errors import ReviewerError
from reviewer.git import Repository
from reviewer.trees import CommitTree, DiskTree, Tree
from reviewer.validation.catalogue import Case, choose_cases, routes_through
from reviewer.validation.change import Coverage, FrontendChange, Missed
from reviewer.validation.frontends import FrontendPackage, find_frontends
from reviewer.validation.options import Options
from reviewer.validation.results import Gap, ModelResult, Validation, in_order
from reviewer.validation.steps import Bench
from reviewer.validation.supervisor import OnStage
from reviewer.validation.targets import CPU
from reviewer.validation.validator import Comparison, compare, open_bench

_COMPILER_FOLDERS = ("python/tvm", "src", "include")
_NAMED_FILES = 3


@dataclass(frozen=True)
class Session:
    """`helper` is the project's name for `try_infer_value`."""

    root: Path
    helper: str
    options: Options
    bench: Bench
    say: OnStage

    def changes(self, base: Tree, head: Tree) -> list[FrontendChange]:
        """One for each frontend package, changed or not."""
        return [
            FrontendChange(
                *(FrontendPackage.read(folder, tree, self.helper) for tree in (base, head))
            )
            for folder in find_frontends(self.root, head, self.options.frontend)
        ]

    def cases(self, change: FrontendChange) -> list[Case]:
        routes = self.options.routes or routes_through(change.files)
        return choose_cases(self.options.models, routes)

    def compare(self, change: FrontendChange, cases: Sequence[Case]) -> Comparison:
        return compare(change, cases, self.bench, self.options, self.say)

    def report(self, compared: Sequence[tuple[FrontendChange, Comparison]]) -> Validation:
        models, gaps, inner = [], [], []
        for change, comparison in compared:
            folder = change.head.folder
            start = f"{Path(os.path.relpath(folder, self.root)).as_posix()}/".removeprefix("./")
            models += [_with_paths(each, start) for each in comparison.results.values()]
            coverage = Coverage(comparison.base_hits, comparison.head_hits)
            gaps += [_gap(each, start) for each in change.gaps(coverage)]
            inner += [_gap(each, start) for each in change.inner_gaps(coverage)]
        notes = list(dict.fromkeys(note for _, each in compared for note in each.notes))
        problems = [*(p for _, each in compared for p in each.problems), *self._problems(models)]
        return Validation(models, in_order(gaps), notes, problems, in_order(inner))

    def _problems(self, models: Sequence[ModelResult]) -> Iterator[str]:
        if not models:
            yield "Nothing in a frontend changes."
            return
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
    with open_bench(options) as bench:
        session = Session(repository.root, helper, options, bench, say)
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
        compared = [(each, session.compare(each, session.cases(each))) for each in chosen]
        report = session.report(compared)
        return replace(report, notes=[*notes, *report.notes])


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


def _with_paths(result: ModelResult, start: str) -> ModelResult:
    return replace(
        result,
        frontend_line=result.frontend_line and start + result.frontend_line,
        changed_lines_run=[start + each for each in result.changed_lines_run],
    )
