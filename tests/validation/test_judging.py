"""The verdict on one generated case, and how cases are dealt out and chosen."""

from pathlib import Path

import pytest

from reviewer.validation.outcomes import Failure
from reviewer.validation.probes.choosing import choose
from reviewer.validation.probes.judging import judge, symptom_of
from reviewer.validation.change.operators import Operator
from reviewer.validation.probes.outcomes import Case, Mismatch, Result, Trial
from reviewer.validation.probes.plan import plan_batches


def case(name="a", *, is_new=False, is_optional=False):
    return Case(Operator("onnx", "Op", is_new=is_new), Path(name), name, [], 1, is_optional)


def result(state, ir):
    def wrong(*aspects):
        return Result(
            ir, agrees=False, mismatches=[Mismatch(0, e, f"wrong-{e}", *"tirw") for e in aspects]
        )

    return {
        "right": Result(ir, agrees=True),
        "borderline": Result(ir, agrees=False),
        "dtype": wrong("dtype"),
        "values": wrong("values"),
        "refused": Result(failure=Failure("import", "not supported", "unsupported")),
        "crash": Result(failure=Failure("import", "KeyError")),
        "dies": Result(ir, failure=Failure("run", "the worker crashed", "died")),
        "no disk": Result(ir, failure=Failure("compile", "no space", "unavailable")),
        "not run": Result(ir),
    }[state]


HEADS = ["right", "borderline", "dtype", "values", "refused", "crash", "dies", "no disk", "not run"]
LETTERS = {
    "R": "regressed",
    "I": "improved",
    "E": "equivalent",
    "S": "still_refused",
    "W": "already_wrong",
    "?": "undecided",
    "-": "left_out",
}


@pytest.mark.parametrize(
    ("base", "options", "row"),
    [
        ("right", {}, "E ? R R R R R ? -"),
        ("right", {"is_optional": True}, "E ? R R R R R ? -"),
        ("borderline", {}, "E ? ? ? ? ? ? ? -"),
        ("dtype", {}, "I ? W R ? W W ? -"),
        ("values", {}, "I ? W W ? W W ? -"),
        ("crash", {}, "I ? W W ? W W ? -"),
        ("dies", {}, "I ? W W ? W W ? -"),
        ("refused", {}, "I ? R R S R R ? -"),
        ("refused", {"is_new": True}, "I ? R R I R R ? -"),
        ("refused", {"is_new": True, "is_optional": True}, "I ? ? ? I ? ? ? -"),
        ("no disk", {}, "? ? ? ? ? ? ? ? ?"),
        ("not run", {}, "- - - - - - - ? -"),
    ],
)
def test_every_pair_of_results(base, options, row):
    trials = (Trial(case(**options), result(base, "old"), result(head, "new")) for head in HEADS)
    assert [judge(each).value for each in trials] == [LETTERS[each] for each in row.split()]


@pytest.mark.parametrize("head", ["right", "values", "dies", "not run"])
def test_the_same_ir_never_regresses(head):
    found = judge(Trial(case(), result("not run", "ir"), result(head, "ir")))
    assert found.value == ("already_wrong" if head in ("values", "dies") else "unchanged")


def test_errors_that_differ_only_in_their_particulars_are_one_symptom():
    def symptom(message):
        return symptom_of(Trial(case(), Result(), Result(failure=Failure("compile", message))))

    first = symptom("InternalError: cannot add float32 of (2, 3) to lv1")
    assert first == symptom("InternalError: cannot add int8 of (n,) to lv12")
    assert first != symptom("InternalError: cannot bind float32 of (2, 3) to lv1")


def test_a_changed_line_that_only_one_case_runs_is_chosen():
    def trial(name, ir, *places):
        return Trial(case(name), Result("old"), Result(ir, hits={"f": places}))

    trials = [trial("same IR", "old", 1, 2, 3), *(trial(f"{n}", f"ir{n}", 1) for n in range(50))]
    trials.append(trial("rare", "ir0", 2))
    chosen = choose(trials, 2, lambda each: each.head.hits["f"])
    assert [each.case.identity for each in chosen] == ["0", "rare"]


@pytest.mark.parametrize("operators", [1, 7, 300])
def test_a_larger_budget_only_adds_cases(operators):
    listed = [Operator("onnx", str(number)) for number in range(operators)]
    small, large = ([s for b in plan_batches(listed, n, 6) for s in b.slots] for n in (70, 200))
    assert large[: len(small)] == small and len(set(large)) == 1200
    assert {each.operator for batch in plan_batches(listed, 1, 6) for each in batch.slots} == {
        *listed
    }
