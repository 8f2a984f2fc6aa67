"""Every way in which a case's outcomes can combine, for models and for operators alike."""

import numpy as np
import pytest
from fake_executor import MODEL, OPERATOR, RIGHT, X, report

from reviewer.validation.execution.executor import with_hang_named
from reviewer.validation.execution.supervisor import HUNG
from reviewer.worker.protocol import CPU, Failure, Outcome, Target

HALF = np.arange(8) < 4
INDICES = RIGHT[1]
NAN = np.where(X == 1, np.nan, X)
STATES = {
    "right": RIGHT,
    "near": [X + 2e-4, INDICES],
    "wrong": [X + HALF.astype("float32"), INDICES],
    "int32": [X, INDICES.astype("int32")],
    "refuse": Failure("import", "no", "unsupported"),
    "raise": Failure("import", "no", "raised"),
    "load": Failure("load", "no"),
    "import": Failure("import", "no"),
    "build": Failure("compile", "no"),
    "segv": Failure("run", "no", "died"),
    "hang": Failure("compile", "no", "timeout", seconds=100),
    "disk": Failure("compile", "no", "unavailable"),
}
# A row is the base and a column the head, whose IR is another.
FOR_AN_OPERATOR = """
        right near wrong int32 refuse raise load import build segv hang disk
right     =    .     R     R     R      R    R     R      R    R    R    .
near      =    =     R     R     .      R    R     R      R    R    R    .
wrong     +    .     W     R     .      W    R     R      R    R    R    .
int32     +    .     R     W     .      W    R     R      R    R    R    .
refuse    +    .     R     R     S      R    R     R      R    R    R    .
raise     +    .     R     R     .      W    R     W      W    W    W    .
import    +    .     R     R     .      W    R     W      W    W    W    .
build     +    .     R     R     .      W    R     R      W    W    W    .
segv      +    .     R     R     .      W    R     R      R    W    R    .
hang      +    .     R     R     .      W    R     R      W    W    W    .
disk      .    .     .     .     .      .    .     .      .    .    .    .
"""
FINDINGS = {
    "R": "regressed",
    "+": "improved",
    "=": "equivalent",
    "W": "already_wrong",
    "S": "still_refused",
    ".": "undecided",
}
HEADS, *ROWS = map(str.split, FOR_AN_OPERATOR.strip().splitlines())
TABLE = {base: dict(zip(HEADS, map(FINDINGS.get, row), strict=True)) for base, *row in ROWS}
GPU, NO_GPU = Target("sm_90", "A GPU"), Target("sm_90", None)


def pair(before, after):
    return lambda is_base, number, target: before if is_base else after


def finding(before, after, subject=OPERATOR, **options):
    (tally,) = report(subject, pair(before, after), **options).operators
    (name,) = (each for each in (*FINDINGS.values(), "unchanged") if getattr(tally, each))
    return name


def verdict(before, after, **options):
    return report(MODEL, pair(before, after), **options).models[0].verdict


@pytest.mark.parametrize("base", TABLE)
def test_every_pair_of_outcomes_of_an_operator(base):
    assert {head: finding(STATES[base], STATES[head]) for head in HEADS} == TABLE[base]


@pytest.mark.parametrize("base", TABLE)
def test_a_model_is_judged_alike_unless_the_machine_may_have_run_short(base):
    expected = {}
    for head, found in TABLE[base].items():
        is_short = base == "hang" or (head == "hang" and isinstance(STATES[base], Failure))
        has_verdict = found in ("regressed", "improved", "equivalent") and not is_short
        expected[head] = found if has_verdict else None
    if base in ("wrong", "int32"):  # Its outputs are as they were.
        expected[base] = "equivalent"
    assert {head: verdict(STATES[base], STATES[head]) for head in HEADS} == expected


@pytest.mark.parametrize("state", ["right", "near", "wrong", "build", "segv"])
def test_the_same_ir_is_never_a_regression(state):
    both = STATES[state], STATES[state]
    is_broken = state not in ("right", "near")
    assert finding(*both, has_same_ir=True) == ("already_wrong" if is_broken else "unchanged")
    assert verdict(*both, has_same_ir=True) == (None if state in ("build", "segv") else "unchanged")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param([X + 1, INDICES], [X + 100, INDICES], "regressed", id="much-further"),
        pytest.param([X + 1, INDICES], [X + 2, INDICES], "already_wrong", id="a-little-further"),
        pytest.param([X + 100, INDICES], [X + 1, INDICES], "already_wrong", id="nearer"),
        pytest.param([X + (X == 1), INDICES], [X + 1, INDICES], "regressed", id="many-more"),
        pytest.param([X + 1, INDICES], [X * np.nan, INDICES], "regressed", id="nan"),
        pytest.param([X * np.nan, INDICES], [X + 1, INDICES], "already_wrong", id="no-longer-nan"),
        pytest.param([NAN + 1, INDICES], [NAN + 100, INDICES], "regressed", id="beside-a-nan"),
        pytest.param([X + 1, INDICES], [X[:4], INDICES], "regressed", id="shape"),
        pytest.param([X[:4], INDICES], [X + 1, INDICES], "already_wrong", id="shape-mended"),
        pytest.param([X + 1, INDICES], [X, INDICES + 1], "regressed", id="one-for-another"),
        pytest.param([X + 1, INDICES + 1], [X, INDICES + 1], "already_wrong", id="one-of-two"),
        pytest.param(STATES["int32"], [X + 1, STATES["int32"][1]], "regressed", id="behind-dtype"),
        pytest.param([X + 1, STATES["int32"][1]], STATES["int32"], "improved", id="beside-dtype"),
    ],
)
def test_each_output_is_judged_by_itself(before, after, expected):
    assert finding(before, after) == expected
    assert verdict(before, after) == (None if expected == "already_wrong" else expected)


def test_outputs_that_are_blank_in_both_versions_show_nothing():
    assert verdict([X * 0, INDICES], [X * 0, INDICES]) is None


def test_a_limit_that_the_base_barely_met_shows_nothing():
    found = report(MODEL, pair(RIGHT, STATES["hang"]), seconds=90)
    assert (found.models[0].verdict, "cut short" in found.problems[0]) == (None, True)


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ("right", "wrong", "regressed"),
        ("refuse", "wrong", "undecided"),
        ("wrong", "build", "already_wrong"),
    ],
)
def test_an_optional_case_counts_only_if_it_was_right(base, head, expected):
    assert finding(STATES[base], STATES[head], is_optional=True) == expected


def test_a_new_converter_that_refuses_is_better_than_none():
    subject = OPERATOR._replace(is_new=True)
    assert finding(STATES["refuse"], STATES["refuse"], subject) == "improved"


@pytest.mark.parametrize(("mended", "expected"), [(0, "regressed"), (15, "improved")])
def test_a_case_that_a_partial_fix_moves_further_off_is_no_regression(mended, expected):
    def behave(is_base, number, target):
        error = 1 if is_base else 100 if number == 0 else 0 if number <= mended else 1
        return [X + error, INDICES]

    assert report(OPERATOR, behave, 20).verdict == expected


@pytest.mark.parametrize(
    ("wrong_of_ten", "ignores_an_input", "is_luck"),
    [(0, True, False), (6, True, True), (6, False, False), (9, False, True)],
)
def test_refusing_what_was_right_by_luck_is_a_note(wrong_of_ten, ignores_an_input, is_luck):
    def behave(is_base, number, target):
        return STATES[
            "refuse" if not is_base else "wrong" if number % 10 < wrong_of_ten else "right"
        ]

    found = report(OPERATOR, behave, 10, ignores_an_input=ignores_an_input)
    assert (found.verdict != "regressed", "by luck" in " ".join(found.notes)) == (is_luck, is_luck)


@pytest.mark.parametrize("cuda", [GPU, NO_GPU])
def test_a_right_new_converter_is_not_blamed_for_what_tvm_cannot_schedule(cuda):
    def behave(is_base, number, target):
        return STATES["refuse" if is_base else "build" if target == cuda else "right"]

    found = report(OPERATOR, behave, cuda=cuda)
    assert (found.verdict, [each.target for each in found.old_failures]) == ("improved", ["cuda"])


def test_a_gpu_does_not_hide_that_a_probe_breaks_on_the_cpu():
    def behave(is_base, number, target):
        return STATES["build" if target == CPU and not is_base else "right"]

    assert [each.target for each in report(OPERATOR, behave, cuda=GPU).failures] == ["llvm"]


def test_a_batch_goes_on_after_a_failure_that_does_not_recur():
    first = iter([RIGHT, STATES["build"], RIGHT])

    def behave(is_base, number, target):
        return RIGHT if is_base or 0 < number < 6 else STATES["wrong"] if number else next(first)

    assert [each.kind for each in report(OPERATOR, behave, 20).failures] == ["wrong-values"]


def test_a_failure_that_does_not_recur_is_no_regression():
    heads = iter([RIGHT, STATES["wrong"], RIGHT])
    found = report(OPERATOR, lambda is_base, *_: RIGHT if is_base else next(heads))
    assert (found.operators[0].undecided, found.failures) == (1, [])


@pytest.mark.parametrize(
    ("cuda", "on_cpu", "on_cuda", "on_fallback", "expected", "target", "device"),
    [
        (NO_GPU, "right right", "right right", "", "equivalent", "llvm", "CPU"),
        (NO_GPU, "right right", "right build", "", "regressed", "cuda", "CPU"),
        (NO_GPU, "right wrong", "right build", "", "regressed", "llvm", "CPU"),
        (NO_GPU, "right right", "build right", "", "improved", "cuda", "CPU"),
        (NO_GPU, "right right", "build build", "right build", "equivalent", "llvm", "CPU"),
        (GPU, "right right", "right right", "", "equivalent", "cuda", "A GPU"),
        (GPU, "right build", "build build", "right right", "regressed", "llvm", "A GPU"),
        (GPU, "right right", "right wrong", "", "regressed", "cuda", "A GPU"),
        (GPU, "right right", "right segv", "", "regressed", "cuda", "CPU"),
        (GPU, "right wrong", "right wrong", "", "regressed", "llvm", "A GPU"),
        (GPU, "right right", "right build", "", "regressed", "cuda", "CPU"),
        (GPU, "right right", "build build", "right right", "equivalent", "cuda", "A GPU"),
        (GPU, "right right", "build build", "right wrong", "regressed", "cuda", "A GPU"),
        (GPU, "right right", "build build", "build build", "equivalent", "llvm", "CPU"),
        (GPU, "right right", "right disk", "", None, "cuda", "CPU"),
    ],
)
def test_targets(cuda, on_cpu, on_cuda, on_fallback, expected, target, device):
    """Each has the base's state and the head's. No fallback is needed where none is given."""

    def behave(is_base, number, target):
        if target is None:
            return RIGHT
        states = on_cpu if target == CPU else on_fallback if target != cuda else on_cuda
        return STATES[states.split()[not is_base]]

    (model,) = report(MODEL, behave, cuda=cuda).models
    assert (model.verdict, model.target, model.device) == (expected, target, device)
    is_cudas_own = (expected, target) == ("regressed", "cuda")
    assert ("It is right on the CPU." in model.detail) == is_cudas_own
    assert ("TVM's own pipeline" in model.detail) == on_fallback.endswith(("right", "wrong"))

    probed = report(OPERATOR, behave, cuda=cuda)
    assert probed.models[0].verdict == expected
    failures = [(each.target, each.is_right_on_cpu) for each in probed.failures]
    assert failures == ([(target, is_cudas_own)] if expected == "regressed" else [])


def test_a_new_converter_is_told_of_a_crash_that_most_converters_share():
    def verdict(state):
        return finding(STATES["refuse"], STATES[state], excuses_a_crash=True)

    assert (verdict("import"), verdict("wrong")) == ("already_wrong", "regressed")
    assert finding(RIGHT, STATES["import"], excuses_a_crash=True) == "regressed"
    (told,) = report(
        OPERATOR, pair(STATES["refuse"], STATES["import"]), excuses_a_crash=True
    ).old_failures
    assert told.kind == "crash"


HANG = Failure("compile", HUNG, "timeout")
HURRIED = Failure("compile", HUNG, "timeout", was_hurried=True)


def test_sound_cases_that_were_hurried_neither_hide_a_hang_nor_count_with_it():
    first_outcomes = dict.fromkeys(range(3), HURRIED)

    def behave(is_base, number, target):
        if is_base or target is None:
            return RIGHT
        return HANG if number == 3 else first_outcomes.pop(number, RIGHT)

    found = report(OPERATOR, behave, 4)
    (tally,) = found.operators
    assert (tally.regressed, tally.undecided, found.problems) == (1, 3, [])


@pytest.mark.parametrize(("with_full_time", "counts"), [(HANG, (1, 0)), (RIGHT, (0, 1))])
def test_a_hurried_case_regresses_only_if_it_hangs_again(with_full_time, counts):
    heads = iter([HURRIED])

    def behave(is_base, number, target):
        return RIGHT if is_base or target is None else next(heads, with_full_time)

    (tally,) = report(OPERATOR, behave).operators
    assert (tally.regressed, tally.undecided) == counts


def test_a_hurried_case_is_no_old_bug_and_no_improvement():
    assert finding(HURRIED, RIGHT) == finding(STATES["wrong"], HURRIED) == "undecided"
    assert finding(None, HURRIED, has_base=False) == "undecided"


def test_an_endless_loop_has_one_symptom_whatever_ends_it():
    ends = [
        Outcome(failure=Failure("compile", HUNG, "timeout", seconds=15.01)),
        Outcome(failure=Failure("compile", "it took more than 15 s", "timeout", seconds=15)),
        Outcome(failure=Failure("compile", "MemoryError", "memory"), seconds={"compile": 3}),
    ]
    named = {with_hang_named(each, was_hurried=False).failure for each in ends}
    assert named == {HANG}
