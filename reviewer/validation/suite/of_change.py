"""`--model tests`: what the repository's own tests say of a change, and the test that it lacks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from reviewer.validation.batch import BatchResult
from reviewer.validation.campaign import Campaign
from reviewer.validation.change.operators import affected_operators, versions_of
from reviewer.validation.report import Suggestion, Validation
from reviewer.validation.suite.choice import SAMPLE, Choice
from reviewer.validation.suite.driver import SuiteRun
from reviewer.validation.suite.files import SuiteFile
from reviewer.validation.suite.missing import Writer, improvements
from reviewer.validation.suite.spellings import spellings_of
from reviewer.validation.trial import Subject


def check_change(
    campaign: Campaign, files: Sequence[SuiteFile], probes: Callable[[], Sequence[BatchResult]]
) -> Validation:
    """Run the change's tests, and add their models to the campaign.

    `probes` is called only if a test may be missing.
    """
    change = campaign.comparison.change
    assert change
    affected = affected_operators(change) if change.files else []
    direct = [each for each in affected if each.is_directly_changed]
    # Use the base's importers, since a test's `Expected` is what the base emitted.
    spellings = spellings_of(direct, versions_of(change)[0].importers if direct else {})
    shared = {each.route for each in affected if not each.is_directly_changed}
    choices = [Choice.of(each, spellings, shared) for each in files]
    run = SuiteRun(campaign)
    run.run(choices, {each.name for each in direct})
    result, notes = run.result(), []
    for each in choices:
        if each.file.head and len(each.file.head.tests) > len(each.sampled) == SAMPLE:
            notes.append(
                f"Code that every model runs has changed, so {SAMPLE} tests of `{each.file.name}`"
                " were run as a sample."
            )
    unseen = run.routes_with_unseen_tests()
    hosts = [
        each for each in files if each not in run.uncollected and unseen.isdisjoint(each.routes)
    ]
    if change.files_with_new_code and hosts and not result.need_change:
        suggested, untested = _missing_tests(campaign, hosts, probes())
        result = replace(result, suggested=suggested, untested=[each.name for each in untested])
    if not (result.ran or result.not_run):
        notes.append("No test was found that uses the changed code.")
    return Validation([], notes=notes, problems=list(run.problems()), tests=result)


def _missing_tests(
    campaign: Campaign, files: Sequence[SuiteFile], probes: Sequence[BatchResult]
) -> tuple[list[Suggestion], list[Subject]]:
    """The tests that could be written, and the improved operators for which none could."""
    writer = cache(partial(Writer, campaign.comparison))
    suggested, untested = [], []
    for cases in improvements(campaign.comparison, probes):
        subject = cases[0].subject
        if file := _main_file(files, subject.route):
            if suggestion := writer(file, subject.route).suggest(cases):
                suggested.append(suggestion)
            else:
                untested.append(subject)
    return suggested, untested


def _main_file(files: Sequence[SuiteFile], route: str) -> SuiteFile | None:
    """The file with the most tests of this route."""
    ours = [each for each in files if route in each.routes and each.head]
    return max(ours, key=lambda each: each.count_tests_of(route), default=None)
