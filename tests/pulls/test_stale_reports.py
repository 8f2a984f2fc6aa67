"""Reports of `reviewer validate` count only for the change that they were made for."""

import json
from itertools import count

import pytest
from scenario import converter

FOLDER = "python/tvm/relax/frontend"
FILE = f"{FOLDER}/__init__.py"
REGRESSION = {
    "models": [
        {"model": "Abs", "ir": "relax", "route": "onnx", "verdict": "regressed", "detail": "So."}
    ],
    "failures": [
        dict.fromkeys(["operator", "route", "kind", "stage", "detail", "symptom"], "Abs")
        | {"cases": 1, "changed_line": f"{FILE}:6", "changed_code": "return relay.abs(data)"}
    ],
    "problems": [],
}


@pytest.fixture
def opened(pull):
    """It has two commits, and `main` has moved since it branched off."""
    pull.open({FILE: ""}, {FILE: converter("abs")})
    pull.push({"notes.txt": "One.\n"})
    pull.advance_base({"README": "More.\n"})
    return pull


@pytest.fixture
def reports(tmp_path):
    (tmp_path / "reports").mkdir()
    return tmp_path / "reports"


@pytest.fixture
def validate(reports):
    """The real command names the commits. It stops for want of a model, so results are put in."""
    numbers = count()

    def save(tree, base, **results):
        run = tree.run("validate", "--base", base, "--model=missing", "--output-format=json")
        report = json.loads(run.stdout) | REGRESSION | results
        (reports / f"{next(numbers)}.json").write_text(json.dumps(report))
        return report["commits"]

    return save


def outcome(pull, reports):
    """Whether the regression counts and whether a report is stale, on GitHub and locally alike."""
    pull.run("--validation", reports)
    local = pull.origin.run("pr", "--dry-run", "--base", "main", "--validation", str(reports))
    (words,) = {
        ("regressed" in text, "is stale" in text)
        for text in (pull.summary, json.loads(local.stdout)["summary"])
    }
    assert bool(pull.places) == words[0]
    return {(True, False): "fresh", (False, True): "stale", (True, True): "both"}[words]


@pytest.mark.parametrize(
    ("base", "expected"), [("main", "fresh"), ("main~1", "fresh"), ("HEAD~1", "stale")]
)
def test_a_report_made_on_the_head_must_cover_all_of_it(opened, reports, validate, base, expected):
    commits = validate(opened.origin, base)
    assert commits["base"] == opened.origin.git("rev-parse", base)
    assert commits["head"] == opened.github.head
    assert outcome(opened, reports) == expected


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        (lambda pull: None, "fresh"),
        (lambda pull: pull.advance_base({"README": "Yet more.\n"}), "fresh"),
        (lambda pull: pull.push(), "stale"),
        (lambda pull: pull.origin.git("branch", "--force", "main", "topic~1"), "stale"),
    ],
    ids=["nothing", "base-moves", "push", "another-base"],
)
def test_a_report_made_on_the_merge_commit(opened, reports, validate, then, expected):
    checkout, base = opened.checkout(shallow=False), opened.origin.git("rev-parse", "main")
    validate(checkout, "HEAD^")
    then(opened)
    assert outcome(opened, reports) == expected
    has_moved = expected == "fresh" and base != opened.origin.git("rev-parse", "main")
    assert ("not the target branch's tip" in opened.summary) == has_moved


def merged_into_the_pull_request(pull, other):
    """As Jenkins does it, so the pull request is the first parent."""
    checkout = pull.checkout(of_pull=False, shallow=False)
    checkout.git(
        "fetch", "--quiet", pull.origin.root.as_uri(), "+refs/heads/*:refs/remotes/origin/*"
    )
    checkout.git("checkout", "--quiet", "origin/topic")
    checkout.git("merge", "--quiet", "--no-edit", other)
    return checkout


@pytest.mark.parametrize(
    ("other", "base", "expected"),
    [
        ("origin/main", "origin/main", "fresh"),
        ("origin/main~1", "origin/main", "fresh"),
        ("origin/main", "HEAD^", "stale"),
        ("origin/side", "origin/main", "stale"),
    ],
)
def test_a_report_made_on_jenkins_merge(opened, reports, validate, other, base, expected):
    side = opened.origin.git("commit-tree", "-p", "main", "-m", "side", "main^{tree}")
    opened.origin.git("branch", "side", side)
    opened.advance_base({"README": "Yet more.\n"})
    validate(merged_into_the_pull_request(opened, other), base)
    assert outcome(opened, reports) == expected


def test_a_report_made_on_a_commit_above_the_head_is_stale(opened, reports, validate):
    checkout = merged_into_the_pull_request(opened, "origin/topic")
    checkout.commit({FILE: converter("log")})
    validate(checkout, "origin/main")
    assert outcome(opened, reports) == "stale"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (FILE, "stale"),
        (f"{FOLDER}/new.py", "stale"),
        (f"{FOLDER}/__pycache__/a.pyc", "fresh"),
        ("build.log", "fresh"),
    ],
)
def test_uncommitted_edits_count_only_in_the_frontend(opened, reports, validate, name, expected):
    checkout = opened.checkout(shallow=False)
    checkout.write({name: "x = 1\n"})
    validate(checkout, "HEAD^")
    assert outcome(opened, reports) == expected


def test_a_base_that_github_never_saw_is_stale(opened, reports, validate):
    checkout = opened.checkout(shallow=False)
    validate(checkout, checkout.git("commit-tree", "-m", "local", "HEAD^^{tree}"))
    assert outcome(opened, reports) == "stale"


def test_a_stale_shard_does_not_fill_in_for_a_fresh_one(opened, reports, validate):
    validate(opened.origin, "main", shard={"index": 1, "count": 2})
    opened.push()
    validate(opened.origin, "main", shard={"index": 2, "count": 2})
    assert outcome(opened, reports) == "both"
    assert "No report came from shard 1 of 2." in opened.summary

    merged = opened.origin.run("validate", "--merge", str(reports))
    assert merged.exit_code == 2
    assert "The reports are for different changes" in merged.stdout


def test_a_merged_report_keeps_its_commits(opened, reports, validate):
    for index in (1, 2):
        commits = validate(opened.origin, "main", shard={"index": index, "count": 2})
    merged = opened.origin.run("validate", "--merge", str(reports), "--output-format=json")
    assert json.loads(merged.stdout)["commits"] == commits


@pytest.mark.parametrize(("second_run", "merges"), [("a", True), ("b", False)])
def test_shards_merge_though_the_base_moves_on(opened, reports, validate, second_run, merges):
    validate(opened.origin, "main", shard={"index": 1, "count": 2, "run": "a"})
    opened.advance_base({"README": "Yet more.\n"})
    validate(opened.origin, "main", shard={"index": 2, "count": 2, "run": second_run})
    merged = opened.origin.run("validate", "--merge", str(reports))
    assert ("Verdict: regressed" in merged.stdout) == merges


def test_a_stale_pass_retires_no_comment(opened, reports, validate):
    validate(opened.origin, "main")
    opened.run("--validation", reports)
    passed = [REGRESSION["models"][0] | {"verdict": "equivalent"}]
    validate(opened.origin, "HEAD~1", models=passed, failures=[])
    opened.run("--validation", reports / "1.json")
    assert (len(opened.places), "equivalent" in opened.summary) == (1, False)


def test_a_report_without_commits_is_shown_with_a_caution(opened, reports):
    (reports / "old.json").write_text(json.dumps({"version": 1, **REGRESSION}))
    assert outcome(opened, reports) == "fresh"
    assert "does not name its commits" in opened.summary


def test_what_is_no_hash_is_not_sent_to_github(opened, reports, validate):
    validate(opened.origin, "main", commits={"base": "../../x", "head": opened.github.head})
    opened.run("--validation", reports)
    assert "`0.json` cannot be read" in opened.summary
