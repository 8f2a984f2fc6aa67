"""The task that takes cases through one version of the frontend, and perhaps runs them."""

from __future__ import annotations

import warnings
from typing import Any

import tvm

from .. import channel, recording, relax, serving
from ..arrays import flatten_outputs
from ..comparison import compare
from ..routes import ROUTES
from ..sources.case import Case, Example
from .cases import arguments_of, read_case
from .stepping import each_of, enter, limit_memory

# A result is wrong only this far outside the tolerance, so that rounding cannot tip a verdict.
MARGIN = 3
_SHOWN_VALUES = 12


def load_importer(route: str, frontend: dict[str, str]) -> Any:
    serving.serve(**frontend)
    return ROUTES["relax"][route].importer()


def try_cases(
    items: dict[str, Any],
    route: str,
    frontend: dict[str, str],
    limits: dict[str, float],
    run: bool,
) -> None:
    """It may stop early, and is then asked again for the rest."""
    warnings.simplefilter("ignore")
    importer = load_importer(route, frontend)
    limit_memory()
    for file in each_of(items):
        attempt = _Attempt(read_case(file), limits)
        try:
            attempt.convert(importer, arguments_of(route, file))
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
    def __init__(self, case: Case, limits: dict[str, float]) -> None:
        self.facts: dict[str, Any] = {}
        self.stage = "export"
        self._case = case
        self._limits = limits

    def convert(self, importer: Any, arguments: list[Any]) -> None:
        self._enter("import")
        with recording.afresh(lambda hits: self.facts.update(hits=hits)):
            self._module = importer(*arguments, **self._case.options)
        self.facts["ir"] = relax.identify(self._module)

    def run(self) -> None:
        self._enter("compile")
        weights = list(self._module["main"].attrs.get("params", []))
        module = self._module.clone()
        module["main"] = module["main"].without_attr("params")
        machine = tvm.relax.VirtualMachine(relax.build(module, None), tvm.cpu())
        self._enter("run")
        faults: dict[tuple[int, str], dict[str, Any]] = {}
        agrees = True
        for example in self._case.examples:
            inputs = [tvm.runtime.tensor(each) for each in example.inputs]
            outputs = flatten_outputs(machine["main"](*inputs, *weights))
            if compare(example.expected, outputs, 0, example.inputs).faults:
                agrees = False
                faults = {**_faults(example, outputs), **faults}
        self.facts.update(mismatches=list(faults.values()), agrees=agrees)

    def _enter(self, stage: str) -> None:
        self.stage = stage
        enter(stage, self._limits[stage])


def _faults(example: Example, outputs: list[Any]) -> dict[tuple[int, str], dict[str, Any]]:
    found = {}
    for fault in compare(example.expected, outputs, 0, example.inputs, MARGIN).faults:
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


def shown(arrays: list[Any]) -> str:
    def one(array: Any) -> str:
        values = [f"{e:.6g}" if isinstance(e, float) else str(e) for e in array.ravel().tolist()]
        listed = ", ".join(values[:_SHOWN_VALUES] + ["..."] * (len(values) > _SHOWN_VALUES))
        return f"{array.dtype.name}[{','.join(map(str, array.shape))}] {{{listed}}}"

    return ", ".join(map(one, arrays))
