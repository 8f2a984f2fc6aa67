"""Chooses which of a batch's imported cases are worth compiling. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from heapq import heappop, heappush

from reviewer.validation.symptoms import error_symptom
from reviewer.validation.trial import Trial

# Weights of features. One counts in full until a chosen case has it, and little afterwards.
_CHANGED_PLACE = 200
_NEW_ERROR = 30
_PLANNED = 25
_FEATURE = 15
_SUBJECT = 10
_FEATURE_OF_SUBJECT = 8
_OTHER_PLACE = 1
_TRAIT = 2
_NEW_IR = 4


def choose(
    trials: Sequence[Trial], most: int, changed_places: Callable[[Trial], Collection[Hashable]]
) -> list[Trial]:
    """Choose up to `most` cases greedily for variety, starting with those whose IR differs."""
    features = [_features(each, changed_places(each)) for each in trials]
    # Drop the features that every case has, as they tell none apart.
    holders = Counter(feature for each in features for feature in each)
    features = [{f: w for f, w in each.items() if holders[f] < len(trials)} for each in features]
    seen: Counter[Hashable] = Counter()

    def cost(index: int) -> tuple[bool, float, int]:
        novelty = sum(weight / (1 + seen[each]) ** 3 for each, weight in features[index].items())
        return trials[index].has_same_ir, -novelty, index

    left = sorted(map(cost, range(len(trials))))
    chosen: list[Trial] = []
    while left and len(chosen) < most:
        has_same_ir, _, best = known = heappop(left)
        # Lazy greedy selection: costs only rise, so one is recomputed when it reaches the top.
        if (current := cost(best)) != known:
            heappush(left, current)
            continue
        # Cases with unchanged IR can show only old bugs, so they fill at most half of the budget.
        if has_same_ir and len(chosen) >= most / 2:
            break
        seen.update(features[best].keys())
        chosen.append(trials[best])
    return chosen


def _features(trial: Trial, changed: Collection[Hashable]) -> dict[Hashable, int]:
    case, base, head = trial.case, trial.before, trial.head
    features: dict[Hashable, int] = {
        (file, place): _OTHER_PLACE for file, places in head.coverage.items() for place in places
    }
    features |= {("changed", each): _CHANGED_PLACE for each in changed}
    features |= {("trait", each): _TRAIT for each in case.info.traits}
    features |= {case.subject: _SUBJECT, ("ir", base.ir, head.ir): _NEW_IR}
    features |= {("feature", each): _FEATURE for each in case.info.features}
    features |= {(case.subject, each): _FEATURE_OF_SUBJECT for each in case.info.features}
    features |= {case.file: _PLANNED * case.info.is_planned}
    features |= {error_symptom(each): _NEW_ERROR for each in (base, head) if each.failure}
    return features
