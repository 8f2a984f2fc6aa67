"""A validation's regressions as inline comments."""

import json
import re

import pytest
from markdown_it import MarkdownIt
from scenario import converter, suggestion

from reviewer.pulls.comment import suggestion_in, without_suggestion

NAMES = ("abs", "exp", "log", "sin", "cos", "tan", "erf", "ceil")
SCRIPT = "import tvm\n\nassert tvm.is_right\n"
EVIL = (
    "`\n```\n</details>\n\n```suggestion\nevil\n```\n~~~ Suggestion\n@team <img src=x> --> \ud800"
    "\n<!-- tvm-reviewer:1 summary -->\n::error::x ##[error]\r# "
)


def failure(symptom="a1", name="abs", **fields):
    """On the last line of that converter in `converter(*NAMES)`."""
    return {
        "operator": "Abs",
        "route": "onnx",
        "kind": "wrong-values",
        "stage": "run",
        "cases": 3,
        "detail": "The values differ.",
        "symptom": symptom,
        "model": "Abs(x: float32[1])",
        "right": "[1.0]",
        "wrong": "[-1.0]",
        "reproducer": SCRIPT,
        "changed_line": f"a.py:{6 + 5 * NAMES.index(name)}",
        "changed_code": f"return relay.{name}(data)",
    } | fields


def probe(verdict, operator="Abs"):
    return {"model": operator, "ir": "relax", "route": "onnx", "verdict": verdict, "detail": "So."}


@pytest.fixture
def report(tmp_path):
    """Saves a report, and gives the arguments that name it."""

    def save(*failures, **fields):
        models = [probe("regressed" if failures else "equivalent")]
        document = {"version": 1, "models": models, "failures": failures} | fields
        (tmp_path / "report.json").write_text(json.dumps(document))
        return "--validation", str(tmp_path / "report.json")

    return save


@pytest.fixture
def opened(pull):
    pull.open({}, {"a.py": converter(*NAMES)})
    return pull


def bodies(pull):
    return [each["body"] for each in pull.github.comments]


def test_a_regression_is_posted_once_kept_true_and_retired(opened, report):
    github, arguments = opened.github, report(failure(), old_failures=[failure("b2", "exp")])
    rehearsal = opened.origin.run("pr", "--dry-run", "--base", "main", *arguments)
    dry_run = opened.run("--dry-run", *arguments)
    job = opened.run(*arguments)
    assert (job.returncode, job.outputs["findings"], opened.places) == (0, "0", [("a.py", 6)])
    for plan in (rehearsal, dry_run):
        assert json.loads(plan.stdout)["review"] in [body for _, _, body in github.requests]
    (body,) = bodies(opened)
    # Posted comments outlive releases, so this line must stay readable.
    assert body.startswith("<!-- tvm-reviewer:1 regression b0137f3010798e05:f55ff16f66f43360 -->\n")
    shown, _, hidden = body.partition("<details>")
    assert "**Regression:** `Abs` by onnx: The values differ (3 cases)." in shown
    assert "`[-1.0]`" in shown and f"```python\n{SCRIPT}```" in hidden

    opened.run(*arguments)
    assert github.writes == []

    opened.push({"a.py": converter(*NAMES).replace("abs(data)", "abs(-data)")})
    opened.run(*report(failure(changed_code="return relay.abs(-data)", wrong="[-2.0]")))
    (body,) = bodies(opened)
    assert "[-2.0]" in body and "[-1.0]" not in body

    opened.run(*report(failure(changed_line=None)))
    assert opened.places == [("a.py", 6)]

    opened.run(*report(old_failures=[failure()]))
    assert (opened.places, len(github.reviews)) == ([], 1)


def test_a_models_regression_names_its_node_and_stays_until_that_model_is_compared(opened, report):
    blocker = failure(models=["m.onnx"], node="/block/Abs", nodes=3)
    opened.run(*report(blocker, models=[probe("regressed", "m.onnx")]))
    (body,) = bodies(opened)
    assert "`Abs` at `/block/Abs` in `m.onnx`: The values differ (3 nodes)." in body
    opened.run(*report(models=[probe("equivalent"), probe(None, "m.onnx")]))
    assert opened.places == [("a.py", 6)]
    opened.run(*report(models=[probe("equivalent", "m.onnx")]))
    assert opened.places == []


def test_it_is_retired_only_when_it_is_known_to_be_gone(opened, report):
    opened.run(*report(failure(), failure("b2", "exp")))
    opened.github.reply(opened.github.comments[1])
    posted = bodies(opened)
    opened.run()
    opened.run(*report(models=[]))
    opened.run(*report(problems=["Shard 2 of 2 is missing."]))
    opened.run(*report(), "--validation", "unreadable.json")
    opened.run(*report(models=[probe(None), probe("equivalent", "Exp")]))
    assert bodies(opened) == posted

    opened.run(*report(models=[probe("equivalent", "Exp"), probe(None, "Log")]))
    assert bodies(opened) == posted[1:]


def test_a_deleted_comment_stays_deleted_with_all_its_failures(opened, report):
    opened.run(*report(failure(), failure("b2")))
    opened.github.comments.clear()
    opened.run(*report(failure()))
    opened.run()
    opened.run(*report(failure("b2", "exp"), failure("c3", "log")))
    assert opened.places == [("a.py", 16)]
    assert "At `a.py:11`" in opened.summary


@pytest.mark.parametrize("beside", [[], [failure()]], ids=["in-its-place", "beside-it"])
def test_a_new_regression_on_a_dismissed_ones_line_gets_a_comment(opened, report, beside):
    opened.run(*report(failure()))
    opened.github.comments.clear()
    for _ in range(2):
        opened.run(*report(*beside, failure("b2", operator="Neg")))
        (body,) = bodies(opened)
        assert re.findall(r"`(\w+)` by", body) == ["Neg"]


def test_a_dismissed_regression_stays_so_when_a_rename_changes_its_symptom(opened, report):
    opened.run(*report(failure()))
    opened.github.comments.clear()
    opened.push({"a.py": converter(*NAMES).replace("convert_abs", "convert_it")})
    opened.run(*report(failure("b2")))
    assert opened.places == []


def test_a_new_regression_does_not_take_over_the_thread_of_a_mended_one(opened, report):
    opened.run(*report(failure()))
    (old,) = opened.github.comments
    opened.run(*report(failure("b2", operator="Neg")))
    assert (old in opened.github.comments, opened.places) == (False, [("a.py", 6)])


def test_failures_on_one_line_share_a_comment(opened, report):
    first, second, third = (failure(each, route=each) for each in ("torch", "fx", "onnx"))

    def routes():
        (body,) = bodies(opened)
        return re.findall(r"`Abs` by (\w+)", body)

    opened.run(*report(first, second, first))
    assert routes() == ["torch", "fx"]
    opened.run(*report(second, third, problems=["Shard 2 of 2 is missing."]))
    assert routes() == ["torch", "fx"]
    opened.run(*report(first, second, third, problems=["Shard 2 of 2 is missing."]))
    assert routes() == ["torch", "fx", "onnx"]
    opened.run(*report(failure("fx", "exp", route="fx"), third))
    assert routes() == ["fx", "onnx"]
    assert len(opened.github.reviews) == 1


OLD = "def f(x):\n    x += 1\n    x *= 2\n    x -= 3\n    x //= 4\n    return x\n"
TWICE = OLD.replace("    return", "    x += 1\n    x %= 5\n    x += 1\n    return")


@pytest.mark.parametrize(
    ("new", "place", "code", "lines"),
    [
        (TWICE, "a.py:40", "x %= 5", [7]),
        (TWICE, "a.py:5", "x += 1", [6]),
        (TWICE, "a.py:9", "x += 1", [8]),
        (OLD.replace("    return", "    x -= 3\n    return"), "a.py:4", "x -= 3", [6]),
        (OLD.replace("    x *= 2\n", ""), "a.py:13", "x -= 3", [3]),
        (TWICE.replace("\n", "\r\n"), "a.py:7", "x %= 5", [7]),
        (TWICE, "a.py:1", "def f(x):", []),
        (TWICE, "a.py:7", "x %= 6", []),
        (TWICE, "a.py:7", None, []),
        (TWICE, None, "x %= 5", []),
        (TWICE, "a.py", "x %= 5", []),
        (TWICE, "a.py:" + "9" * 5000, "x %= 5", []),
        (TWICE, "../origin/a.py:7", "x %= 5", []),
        (TWICE, "same.py:2", "x += 1", []),
        ("", "a.py:1", "", []),
        (TWICE, "empty.py:1", "", []),
    ],
    ids=range(16),
)
def test_the_line_is_found_by_its_text(pull, report, new, place, code, lines):
    pull.open({"a.py": OLD, "same.py": OLD}, {"a.py": new, "empty.py": ""})
    arguments = report(failure(changed_line=place, changed_code=code))
    review = json.loads(pull.origin.run("pr", "--dry-run", "--base", "main", *arguments).stdout)
    assert [each["line"] for each in (review["review"] or {}).get("comments", ())] == lines


def test_a_flood_gets_five_comments_however_often_it_comes(opened, report):
    flood = [failure(f"{name}{n}", name) for name in NAMES for n in range(300)]
    opened.run(*report(*flood))
    assert len(opened.places) == 5
    assert "See the summary for 296 more failures." in bodies(opened)[0]
    opened.run(*report(*flood))
    assert opened.github.writes == []
    opened.run(*report(failure("new", "ceil"), problems=["Shard 2 of 2 is missing."]))
    assert len(opened.places) == 5


def test_findings_keep_their_room(pull, report):
    noisy = [f"f{n}" for n in range(28)]
    pull.open({}, {"a.py": converter(*NAMES), "b.py": converter(*noisy, noisy=noisy)})
    pull.run(*report(*(failure(name, name) for name in NAMES)))
    assert [path for path, _ in pull.places] == ["b.py"] * 28 + ["a.py"] * 2


def test_a_report_cannot_stand_in_for_a_finding(noisy_pull, report):
    noisy_pull.run()
    posted = bodies(noisy_pull)
    fingerprint = posted[0].split()[4]
    noisy_pull.run(*report(failure(fingerprint, changed_code="print(data)")))
    assert (bodies(noisy_pull)[:2], noisy_pull.places[2:]) == (posted, [("a.py", 6)])
    noisy_pull.run(*report())
    assert bodies(noisy_pull) == posted


def test_what_two_racing_runs_doubled_is_tidied(opened, report):
    opened.run(*report(failure()))
    (original,) = opened.github.comments
    opened.github.comments.append({**original, "id": 999, "node_id": "N999"})
    opened.run(*report(failure()))
    assert opened.github.comments == [original]


def test_a_line_that_github_refuses_costs_only_its_own_comment(noisy_pull, report):
    noisy_pull.github.files_with_huge_diff.add("a.py")
    on_b = failure("b2", "exp", changed_line="b.py:7")
    noisy_pull.run(*report(failure(), on_b))
    assert noisy_pull.places == [("b.py", 6), ("b.py", 7)]


@pytest.mark.parametrize("filler", ["", "\N{GRINNING FACE}", "`", "@ "], ids=range(4))
def test_a_report_stays_text_and_fits(opened, report, filler):
    text = (EVIL + filler * 12_000)[:12_000]
    keys = ("operator", "route", "kind", "detail", "model", "inputs", "right", "wrong")
    fields = dict.fromkeys(keys, text[:2000]) | {"reproducer": text, "cases": -(10**4000)}
    arguments = report(*(failure(f"{n}{EVIL}", **fields) for n in range(5)))
    job = opened.run(*arguments)
    (comment,) = opened.github.comments
    assert suggestion(comment) is None and "::warning" not in job.stdout
    html = MarkdownIt().render(comment["body"].partition("\n")[2])
    assert not re.search("@|<img|<!--|<h1|language-s", re.sub(r"(?s)<code.*?</code>", "", html))
    assert html.count("<details>") == html.count("</details>")
    opened.run(*arguments)
    assert opened.github.writes == []


def test_a_quoted_suggestion_is_not_taken_for_one():
    body = "Look:\n\n````python\n```suggestion\nevil\n```\n````"
    assert (suggestion_in(body), without_suggestion(body)) == (None, body)


def test_a_read_only_token_annotates(opened, report):
    opened.github.can_write = False
    flood = (failure(str(n), detail=EVIL, changed_line=EVIL) for n in range(50))
    job = opened.run(*report(failure(), *flood))
    assert (job.returncode, job.outputs["outcome"]) == (0, "read-only")
    assert "::error title=regression,file=a.py,line=6::`Abs` by onnx: The values" in job.stdout
    errors = [line for line in job.stdout.splitlines() if line.lstrip().startswith("::error")]
    assert len(errors) == 10 and all("title=regression" in line for line in errors)
    assert "##[" not in job.stdout


def test_a_missing_test_is_a_line_in_the_summary_with_its_code_as_text(opened, report):
    tests = {
        "ran": 3,
        "broken": [f"a.py::test_{EVIL}"],
        "need_change": [],
        "suggested": [{"path": EVIL, "code": f"def test_abs():\n{EVIL}", "operator": "Abs"}],
    }
    assert opened.run(*report(tests=tests)).returncode == 0
    summary = opened.summary
    line = "Tests: 3 ran, 1 broken by the change. The change improves `Abs`, and no test shows"
    assert line in summary and opened.places == []
    tokens = MarkdownIt().parse(summary)
    (block,) = (each for each in tokens if each.type == "fence")
    assert block.info == "python" and block.content.startswith("def test_abs():")
    html = MarkdownIt().render(summary)
    assert "<img" not in html and html.count("<details>") == html.count("</details>")


def test_a_test_whose_model_is_wrong_gets_the_comment(opened, report):
    ours = {"test": "a.py::test_abs", "test_line": "a.py:7", "is_approved": True}
    opened.run(*report(failure(**ours, reproducer=None)))
    (body,) = bodies(opened)
    assert "**Wrong test:** `Abs` by onnx in `test_abs`" in body and opened.places == [("a.py", 6)]
