"""The task that takes cases through one version of the frontend, and perhaps runs them."""

from __future__ import annotations

import warnings
from typing import Any

from .. import channel, recording, relax, relay, serving
from ..arrays import flatten_outputs, shown
from ..comparison import compare
from ..routes import ROUTES
from ..sources.case import Case, Example
from .cases import arguments_of
from .files import read_case
from .stepping import each_of, enter, limit_memory

# A result is wrong only this far outside the tolerance, so that rounding cannot tip a verdict.
MARGIN = 3
_BACKENDS = {"relax": relax, "relay": relay}


def load_importer(ir: str, route: str, frontend: dict[str, str]) -> Any:
    serving.serve(**frontend)
    importer = ROUTES[ir][route].importer()
    channel.tell(newest_opset=ROUTES[ir][route].newest_opset())
    return importer


def try_cases(
    items: dict[str, Any],
    ir: str,
    route: str,
    frontend: dict[str, str],
    limits: dict[str, float],
    run: bool,
) -> None:
    """It may stop early, and is then asked again for the rest."""
    warnings.simplefilter("ignore")
    importer = load_importer(ir, route, frontend)
    limit_memory()
    for file in each_of(items):
        attempt = _Attempt(_BACKENDS[ir], read_case(file), limits)
        try:
            attempt.convert(importer, arguments_of(ir, route, file))
            if run:
                attempt.run()
        except (Exception, SystemExit) as error:
            attempt.facts["failure"] = serving.failure(error, stage=attempt.stage)
        channel.tell_of(file, **attempt.facts)
        has_failed = bool(attempt.facts.get("failure") or attempt.facts.get("mismatches"))
        # A kernel that went wrong may have written anywhere.
        if has_failed and attempt.stage == "run":
            return


class _Attempt:
    def __init__(self, backend: Any, case: Case, limits: dict[str, float]) -> None:
        self.facts: dict[str, Any] = {}
        self.stage = "export"
        self._backend = backend
        self._case = case
        self._limits = limits

    def convert(self, importer: Any, arguments: list[Any]) -> None:
        self._enter("import")
        with recording.afresh(lambda hits: self.facts.update(hits=hits)):
            self._module = importer(*arguments, **self._case.options)
        self.facts["ir"] = self._backend.identify(self._module)

    def run(self) -> None:
        self._enter("compile")
        try:
            main = self._backend.compile_in_memory(self._module, self._case.names)
        except Exception:
            self.facts["is_well_formed"] = self._backend.is_well_formed(self._module)
            raise
        self._enter("run")
        faults: dict[tuple[int, str], dict[str, Any]] = {}
        agrees = True
        for example in self._case.examples:
            outputs = flatten_outputs(main(example.inputs))
            if compare(example.expected, outputs, 0, example.inputs, slack=self._case.slack).faults:
                agrees = False
                faults = {**_faults(example, outputs, self._case.slack), **faults}
        self.facts.update(mismatches=list(faults.values()), agrees=agrees)

    def _enter(self, stage: str) -> None:
        self.stage = stage
        enter(stage, self._limits[stage])


def _faults(
    example: Example, outputs: list[Any], slack: float
) -> dict[tuple[int, str], dict[str, Any]]:
    found = {}
    for fault in compare(example.expected, outputs, 0, example.inputs, MARGIN, slack).faults:
        right, wrong = example.expected, outputs
        if len(right) == len(wrong):
            right, wrong = [right[fault.output]], [wrong[fault.output]]
        has_shape = [each.shape for each in right] == [each.shape for each in wrong]
        found[fault.output, fault.aspect] = {
            "output": fault.output,
            "aspect": fault.aspect,
            "kind": f"wrong-{fault.aspect}" if has_shape else "wrong-shape",
            "text": fault.text,
            "inputs": shown(example.inputs),
            "right": shown(right),
            "wrong": shown(wrong),
        }
    return found
