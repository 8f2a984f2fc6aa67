"""`fix --validate`: tries the fixes in memory, and keeps those that no model objects to."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from reviewer.engine.fixer import Fixer, FixKey, key_of
from reviewer.engine.review import Review
from reviewer.findings import Diagnostic
from reviewer.validation.catalogue import Model
from reviewer.validation.change import FrontendChange
from reviewer.validation.comparison import Comparison
from reviewer.validation.options import Options
from reviewer.validation.results import REGRESSED, ModelResult, Validation
from reviewer.validation.session import Session
from reviewer.validation.supervisor import OnStage
from reviewer.validation.workspace import open_workspace

RunFixer = Callable[[Collection[FixKey] | None], Fixer]
Compared = list[tuple[FrontendChange, Comparison]]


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


def validate_fixes(
    review: Review, run_fixer: RunFixer, options: Options, say: OnStage
) -> ValidatedFixes:
    """`run_fixer` applies the given fixes in memory, or all of them. The base is the disk."""
    settings = review.job.settings
    with open_workspace(options) as workspace:
        session = Session(settings.root, settings.resolver.helper, options, workspace, say)
        return _sift(_FixTrial(review, run_fixer, session))


def _sift(trial: _FixTrial) -> ValidatedFixes:
    run_fixer, session = trial.run_fixer, trial.session
    result = ValidatedFixes(run_fixer(None))
    found = {key_of(each): each for each in (*result.fixer.applied, *result.fixer.first_found)}
    keys = list(dict.fromkeys(map(key_of, result.fixer.applied)))
    while keys:
        compared = trial.compare(result.fixer)
        if not compared and result.rejected:
            break
        if not (regressed := _regressions(compared)):
            result.validation = session.report(compared)
            break
        culprit, evidence = trial.first_culprit(keys, regressed)
        result.rejected.append((found[culprit], evidence))
        keys.remove(culprit)
        result.fixer = run_fixer(keys)

    if result.validation and result.validation.exit_status:
        result.fixer = run_fixer(())
    elif keys:
        originals = [each for each in result.fixer.first_found if key_of(each) in keys]
        later = [found[key] for key in keys if key not in map(key_of, originals)]
        result.unexercised = [*(d for d in originals if not _ran(d, compared)), *later]
    return result


@dataclass(frozen=True)
class _FixTrial:
    review: Review
    run_fixer: RunFixer
    session: Session

    def compare(self, fixer: Fixer, only: Collection[Model] | None = None) -> Compared:
        return [
            (change, self.session.compare(change, [*(only or self.session.models(change))]))
            for change in self.session.changes(self.review.job.tree, fixer.report().tree)
            if change.files
        ]

    def first_culprit(
        self, keys: Sequence[FixKey], regressed: dict[Model, ModelResult]
    ) -> tuple[FixKey, ModelResult]:
        """The fix that breaks a model on top of those before it. All of `keys` are known to."""
        model = min(regressed, key=lambda each: sum(regressed[each].seconds.values()))
        evidence, good, bad = regressed[model], 0, len(keys)
        while bad - good > 1:
            middle = (good + bad) // 2
            self.session.say(f"narrowing down: trying {middle} of {len(keys)} fixes")
            if found := _regressions(self.compare(self.run_fixer(keys[:middle]), [model])):
                evidence, bad = found.get(model) or next(iter(found.values())), middle
            else:
                good = middle
        return keys[bad - 1], evidence


def _regressions(compared: Compared) -> dict[Model, ModelResult]:
    results = (item for _, comparison in compared for item in comparison.results.items())
    return {model: result for model, result in results if result.verdict == REGRESSED}


def _ran(diagnostic: Diagnostic, compared: Compared) -> bool:
    """Whether a model ran the code that the fix replaces."""
    edits = diagnostic.fix.edits if diagnostic.fix else ()
    edited = [each.span for each in edits if each.path == diagnostic.path]
    for change, comparison in compared:
        if diagnostic.path.is_relative_to(change.base.folder):
            name = diagnostic.path.relative_to(change.base.folder).as_posix()
            found = change.base.instrumented(name)
            hits = comparison.base_hits[name]
            return found is not None and found.ran(diagnostic.span, hits, edited)
    return False
