"""The real driver and judge, over an executor whose outcomes are made up."""

import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from reviewer.validation.campaign import Campaign
from reviewer.validation.change.diff import FrontendChange
from reviewer.validation.change.frontends import FrontendPackage
from reviewer.validation.comparison import Comparison
from reviewer.validation.execution.toolchain import Toolchain
from reviewer.validation.execution.workspace import open_workspace
from reviewer.validation.merge import in_report_order
from reviewer.validation.options import Options
from reviewer.validation.plan import every_case
from reviewer.validation.trial import SavedCase, Subject
from reviewer.worker.cases import case
from reviewer.worker.protocol import CaseInfo, Failure, Outcome, Reproducer
from reviewer.worker.results import assess

X = np.linspace(0.5, 1, 8, dtype="float32")
RIGHT = [X, np.arange(8)]
MODEL = Subject("onnx", "model", source="fake", always_runs=True)
OPERATOR = Subject("onnx", "Op", always_runs=True)
_CASE = case.Case("", {}, [case.Example([X], RIGHT)], "", frozenset(), 1, None)


class FakeExecutor:
    """`behave(is_base, number, target)` gives a case's outputs, or its `Failure`."""

    has_toolchain = True

    def __init__(self, workspace, behave, cuda, has_same_ir, fields):
        self.workspace, self.sources = workspace, self
        self._behave, self._cuda, self._has_same_ir, self._fields = (
            behave,
            cuda,
            has_same_ir,
            fields,
        )

    def toolchain(self, route):
        return Toolchain(Path("/tvm"), "build", self._cuda)

    def load_importer(self, route, frontend):
        return None

    def cases(self, slots, newest_opset):
        flags = {name: self._fields.get(name, False) for name in ("is_optional", "excuses_a_crash")}
        return [
            SavedCase(each, str(n), CaseInfo(str(n), is_small=not each.is_model, **flags))
            for each, n in slots
        ]

    def self_test(self, subject):
        pass

    def simpler(self, case):
        return []

    def graph(self, model, folder):
        return None

    def reproducer(self, trial, ignored):
        return Reproducer("script", "", "", "")

    def execute(self, cases, frontend, target, **options):
        return [self._outcome(int(each.file), frontend.is_base, target) for each in cases]

    def finish(self, imported, frontend, target, **options):
        return self.execute([each for each, _ in imported], frontend, target)

    def have_same_outputs(self, trials):
        return [each.before.results.outputs == each.head.results.outputs for each in trials]

    def _outcome(self, number, is_base, target):
        made = self._behave(is_base, number, target)
        if isinstance(made, Failure) and made.stage in ("load", "import"):
            return Outcome(failure=made)
        outcome = Outcome(
            ir=f"{number} {is_base and not self._has_same_ir}",
            ignores_an_input=self._fields.get("ignores_an_input", False),
            seconds={"compile": self._fields.get("seconds", 1)},
        )
        if target is None:
            return outcome
        if isinstance(made, Failure):
            return replace(outcome, failure=made, is_compiled=made.stage == "run")
        results = assess(_CASE, lambda _: [_Tensor(e) for e in made]) if target.device else None
        return replace(outcome, is_compiled=True, results=results)


class _Tensor:
    def __init__(self, array):
        self._array = array

    def numpy(self):
        return self._array


def report(subject, behave, cases=1, *, cuda=None, has_same_ir=False, has_base=True, **fields):
    base, head = (FrontendPackage("relax", Path("/a"), {"a.py": each}, "") for each in (b"", b"#"))
    with (
        patch("reviewer.validation.execution.workspace.install_worker"),  # No worker starts.
        open_workspace(Options(sys.executable, jobs=1), lambda _: None) as workspace,
    ):
        executor = FakeExecutor(workspace, behave, cuda, has_same_ir, fields)
        change = FrontendChange(base, head) if has_base else None
        campaign = Campaign(Comparison(executor, head, change), ".")
        campaign.run(every_case(subject, cases))
        return in_report_order(campaign.report())
