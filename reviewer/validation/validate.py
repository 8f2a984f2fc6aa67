"""`reviewer validate`: from two trees to a report."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path

from reviewer.engine.caches import digest
from reviewer.engine.config import find_root, load_settings
from reviewer.errors import ReviewerError
from reviewer.git import Repository
from reviewer.trees import CommitTree, DiskTree, Tree
from reviewer.validation.batch import BatchResult
from reviewer.validation.campaign import Campaign
from reviewer.validation.catalogue import CHANGED, TESTS, choose_models, is_asked
from reviewer.validation.change.commits import old_version
from reviewer.validation.change.diff import FrontendChange
from reviewer.validation.change.frontends import FrontendPackage, find_frontends
from reviewer.validation.change.operators import affected_operators
from reviewer.validation.comparison import Comparison
from reviewer.validation.execution import kept
from reviewer.validation.execution.executor import Executor
from reviewer.validation.execution.supervisor import Say
from reviewer.validation.execution.workspace import Workspace, open_workspace
from reviewer.validation.merge import concatenate, in_report_order
from reviewer.validation.options import Options
from reviewer.validation.plan import Batch, every_case, within_budget
from reviewer.validation.report import Shard, Validation
from reviewer.validation.suite.appending import with_tests_added
from reviewer.validation.suite.files import Suite, SuiteFile, require_suite
from reviewer.validation.suite.of_change import check_change
from reviewer.worker.routes import ROUTES

_COMPILER_FOLDERS = ("python/tvm", "src", "include")
_NAMED_FILES = 3


class Validator:
    """`helper` is the project's name for `try_infer_value`."""

    def __init__(self, root: Path, helper: str, workspace: Workspace) -> None:
        self._root = root
        self._helper = helper
        self._options = workspace.options
        self._executor = cache(partial(Executor, workspace))
        self._model_turns = count()
        self._notes: list[str] = []

    def changes(self, base: Tree, head: Tree) -> list[FrontendChange]:
        """One for each frontend package, changed or not."""
        return [
            FrontendChange(*(FrontendPackage.read(folder, e, self._helper) for e in (base, head)))
            for folder in find_frontends(self._root, head, self._options.frontend)
        ]

    def campaign(self, change: FrontendChange) -> Campaign:
        comparison = Comparison(self._executor(change.head.ir), change.head, change)
        return Campaign(
            comparison, Path(os.path.relpath(change.head.folder, self._root)).as_posix()
        )

    def run(self, change: FrontendChange) -> Campaign:
        """On the probes and the models that fall to this shard."""
        options, ir = self._options, change.head.ir
        if unknown := {*options.routes} - ROUTES[ir].keys():
            raise ReviewerError(f"{ir.title()} has no {min(unknown)} route")
        models = choose_models(options, ir, change.files)
        models = [each for each in models if options.shard.has(next(self._model_turns))]
        if options.keep:
            kept.prepare(options.keep, models, ir)
        campaign = self.campaign(change)
        probes = self._probes(change) if is_asked(CHANGED, options) else []
        if is_asked(CHANGED, options) and not probes:
            routes = ", ".join(sorted({*options.routes} or ROUTES[ir]))
            self._notes.append(f"The change reaches no converter to probe by {routes}.")
        probes = [each for turn, each in enumerate(probes) if options.shard.has(turn)]
        campaign.run([*probes, *(b for each in models for b in every_case(each, 1))])
        return campaign

    def run_tests(self, campaign: Campaign, files: Sequence[SuiteFile]) -> Validation:
        """Run the tests. Their models join the campaign, as do probes that led to a new test."""
        options, change = self._options, campaign.comparison.change
        assert change
        others = self.campaign(change)

        def probes() -> Sequence[BatchResult]:
            if is_asked(CHANGED, options) and options.shard.count == 1:
                return campaign.batches
            others.run(self._probes(change))
            return others.batches

        report = check_change(campaign, files, probes)
        if not is_asked(CHANGED, options) and report.tests:
            if report.tests.suggested or report.tests.untested:
                campaign.batches += others.batches
            elif others.regressions():
                note = f"Generated probes regress; `--model {CHANGED}` shows them."
                return replace(report, notes=[*report.notes, note])
        return report

    def report(self, campaigns: Sequence[Campaign], *others: Validation) -> Validation:
        whole = in_report_order(concatenate([*(each.report() for each in campaigns), *others]))
        problems = (
            self._options.unmet_demands(whole) if campaigns else ["Nothing in a frontend changes."]
        )
        notes = list(dict.fromkeys([*self._notes, *whole.notes]))
        return replace(whole, notes=notes, problems=[*whole.problems, *problems])

    def _probes(self, change: FrontendChange) -> list[Batch]:
        options, ir = self._options, change.head.ir
        operators = [
            each._replace(always_runs=each.is_directly_changed or options.compiles_identical_ir)
            for each in (affected_operators(change) if change.files else [])
        ]
        batches = []
        for route in sorted({*options.routes} or ROUTES[ir]):
            ours = [each for each in operators if each.route == route]
            batches += within_budget(ours, options.budget, ROUTES[ir][route].imports_per_run)
        return batches


def validate_working_tree(base: str, options: Options, say: Say) -> Validation:
    repository, disk = Repository.around(Path.cwd()), DiskTree()
    commit, note = old_version(repository, base)
    helper = load_settings(find_root([Path.cwd()], disk), disk).resolver.helper
    old = CommitTree(repository, commit)
    files = Suite(repository.root, old).files(options.routes) if is_asked(TESTS, options) else []
    with open_workspace(options, say) as workspace:
        validator = Validator(repository.root, helper, workspace)
        changes = validator.changes(old, disk)
        tested = _frontend_to_test(changes, files, options)
        chosen = [each for each in changes if each.files]
        notes = [*filter(None, [note]), *_note_on_uncompared_files(repository, commit, changes)]
        if not chosen:
            if options.models or options.compiles_identical_ir:
                chosen = changes[:1]
            elif not tested:
                problem = f"No frontend differs from {base}; name another commit with --base."
                return Validation([], notes=notes, problems=[problem])
            notes.append(f"The frontend is the same as at {base}.")
        for each in (*chosen, *filter(None, [tested])):
            if "__init__.py" not in each.base.files:
                raise ReviewerError(f"{base} has no {each.head.folder} to compare with")
        campaigns, others = {each: validator.run(each) for each in chosen}, []
        if tested and tested not in campaigns:
            campaigns[tested] = validator.campaign(tested)
        # One shard runs them all, since whether a test is missing depends on every one.
        if tested and options.shard.index == options.shard.count:
            others.append(validator.run_tests(campaigns[tested], files))
        report = validator.report(list(campaigns.values()), *others)
    if options.add_tests:
        report = with_tests_added(report, repository.root)
    has_change = any(each.files for each in changes) or any(each.is_edited for each in files)
    return replace(
        report,
        notes=[*notes, *report.notes],
        shard=_shard(list(campaigns), options),
        has_no_change=not has_change,
    )


def _frontend_to_test(
    changes: Sequence[FrontendChange], files: Sequence[SuiteFile], options: Options
) -> FrontendChange | None:
    """The frontend whose tests are to be run."""
    relax = next((each for each in changes if each.head.ir == "relax"), None)
    if TESTS in options.models or options.add_tests:
        require_suite(files, has_relax=relax is not None)
        return relax
    return relax if relax and files and (relax.files or any(e.is_edited for e in files)) else None


def _shard(changes: Sequence[FrontendChange], options: Options) -> Shard | None:
    if options.shard.count == 1:
        return None
    versions = [each.identity for change in changes for each in (change.base, change.head)]
    asked = options.models, options.routes, options.budget, options.target
    return replace(options.shard, run=digest(*versions, repr(asked)))


def _note_on_uncompared_files(
    repository: Repository, base: str, changes: Sequence[FrontendChange]
) -> Iterator[str]:
    """A note that names changed files outside the frontend, which neither version runs."""
    names = [
        path.relative_to(repository.root).as_posix()
        for path in repository.changed_paths(base)
        if any(path.is_relative_to(repository.root / each) for each in _COMPILER_FOLDERS)
        and not any(path.is_relative_to(each.head.folder) for each in changes)
        and "__pycache__" not in path.parts
    ]
    if names:
        more = f" and {len(names) - _NAMED_FILES} more" if len(names) > _NAMED_FILES else ""
        listed = ", ".join(f"`{name}`" for name in names[:_NAMED_FILES])
        yield f"Changes outside the frontend were not compared: {listed}{more}."
