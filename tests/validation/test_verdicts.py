"""Every way in which one model's two outcomes can combine."""

import json

import numpy as np
import pytest

from reviewer.validation.outcomes import Failure, Outcome
from reviewer.validation.report import ModelResult
from reviewer.validation.verdicts import is_cut_short, judge
from reviewer.worker.running import assess

X = np.linspace(0.5, 1, 8, dtype="float32")
RIGHT = [X, np.arange(8)]
HALF = np.arange(8) < 4

# What a version gave, how it failed, or both.
STATES = {
    "right": (RIGHT, None),
    "wrong": ([X + HALF.astype("float32"), RIGHT[1]], None),
    "int32": ([X, RIGHT[1].astype("int32")], None),
    "blank": ([X * 0, RIGHT[1] * 0], None),
    "nocuda": (RIGHT, Failure("compile for sm_90", "no")),
    "refuse": (None, Failure("import", "no", "unsupported")),
    "load": (None, Failure("load", "no")),
    "import": (None, Failure("import", "no")),
    "build": (None, Failure("compile", "no")),
    "run": (None, Failure("run", "no")),
    "segv": (None, Failure("run", "no", "died")),
    "memory": (None, Failure("compile", "no", "memory")),
    "hang": (None, Failure("compile", "no", "timeout")),
    "disk": (None, Failure("compile", "no", "unavailable")),
}
# A row is the base and a column the head, whose IR is another. A dot is "not compared".
TABLE = """
        right wrong int32 blank nocuda refuse load import build run segv memory hang disk
right     =     R     R     R     R      R     R     R      R    R    R     R     R    .
wrong     +     =     R     R     R      .     R     R      R    R    R     R     R    .
int32     +     R     =     R     R      .     R     R      R    R    R     R     R    .
blank     +     .     R     .     R      .     R     R      R    R    R     R     R    .
nocuda    +     R     R     R     =      R     R     R      R    R    R     R     R    .
refuse    +     R     R     R     R      .     R     R      R    R    R     .     .    .
load      +     R     R     R     +      .     .     .      .    .    .     .     .    .
import    +     R     R     R     +      .     R     .      .    .    .     .     .    .
build     +     R     R     R     +      .     R     R      .    .    .     .     .    .
run       +     R     R     R     +      .     R     R      R    .    .     R     R    .
segv      .     .     .     .     .      .     R     R      R    .    .     .     .    .
memory    .     .     .     .     .      .     R     R      .    .    .     .     .    .
hang      .     .     .     .     .      .     R     R      .    .    .     .     .    .
disk      .     .     .     .     .      .     R     R      .    .    .     .     .    .
"""
SYMBOLS = {"R": "regressed", "+": "improved", "=": "equivalent", ".": None}


def outcome(ir, outputs, failure=None, earlier=None):
    facts = {} if failure and failure.stage in ("load", "import") else {"ir": ir}
    if outputs is not None:
        told = json.loads(json.dumps(assess(RIGHT, earlier, outputs, 0, [X])))
        facts |= {"compiled": ["llvm"], "outputs": told}
    seconds = {"compile": 100 if failure and failure.kind == "timeout" else 1}
    return Outcome(facts, failure, seconds)


def judged(base, head, *, is_covered=True):
    return judge(ModelResult("m", "relax", "torch", None, ""), base, head, is_covered=is_covered)


def pair(base, head):
    return outcome("a", *STATES[base]), outcome("b", *STATES[head], earlier=STATES[base][0])


@pytest.mark.parametrize("base", STATES)
def test_every_pair_of_outcomes(base):
    heads, *rows = map(str.split, TABLE.strip().splitlines())
    (symbols,) = (row[1:] for row in rows if row[0] == base)
    expected = {head: SYMBOLS[each] for head, each in zip(heads, symbols, strict=True)}
    assert {head: judged(*pair(base, head)).verdict for head in STATES} == expected


@pytest.mark.parametrize("state", [e for e in STATES if e not in ("refuse", "load", "import")])
@pytest.mark.parametrize(("is_covered", "verdict"), [(True, "unchanged"), (False, "not-covered")])
def test_the_same_ir_is_never_a_regression(state, is_covered, verdict):
    base, head = Outcome({"ir": "a"}), outcome("a", *STATES[state])
    assert judged(base, base, is_covered=is_covered).verdict == verdict
    assert judged(base, head, is_covered=is_covered).verdict == (verdict if head.has_run else None)


INT32, HALVES = RIGHT[1].astype("int32"), RIGHT[1].astype("float16")


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        pytest.param([X + 1, RIGHT[1]], [X + 2, RIGHT[1]], "regressed", id="further"),
        pytest.param([X + 1, RIGHT[1]], [X - 1, RIGHT[1]], "regressed", id="as-far"),
        pytest.param([X + 2, RIGHT[1]], [X + 1, RIGHT[1]], None, id="nearer"),
        pytest.param([X + 1, RIGHT[1]], [X * np.nan, RIGHT[1]], "regressed", id="nan"),
        pytest.param([X + 1, RIGHT[1]], [X[:4], RIGHT[1]], "regressed", id="shape"),
        pytest.param([X[:4], RIGHT[1]], [X + 1, RIGHT[1]], None, id="shape-mended"),
        pytest.param([X + 1, RIGHT[1]], [X, RIGHT[1] + HALF], "regressed", id="one-for-another"),
        pytest.param([X + 1, RIGHT[1] + 1], [X, RIGHT[1] + 1], None, id="one-of-two-mended"),
        pytest.param([X, INT32], [X + 1, INT32], "regressed", id="behind-an-old-dtype"),
        pytest.param([X + 1, INT32], [X, INT32], "improved", id="beside-an-old-dtype"),
        pytest.param([X], [X, INT32], None, id="count-mended-and-dtype-wrong"),
        pytest.param([X, HALVES], [X, HALVES * 1.002], "regressed", id="behind-a-loose-dtype"),
        pytest.param(
            [X + 0.01, INT32], [np.where(HALF, X, -X), INT32], "regressed", id="fewer-worse"
        ),
        pytest.param([X * np.nan, INT32], [X + 1, INT32], None, id="no-longer-nan"),
        pytest.param([X * np.nan, RIGHT[1]], [X * np.nan, RIGHT[1]], None, id="one-output-blank"),
        pytest.param([X], [X], "equivalent", id="one-output-short"),
        pytest.param([X + 9e-5, INT32], [X + 11e-5, INT32], "equivalent", id="tipped-over"),
        pytest.param([X + 11e-5, INT32], [X + 9e-5, INT32], "equivalent", id="tipped-back"),
    ],
)
def test_each_output_is_judged_by_itself(before, after, verdict):
    assert judged(outcome("a", before), outcome("b", after, earlier=before)).verdict == verdict


def test_an_old_disagreement_is_shown_as_that():
    result = judged(*pair("wrong", "wrong"))
    assert result.disagreed_before
    assert "as it did before" in result.detail


def test_a_crash_in_old_code_that_a_refusal_hid_is_not_the_changes():
    assert judged(*pair("refuse", "import"), is_covered=False).verdict is None


@pytest.mark.parametrize("state", ["memory", "hang", "disk"])
def test_a_base_that_ran_short_is_no_pass_for_a_wrong_head(state):
    base, head = pair(state, "wrong")
    assert is_cut_short(base, head, judged(base, head).verdict)


def test_a_limit_that_the_base_barely_met_shows_nothing():
    base, head = pair("right", "hang")
    base.seconds["compile"] = 90
    assert judged(base, head).verdict is None
