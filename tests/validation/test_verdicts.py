"""Every way in which one model's two outcomes can combine."""

import pytest

from reviewer.validation.results import ModelResult
from reviewer.validation.supervisor import Failure, Outcome
from reviewer.validation.verdicts import judge


def ran(ir, wrong=0.0, *, as_before=False, cuda=None):
    def comparison(share):
        return {"difference": "boxes differ" if share else None, "error": share, "wrong": share}

    facts = {"reference": comparison(wrong), "earlier": comparison(0 if as_before else 1)}
    facts |= {"ir": ir, "compiled": ["llvm", "sm_90"][: 1 + bool(cuda)]}
    return Outcome(facts, Failure("compile for sm_90", "no") if cuda is False else None)


def failed(stage, ir=None, **details):
    return Outcome({"ir": ir} if ir else {}, Failure(stage, "no", **details))


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        (Outcome({"ir": "a"}), Outcome({"ir": "a"}), "unchanged"),
        (Outcome({"ir": "a"}), ran("a", 0.5), "unchanged"),
        (Outcome({"ir": "a"}), failed("compile", "a"), None),
        (ran("a"), ran("b"), "equivalent"),
        (ran("a"), ran("b", 0.1), "regressed"),
        (ran("a", 0.1), ran("b"), "improved"),
        (ran("a", 0.1), ran("b", 0.1, as_before=True), "equivalent"),
        (ran("a", 0.1), ran("b", 0.1), "regressed"),
        (ran("a", 0.1), ran("b", 0.5), "regressed"),
        (ran("a", 0.5), ran("b", 0.1), None),
        (Outcome({"ir": "a"}), failed("import"), "regressed"),
        (ran("a"), failed("run", "b", is_accident=True), "regressed"),
        (failed("import"), failed("import"), None),
        (failed("import"), failed("compile", "b"), None),
        (failed("compile", "a"), failed("import"), "regressed"),
        (failed("import"), ran("b"), "improved"),
        (failed("import"), ran("b", 0.1), "regressed"),
        (failed("compile", "a", is_accident=True), ran("b"), None),
        (ran("a", cuda=True), ran("b", cuda=False), "regressed"),
        (ran("a", cuda=False), ran("b", cuda=False), "equivalent"),
        (ran("a", cuda=False), ran("b", cuda=True), "improved"),
        (failed("import"), ran("b", cuda=False), "improved"),
    ],
)
def test_verdict(base, head, verdict):
    blank = ModelResult("model", "relax", "torch", None, "")
    assert judge(blank, base, head, is_covered=True).verdict == verdict


def test_an_old_disagreement_is_shown_as_that():
    blank = ModelResult("model", "relax", "torch", None, "")
    result = judge(blank, ran("a", 0.5), ran("b", 0.5, as_before=True), is_covered=True)
    assert result.disagreed_before
    assert "as it did before" in result.detail
