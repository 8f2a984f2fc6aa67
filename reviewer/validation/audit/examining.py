"""Runs an operator's cases, and shrinks a failure. What is finished is kept in the cache."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

from reviewer.engine.caches import digest
from reviewer.validation.frontends import ServedCopy
from reviewer.validation.probes.judging import Symptom, error_words, worst_of
from reviewer.validation.probes.outcomes import Case, Result
from reviewer.validation.probes.plan import Slot
from reviewer.validation.probes.runner import Missing, Reproducer, Runner
from reviewer.validation.probes.shrinking import shrink

_CONFIRMATIONS = 3
# Fewer than a regression gets: an audit has hundreds, each starting from the smallest of its kind.
_SHRINKING_TRIES = 12


class Examined(NamedTuple):
    case: Case
    result: Result

    @property
    def symptom(self) -> Symptom | None:
        """None unless it failed."""
        failure = self.result.failure
        if mismatch := worst_of(self.result.mismatches):
            return Symptom(mismatch.kind, "compare")
        if failure is None or self.result.is_refused:
            return None
        words = " ".join(error_words(failure.message))
        return Symptom("crash", failure.stage, failure.frontend_line, words)


class Shrunk(NamedTuple):
    result: Result
    reproducer: Reproducer


class Examiner(NamedTuple):
    """`identity` is a digest of the frontend of which `served` is a copy."""

    served: ServedCopy
    identity: str
    takes_optional: bool

    def run(self, runner: Runner, slots: Sequence[Slot]) -> list[Examined | Missing]:
        """One for each slot."""
        made = runner.make(slots)
        cases = (each for each in made if isinstance(each, Case))
        wanted = {e.identity: e for e in cases if self.takes_optional or not e.is_optional}
        key = self._key(runner, "audit", *wanted)
        if text := runner.workspace.cache.text(key):
            results = {name: Result.from_facts(each) for name, each in json.loads(text).items()}
        else:
            loaded = runner.load(list(wanted.values()))
            ran = zip(loaded, runner.convert_and_run(loaded, self.served), strict=True)
            results = {case.identity: result for case, result in ran}
            if not any(each.was_cut_short for each in results.values()):
                saved = {name: _facts(each) for name, each in results.items()}
                runner.workspace.cache.store_text(key, json.dumps(saved))

        def outcome(case: Case) -> Examined | Missing:
            result = results.get(case.identity)
            return Examined(case, result) if result else Missing(case.operator)

        return [outcome(each) if isinstance(each, Case) else each for each in made]

    def shrunk(self, runner: Runner, alike: Sequence[Examined]) -> Shrunk | None:
        """None if the failure does not happen again in a new process."""
        plainest = sorted(alike, key=lambda each: (each.case.has_empty_input, each.case.size))
        del plainest[_CONFIRMATIONS:]
        operator = plainest[0].case.operator.name
        key = self._key(runner, "shrunk", operator, *(each.case.identity for each in plainest))
        if text := runner.workspace.cache.text(key):
            facts, reproducer = json.loads(text)
            return Shrunk(Result.from_facts(facts), Reproducer(*reproducer))

        def again(case: Case, known: Examined) -> Examined | None:
            is_at_import = known.result.ir is None
            (result,) = (runner.convert if is_at_import else runner.convert_and_run)(
                [case], self.served
            )
            runner.has_hung = False
            tried = Examined(case, result)
            return tried if tried.symptom == known.symptom else None

        confirmed = (again(each.case, each) for each in plainest if runner.load([each.case]))
        if (failed := next(filter(None, confirmed), None)) is None:
            return None
        hangs = failed.result.has_hung
        case, result = failed if hangs else shrink(runner, failed, again, _SHRINKING_TRIES)
        found = Shrunk(result, runner.reproducer(case, (), hangs=hangs))
        runner.workspace.cache.store_text(key, json.dumps([_facts(result), found.reproducer]))
        return found

    def _key(self, runner: Runner, *parts: str) -> str:
        return digest(self.identity, runner.setting.build, runner.route, *parts)


def _facts(result: Result) -> dict[str, object]:
    return asdict(result) | {"mismatches": [each._asdict() for each in result.mismatches]}
