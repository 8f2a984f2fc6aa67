"""Makes a case as small as it can be while it keeps its symptom, or stays improved."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from reviewer.validation.batch import Judged
from reviewer.validation.comparison import Comparison
from reviewer.validation.second_opinion import recurs
from reviewer.validation.symptoms import symptom_of
from reviewer.validation.trial import SavedCase, Trial
from reviewer.validation.verdict import Verdict, judge

_MOST_SHRUNK_OF_A_SYMPTOM = 4


def shrink(comparison: Comparison, failed: Trial, tries: int) -> Trial:
    """`tries` counts cases and not seconds, so that every machine reaches the same one."""
    small = _smallest(comparison, failed, tries, _failing_alike)
    return failed if small.head.was_hurried and not recurs(comparison, small) else small


def shrink_improvement(comparison: Comparison, improved: Trial, tries: int) -> Trial:
    return _smallest(comparison, improved, tries, _improved_alike)


def _smallest(
    comparison: Comparison,
    known: Trial,
    tries: int,
    alike: Callable[[Comparison, SavedCase, Trial], Trial | None],
) -> Trial:
    tried: set[str] = set()
    position = 0
    while len(tried) < tries:
        simpler = comparison.executor.sources.simpler(known.case)
        # Resume at the step that last worked. Earlier ones have failed once, so they are tried
        # last.
        turns = [*range(position, len(simpler)), *range(min(position, len(simpler)))]
        for position in turns:
            case = simpler[position]
            if case.info.identity in tried or len(tried) >= tries:
                continue
            tried.add(case.info.identity)
            if smaller := alike(comparison, case, known):
                known = smaller
                break
        else:
            break
    return known


def separate_bugs(
    failed: Sequence[Judged], shrunk: Callable[[Trial], Trial]
) -> list[tuple[Trial, list[Judged]]]:
    """Split cases with wrong values, given simplest first, into distinct bugs.

    Shrink the first case. The features that survive explain every case that has them all. Then
    shrink the first unexplained case: it is another bug, unless its features are a subset or a
    superset of a known bug's.
    """
    bugs: list[tuple[Trial, list[Judged]]] = []
    rest = list(failed)
    for _ in range(_MOST_SHRUNK_OF_A_SYMPTOM):
        trial = shrunk(rest[0].trial)
        needed = _features(trial)
        explained = [e for e in rest if e is rest[0] or needed <= _features(e.trial)]
        for known, members in bugs:
            if needed <= _features(known) or needed >= _features(known):
                members += explained
                break
        else:
            bugs.append((trial, explained))
        rest = [each for each in rest[1:] if not needed <= _features(each.trial)]
        if not rest:
            break
    bugs[0][1].extend(rest)
    return bugs


def _features(trial: Trial) -> set[str]:
    return {*trial.case.info.features}


def _failing_alike(comparison: Comparison, case: SavedCase, known: Trial) -> Trial | None:
    if known._replace(case=case).has_weak_script and not known.has_weak_script:
        return None
    failure, hangs = known.head.failure, known.head.has_hung
    is_at_import = failure is not None and failure.stage in ("load", "import")
    target = None if is_at_import else known.target
    head = comparison.run_alone(case, comparison.head, target, after_hang=hangs)
    if not (head.is_broken or head.is_refused):
        return None
    base = comparison.base and comparison.run_alone(case, comparison.base, known.target)
    trial = Trial(case, base, head, known.target)
    is_alike = judge(trial) is judge(known) and symptom_of(trial) == symptom_of(known)
    return trial if is_alike and (trial.before.has_passed or not known.before.has_passed) else None


def _improved_alike(comparison: Comparison, case: SavedCase, known: Trial) -> Trial | None:
    if case.weakness > known.case.weakness:
        return None
    (trial,) = comparison.imported([case])
    if trial.has_same_ir or trial.head.failure:
        return None
    (trial,) = comparison.run_for({known.target: [trial]})
    return trial if judge(trial) is Verdict.IMPROVED and trial.head.has_passed else None
