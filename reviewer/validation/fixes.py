"""`fix --validate`: tries the fixes in memory, and keeps those that break no model."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.fixer import Fixer, FixKey, key_of
from reviewer.engine.review import Review
from reviewer.errors import ReviewerError
from reviewer.findings import Diagnostic
from reviewer.validation.campaign import Campaign
from reviewer.validation.catalogue import TESTS
from reviewer.validation.change.diff import FrontendChange
from reviewer.validation.execution.supervisor import Say
from reviewer.validation.execution.workspace import open_workspace
from reviewer.validation.model_results import model_result
from reviewer.validation.options import Options
from reviewer.validation.report import ModelResult, Validation
from reviewer.validation.trial import SavedCase
from reviewer.validation.validate import Validator

RunFixer = Callable[[Collection[FixKey] | None], Fixer]


@dataclass
class ValidatedFixes:
    """`fixer` holds the fixes to write, and `validation` is of exactly those."""

    fixer: Fixer
    validation: Validation | None = None
    rejected: list[tuple[Diagnostic, ModelResult]] = field(default_factory=list)
    unexercised: list[Diagnostic] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        return max(self.validation.exit_status if self.validation else 0, bool(self.rejected))


class _Regression(NamedTuple):
    """A regression of the frontend in `folder`. Without a `case`, a file no longer loads."""

    folder: Path
    case: SavedCase | None
    result: ModelResult


def validate_fixes(
    review: Review, run_fixer: RunFixer, options: Options, say: Say
) -> ValidatedFixes:
    """`run_fixer` applies the given fixes in memory, or all of them. The base is the disk."""
    if TESTS in options.models:
        raise ReviewerError(f"`--model {TESTS}` is for `reviewer validate`; run that after fixing")
    settings = review.job.settings
    with open_workspace(options, say) as workspace:
        validator = Validator(settings.root, settings.resolver.helper, workspace)
        return _FixValidator(review, run_fixer, validator, say).sift()


@dataclass(frozen=True)
class _FixValidator:
    review: Review
    run_fixer: RunFixer
    validator: Validator
    say: Say

    def sift(self) -> ValidatedFixes:
        result = ValidatedFixes(self.run_fixer(None))
        found = {key_of(each): each for each in (*result.fixer.applied, *result.fixer.first_found)}
        keys = list(dict.fromkeys(map(key_of, result.fixer.applied)))
        campaigns: list[Campaign] = []
        while keys:
            campaigns = [self.validator.run(each) for each in self._changes(result.fixer)]
            if not (regressions := _regressions(campaigns)):
                if campaigns or not result.rejected:
                    result.validation = self.validator.report(campaigns)
                break
            # Drop fixes until the regressed cases pass. The outer loop then validates everything
            # again.
            while regressions:
                culprit, evidence = self._first_culprit(keys, regressions[0])
                result.rejected.append((found[culprit], evidence))
                keys.remove(culprit)
                result.fixer = self.run_fixer(keys)
                regressions = self._still_regressing(result.fixer, regressions)

        if result.validation and result.validation.exit_status:
            result.fixer = self.run_fixer(())
        elif keys:
            originals = [each for each in result.fixer.first_found if key_of(each) in keys]
            later = [found[key] for key in keys if key not in map(key_of, originals)]
            result.unexercised = [*_unexercised(originals, campaigns), *later]
        return result

    def _first_culprit(
        self, keys: Sequence[FixKey], regression: _Regression
    ) -> tuple[FixKey, ModelResult]:
        """Bisect for the first fix that breaks the case.

        All of `keys` together are known to break it.
        """
        evidence, good, bad = regression.result, 0, len(keys)
        while bad - good > 1:
            middle = (good + bad) // 2
            self.say(f"narrowing down: trying {middle} of {len(keys)} fixes")
            if found := self._still_regressing(self.run_fixer(keys[:middle]), [regression]):
                evidence, bad = found[0].result, middle
            else:
                good = middle
        return keys[bad - 1], evidence

    def _still_regressing(self, fixer: Fixer, known: Sequence[_Regression]) -> list[_Regression]:
        campaigns = []
        for change in self._changes(fixer):
            if ours := [each for each in known if each.folder == change.head.folder]:
                campaigns.append(campaign := self.validator.campaign(change))
                campaign.retry([each.case for each in ours if each.case])
        return _regressions(campaigns)

    def _changes(self, fixer: Fixer) -> list[FrontendChange]:
        changes = self.validator.changes(self.review.job.tree, fixer.report().tree)
        return [each for each in changes if each.files]


def _regressions(campaigns: Sequence[Campaign]) -> list[_Regression]:
    """The regressions, smallest and so quickest first."""
    found = []
    for campaign in campaigns:
        frontend = campaign.comparison.frontend
        found += [_Regression(frontend.folder, None, each) for each in campaign.unloadable]
        found += [
            _Regression(frontend.folder, each.trial.case, model_result(each, frontend.ir))
            for each in campaign.regressions()
        ]
    return sorted(found, key=lambda each: each.case.info.size if each.case else 0)


def _unexercised(fixes: Sequence[Diagnostic], campaigns: Sequence[Campaign]) -> list[Diagnostic]:
    """The fixes that replace code which no case ran."""
    bases = [
        (change.base, each.coverage().base)
        for each in campaigns
        if (change := each.comparison.change)
    ]

    def ran(diagnostic: Diagnostic) -> bool:
        edits = diagnostic.fix.edits if diagnostic.fix else ()
        edited = [each.span for each in edits if each.path == diagnostic.path]
        for base, coverage in bases:
            if diagnostic.path.is_relative_to(base.folder):
                name = diagnostic.path.relative_to(base.folder).as_posix()
                file = base.instrumented(name)
                return file is not None and file.ran(diagnostic.span, coverage[name], edited)
        return False

    return [each for each in fixes if not ran(each)]
