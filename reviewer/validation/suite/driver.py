"""Runs some of the tests and their models as part of a campaign, and says what came of them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from textwrap import dedent, indent

from reviewer.validation.campaign import Campaign
from reviewer.validation.execution.supervisor import HUNG
from reviewer.validation.report import Cause, NewExpected, SuiteResult
from reviewer.validation.style import Style
from reviewer.validation.suite.choice import Choice, Whole
from reviewer.validation.suite.files import SuiteFile
from reviewer.validation.suite.models import try_models
from reviewer.validation.suite.runner import Run, Runner
from reviewer.worker.protocol import Failure, Ran

_MOST_EXPECTED = 30
_DESELECTED = Ran("skipped", Failure("test", "pytest does not select it"))


class SuiteRun:
    """`uncollected` has the files that were wanted, and could not be run."""

    def __init__(self, campaign: Campaign) -> None:
        self.runs: list[Run] = []
        self.uncollected: dict[SuiteFile, Failure] = {}
        self._edited: set[str] = set()
        self._campaign = campaign
        self._comparison = campaign.comparison
        self._runner = Runner(campaign.comparison)
        self._reruns: dict[str, Ran] = {}

    def run(self, choices: Sequence[Choice | Whole], touched: Collection[str] = ()) -> None:
        """Run the chosen tests and their models.

        A model is filed under a `touched` operator, if any.
        """
        choices = [each for each in choices if each.needs_collecting]
        found = self._runner.collect([each.file for each in choices])
        chosen, left_out = [], []
        for choice, collected in zip(choices, found, strict=True):
            if isinstance(collected, Failure):
                self.uncollected[choice.file] = collected
                continue
            file, tests = choice.file, choice.among(collected)
            chosen.append((file, tests))
            self._edited.update(each for each in tests if file.name_of(each) in choice.edited)
            left_out += _deselected(file, choice.edited, tests)
        self._edited.update(each.test for each in left_out)
        runs = self._confirmed(self._with_old_text_for_base(self._runner.run(chosen)))
        self.runs = [*runs, *left_out]
        runs = [self._with_all_models(each) for each in runs]
        files = [each.file for each in choices]
        self._campaign.batches += try_models(self._comparison, files, runs, self._edited, touched)

    def result(self) -> SuiteResult:
        decided = [each for each in self.runs if each.is_broken or _has_run(each.head)]
        failed = [each for each in decided if each.head.outcome == "failed"]
        not_run = [Cause(each.name, _reason(why)) for each, why in self.uncollected.items()]
        not_run += [_cause(each) for each in self.runs if self._is_worth_naming(each)]
        return SuiteResult(
            len(decided),
            [each.test for each in failed if each.is_broken],
            [each.test for each in decided if each.needs_change],
            failing=[each.test for each in failed if not each.is_broken],
            errors=list(map(_cause, failed)),
            not_run=not_run,
            expected=list(self._new_expected())[:_MOST_EXPECTED],
        )

    def routes_with_unseen_tests(self) -> set[str]:
        """The routes with an edited test that cannot run here, and may be the one needed."""
        files = [each for each in self.uncollected if each.is_edited]
        for each in self.runs:
            is_unseen = any(
                e and (e.outcome == "skipped" or _lacks_resource(e)) for e in (each.head, each.base)
            )
            files += [each.file] if is_unseen and each.test in self._edited else []
        return {route for each in files for route in each.routes}

    def problems(self) -> Iterator[str]:
        """Files that cannot be collected, except those that lack a package or skip themselves."""
        for file, failure in self.uncollected.items():
            if not (failure.lacks_library or failure.message.startswith("it is skipped")):
                yield f"pytest cannot collect `{file.name}`: {_reason(failure)}."

    def _is_worth_naming(self, run: Run) -> bool:
        """Whether to list the test as not run. An unedited test that skips itself is not listed."""
        if run.head.outcome == "skipped":
            return run.test in self._edited or _lacks_resource(run.head)
        return not (run.is_broken or _has_run(run.head))

    def _with_old_text_for_base(self, runs: list[Run]) -> list[Run]:
        """If an edited file does not load with the base's frontend, run its old version there.

        That happens when the file imports something that the change adds.
        """
        stuck = (e for e in runs if e.base and e.base.failure and e.base.failure.stage == "load")
        unedited = {each.test: each.file for each in stuck if each.test not in self._edited}
        before: dict[str, Ran] = {}
        for file in {each for each in unedited.values() if each.is_edited and each.base}:
            before |= self._runner.run_as_in_base(file, file, unedited.__contains__) or {}
        return [each._replace(base=before.get(each.test, each.base)) for each in runs]

    def _confirmed(self, runs: list[Run]) -> list[Run]:
        """Rerun broken tests, to drop flaky ones and to collect the IR that they would now need."""
        broken = [each for each in runs if each.is_broken and not _has_hung(each.head)]
        again = self._runner.run_to_the_end(broken)
        self._reruns = {run.test: ran for run, ran in zip(broken, again, strict=True)}
        flaky = {
            name: e for name, e in self._reruns.items() if e.outcome == "passed" and not e.expected
        }
        return [each._replace(head=flaky.get(each.test, each.head)) for each in runs]

    def _with_all_models(self, run: Run) -> Run:
        rerun = self._reruns.get(run.test)
        return run._replace(head=run.head._replace(models=rerun.models)) if rerun else run

    def _new_expected(self) -> Iterator[NewExpected]:
        """The new `Expected` of each broken test, unless that IR gives a wrong result."""
        heads = {
            origin.handed: each.trials[0].head
            for batch in self._campaign.batches
            for each in batch.judged
            if (origin := each.trial.case.info.provenance)
            and each.trial.head.ir == origin.handed.ir
        }
        for run in (each for each in self.runs if each.test in self._reruns):
            rerun = self._reruns[run.test]
            for line, number, code in rerun.expected:
                head = heads.get(rerun.models[number])
                if not (head and head.is_broken):
                    agrees = bool(head and head.has_passed)
                    yield NewExpected(run.test, line, _as_in_a_test(run.file, code), agrees)


def _deselected(file: SuiteFile, edited: Collection[str], tests: Sequence[str]) -> list[Run]:
    """Edited tests that pytest did not collect.

    Methods are left out, as a mixin's get other names.
    """
    names = sorted(
        {each for each in edited if each.startswith("test")} - {*map(file.name_of, tests)}
    )
    return [Run(file, f"{file.name}::{each}", _DESELECTED, None) for each in names]


def _as_in_a_test(file: SuiteFile, code: str) -> str:
    """Format the code for the indentation that it will have inside a test."""
    function = Style(file.root, file.name).tidy(f"def test():\n{indent(code, '    ')}\n")
    return dedent(function.partition("\n")[2])


def _has_run(ran: Ran) -> bool:
    failure = ran.failure
    is_stopped = failure is not None and (failure.is_transient or failure.lacks_library)
    return ran.outcome != "skipped" and not is_stopped


def _has_hung(ran: Ran) -> bool:
    return ran.failure is not None and ran.failure.kind == "timeout"


def _lacks_resource(ran: Ran) -> bool:
    """Whether the test lacks a library, disk space or a free GPU."""
    failure = ran.failure
    return failure is not None and (failure.lacks_library or failure.kind == "unavailable")


def _cause(run: Run) -> Cause:
    assert run.head.failure
    return Cause(run.test, _reason(run.head.failure))


def _reason(failure: Failure) -> str:
    if failure.lacks_library:
        return f"it needs `{failure.missing_module}`, which is not installed"
    if failure.kind == "timeout":
        return HUNG
    if "StructuralEqual" in failure.message:
        return "its IR is not the expected one"
    return failure.message.rstrip(".")
