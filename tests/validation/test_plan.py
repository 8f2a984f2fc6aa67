"""How cases are dealt out, chosen and grouped."""

import pytest

from reviewer.validation.plan import within_budget
from reviewer.validation.selection import choose
from reviewer.validation.symptoms import error_symptom
from reviewer.validation.trial import SavedCase, Subject, Trial
from reviewer.worker.protocol import CaseInfo, Failure, Outcome


def test_errors_that_differ_only_in_their_particulars_are_one_symptom():
    def symptom(message):
        return error_symptom(Outcome(failure=Failure("compile", message)))

    first = symptom("InternalError: cannot add float32 of (2, 3) to lv1")
    assert first == symptom("InternalError: cannot add int8 of (n,) to lv12")
    assert first != symptom("InternalError: cannot bind float32 of (2, 3) to lv1")


def test_a_changed_line_that_only_one_case_runs_is_chosen():
    def trial(name, ir, *places):
        case = SavedCase(Subject("onnx", "Op"), name, CaseInfo(name))
        return Trial(case, Outcome("old"), Outcome(ir, coverage={"f": places}))

    trials = [trial("same IR", "old", 1, 2, 3), *(trial(f"{n}", f"ir{n}", 1) for n in range(50))]
    trials.append(trial("rare", "ir0", 2))
    chosen = choose(trials, 2, lambda each: each.head.coverage["f"])
    assert [each.case.file for each in chosen] == ["0", "rare"]


def test_a_changed_line_outweighs_the_features_of_a_planned_case():
    def trial(name, place, **info):
        case = SavedCase(Subject("onnx", "Op"), name, CaseInfo(name, **info))
        return Trial(case, Outcome("old"), Outcome(name, coverage={"f": [place] if place else []}))

    hard = trial("hard", 0, is_planned=True, features=["long axis", "constant", "integers"])
    chosen = choose([trial("dull", 0), hard, trial("rare", 1)], 2, lambda e: e.head.coverage["f"])
    assert [each.case.file for each in chosen] == ["rare", "hard"]


@pytest.mark.parametrize("operators", [1, 7, 300])
def test_a_larger_budget_only_adds_cases(operators):
    listed = [Subject("onnx", str(number)) for number in range(operators)]
    small, large = ([s for b in within_budget(listed, n, 6) for s in b.slots] for n in (70, 200))
    assert {*small} < {*large} and len(set(large)) == 1200
    fewest = within_budget(listed, 1, 6)
    assert {each.subject for batch in fewest for each in batch.slots} == {*listed}
