"""Saved reports of `reviewer validate` in the bot's summary."""

import json
import re

import pytest
from markdown_it import MarkdownIt
from scenario import converter

SHARED_GAP = {"path": "a.py", "line": 7, "end_line": 8, "what": "never ran"}


def report(model, verdict, *gaps, **details):
    """With only the keys that version 1 has always had."""
    result = {"model": model, "ir": "relax", "route": "torch", "verdict": verdict, "detail": "So."}
    return json.dumps({"version": 1, "models": [result | details], "not_run": gaps})


@pytest.fixture
def reports(pull, tmp_path):
    pull.open({}, {"a.py": converter("abs")})
    (tmp_path / "reports").mkdir()
    return tmp_path / "reports"


def summary(pull, path):
    result = pull.origin.run("pr", "--dry-run", "--base", "main", "--validation", str(path))
    return json.loads(result.stdout)["summary"]


def test_the_jobs_of_a_matrix_are_merged(pull, reports):
    run_by_other = {**SHARED_GAP, "line": 20, "end_line": 20}
    (reports / "a.json").write_text(report("ssdlite", "unchanged", SHARED_GAP, run_by_other))
    (reports / "b.json").write_text(report("mask-rcnn", "regressed", SHARED_GAP))
    (reports / "c.json").write_text("")
    pull.run("--validation", str(reports))
    assert "**Verdict: regressed.**" in pull.summary
    assert "**unchanged**: ssdlite (torch)" in pull.summary
    assert "`a.py:7-8`" in pull.summary and "a.py:20" not in pull.summary
    assert "`c.json` cannot be read: it is empty" in pull.summary


@pytest.mark.parametrize(
    "content",
    [
        "[" * 100_000,
        '{"version": 2}',
        '{"version": 1, "models": [3]}',
        report("m", "perfect"),
        report("m", "unchanged", ran_on="llvm", largest_error="@team"),
        report("m", "unchanged", {**SHARED_GAP, "line": "@team"}),
    ],
    ids=range(6),
)
def test_a_bad_report_is_named_and_is_no_pass(pull, reports, content):
    (reports / "bad.json").write_text(content)
    text = summary(pull, reports / "bad.json")
    assert "Nothing could be compared" in text
    assert "`bad.json` cannot be read" in text


def test_a_missing_report_or_a_link_is_no_pass(pull, reports, tmp_path):
    assert "No job left a report" in summary(pull, reports)
    assert "No such file" in summary(pull, reports / "gone.json")
    (tmp_path / "elsewhere").write_text(report("private", "unchanged"))
    (reports / "link.json").symlink_to(tmp_path / "elsewhere")
    assert "private" not in summary(pull, reports)


def test_a_report_stays_text_and_fits(pull, reports):
    evil = "# `\n```\n@team <img src=x> <!-- tvm-reviewer:1 summary --> \ud800" + "é" * 2000
    strings = dict.fromkeys(
        ["route", "detail", "frontend_line", "ran_on", "compiled_only_for"], evil
    )
    for number in range(40):
        gap = {**SHARED_GAP, "path": evil, "what": evil}
        document = json.loads(
            report(evil, "regressed", gap, **strings | {"detail": f"{number}{evil}"})
        )
        (reports / f"{number}.json").write_text(json.dumps(document | {"notes": [evil]}))
    pull.run("--validation", str(reports))
    html = MarkdownIt().render(pull.summary.partition("\n")[2])
    assert not re.search("@team|<img|<!--|<h1|<pre", re.sub(r"(?s)<code>.*?</code>", "", html))
