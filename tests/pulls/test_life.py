"""A pull request from opening to merging, as its author sees it."""

import json
import re

import pytest
from fake_github import BOT, REPOSITORY
from scenario import converter
from workspace import Workspace

NAMES = ("abs", "exp", "log", "sin", "cos")
BROKEN_TEST = "def test_shape(model):\n    assert model.shape\n"


def test_one_pull_request_from_opened_to_clean(pull):
    pull.spawns_jobs = True
    github = pull.github
    pull.open(
        {"ops.py": converter(*NAMES, noisy=["abs"])},
        {"ops.py": converter(*NAMES, noisy=["abs", "log", "sin"])},
    )
    pull.advance_base({"ops.py": "# The merge commit's lines differ.\n" + converter(*NAMES)})

    opened = pull.run()
    assert (opened.returncode, opened.stderr) == (1, "")
    assert opened.outputs == {"outcome": "reviewed", "findings": "2", "errors": "0"}
    assert pull.places == [("ops.py", 17), ("ops.py", 23)]
    assert "2 warnings" in pull.summary
    on_log, on_sin = github.comments
    summary_id = github.issue_comments[0]["id"]

    pull.run()
    assert github.writes == []

    below = "\n\ndef helper():\n    return 1\n"
    pull.push({"ops.py": converter(*NAMES, noisy=["abs", "log", "sin", "cos"], above=below)})
    pull.run(checkout=pull.checkout(of_pull=False))
    assert pull.places == [("ops.py", 17), ("ops.py", 23), ("ops.py", 33)]

    github.reply(on_sin)
    pull.push({"ops.py": converter(*NAMES, noisy=["abs", "cos"])})
    pull.run()
    assert on_log not in github.comments
    assert pull.places == [("ops.py", 23), ("ops.py", 33)]
    assert "1 warning." in pull.summary

    pull.origin.git("reset", "--quiet", "--hard", "main")
    pull.push({"ops.py": converter(*NAMES, noisy=["cos"], above=below)})
    pull.run()
    pull.origin.git("mv", "ops.py", "unary.py")
    pull.push()
    pull.run()
    assert pull.places == [("ops.py", 23), ("ops.py", 33)]
    assert "unary.py#L30) **debug-print**" in pull.summary  # Its comment is folded as outdated.

    pull.push({"unary.py": converter(*NAMES)})
    assert pull.run().returncode == 0
    assert pull.places == [("ops.py", 23)]
    assert "No new findings" in pull.summary
    assert github.issue_comments[0]["id"] == summary_id
    assert len(github.reviews) == 2


def test_a_clean_pull_request_hears_nothing(pull):
    old = {"ops.py": converter("abs", noisy=["abs"]), "python2.py": "print 1\n"}
    pull.open(old, {"ops.py": converter("exp", "abs", noisy=["abs"])})
    job = pull.run()
    assert (job.returncode, job.outputs["findings"]) == (0, "0")
    assert pull.github.writes == []


def test_a_fork_is_annotated_by_its_own_run_and_reviewed_by_the_next(noisy_pull):
    github = noisy_pull.github
    github.head_repository, github.can_write = "contributor/frontends", False

    job = noisy_pull.run()
    assert (job.returncode, job.outputs["outcome"]) == (1, "read-only")
    assert "::warning title=debug-print,file=a.py,line=6," in job.stdout
    assert "b.py:6" in job.step_summary
    assert github.comments == github.issue_comments == []

    github.can_write = True
    job = noisy_pull.run(on="workflow_run")
    assert noisy_pull.places == [("a.py", 6), ("b.py", 6)]
    assert "::warning" not in job.stdout


def test_a_comment_names_its_rule_its_reason_and_its_way_out(noisy_pull):
    noisy_pull.run()
    body = noisy_pull.github.comments[0]["body"]
    # Posted comments outlive releases, so this line must stay readable.
    assert body.startswith("<!-- tvm-reviewer:1 finding debug-print 246e248202bae6b6 -->\n")
    assert noisy_pull.summary.startswith("<!-- tvm-reviewer:1 summary -->\n")
    assert "**debug-print** (warning)" in body
    assert "A converter that prints" in body
    assert "`# reviewer: ignore[debug-print]`" in body


def test_a_finding_outside_the_diff_is_in_the_summary(pull):
    fixture = "import pytest\n\n\n@pytest.fixture\ndef model():\n    return 1\n"
    pull.open({"conftest.py": fixture, "test_a.py": BROKEN_TEST}, {"conftest.py": ""})
    pull.run()
    assert pull.github.reviews == []
    assert f"/blob/{pull.github.head}/test_a.py#L1) **test-arguments** (error)" in pull.summary


def test_a_large_pull_request_gets_thirty_comments_in_few_requests(pull):
    files = {f"ops/m{n}.py": converter(f"f{n}", noisy=[f"f{n}"] * (n < 99)) for n in range(399)}
    pull.open({}, {**files, "tests/test_z.py": BROKEN_TEST})

    assert pull.run().outputs == {"outcome": "reviewed", "findings": "100", "errors": "1"}
    assert len(pull.github.requests) < 30
    assert (len(pull.places), pull.places[0]) == (30, ("tests/test_z.py", 1))
    assert all(f"ops/m{n}.py:6" in pull.summary for n in range(99))

    pull.run()
    assert pull.github.writes == []

    pull.origin.git("rm", "--quiet", "-r", "ops", "tests")
    pull.push()
    pull.run()
    assert pull.places == []
    assert len(pull.github.requests) < 30


def test_its_comments_are_found_on_later_pages(noisy_pull):
    github = noisy_pull.github
    github.line_now = lambda comment, line: 6
    for _ in range(120):
        github.record(github.issue_comments, "contributor", body="Ping.")
        github.record(github.comments, "contributor", body="Why?", path="a.py")
    noisy_pull.run()
    noisy_pull.run()
    assert (len(github.comments), len(github.issue_comments), github.writes) == (122, 121, [])


def test_it_knows_its_own_by_author_and_marker_together(noisy_pull):
    github = noisy_pull.github
    noisy_pull.run()
    github.comments[0]["user"] = github.issue_comments[0]["user"] = {"login": "contributor"}
    github.comments[1]["body"] = "Another workflow quotes:\n" + github.comments[1]["body"]
    github.reviews[0]["user"] = {"login": "contributor"}
    github.record(github.issue_comments, BOT, body="Coverage is up.")["user"] = None
    others = json.dumps([github.comments, github.issue_comments])

    noisy_pull.run()

    assert (len(github.comments), len(github.issue_comments)) == (4, 3)
    assert json.dumps([github.comments[:2], github.issue_comments[:2]]) == others


def test_renaming_the_function_does_not_repeat_an_answered_comment(noisy_pull):
    noisy_pull.run()
    noisy_pull.github.reply(noisy_pull.github.comments[0])
    noisy_pull.push({"a.py": converter("sign", noisy=["sign"])})
    noisy_pull.run()
    assert len(noisy_pull.github.reviews) == 1


def test_a_comment_that_now_stands_for_another_finding_is_reworded(pull):
    test = "def test_shape(\n    model,\n):\n    assert True\n"
    pull.open({}, {"test_a.py": test})
    pull.run()
    pull.push({"test_a.py": test.replace("model", "target")})
    pull.run()
    (comment,) = pull.github.comments
    assert "nothing supplies `target`" in comment["body"]


def test_a_second_identical_finding_gets_the_new_comment(noisy_pull):
    noisy_pull.run()
    twice = converter("abs", noisy=["abs"]).replace("    data =", "    print(data)\n    data =")
    noisy_pull.push({"a.py": twice})
    noisy_pull.run()
    assert noisy_pull.places == [("a.py", 6), ("b.py", 6), ("a.py", 5)]


def test_a_file_that_stops_parsing_keeps_its_comments(noisy_pull):
    noisy_pull.run()
    noisy_pull.push({"a.py": "def (\n", "b.py": converter("exp")})
    job = noisy_pull.run("--fail-on", "never")
    assert job.returncode == 2
    assert noisy_pull.places == [("a.py", 6)]
    assert "`a.py`: syntax error on line 1" in noisy_pull.summary
    assert "in the files that could be checked" in noisy_pull.summary


PYTHON_2 = b"x = 1\n" * 20 + b"print 1\n"


@pytest.mark.parametrize("name", ["a.py", "renamed.py"])
@pytest.mark.parametrize(
    "content",
    [PYTHON_2, b"x = 1\n" * 20 + b"'\xff'\n", b"x = 1\n" * 1_000_001],
    ids=["syntax", "encoding", "size"],
)
def test_a_file_that_the_base_could_not_check_either_is_a_note(pull, name, content):
    pull.open({"a.py": content}, {})
    pull.origin.git("rm", "--quiet", "a.py")
    pull.push({name: content + b"# A comment.\n"})
    job = pull.run()
    assert (job.returncode, "::error" in job.stdout) == (0, False)
    assert f"with or without this change\n\n- `{name}`: " in pull.summary


@pytest.mark.parametrize(
    "before", [{}, {"a.py.in": PYTHON_2}, {"b.py": PYTHON_2.replace(b"print 1", b"")}], ids=range(3)
)
def test_an_old_broken_file_does_not_excuse_a_new_one(pull, before):
    pull.open({"old.py": "print 2\n", **before}, {"old.py": "print 3\n"})
    for name in before:
        pull.origin.git("rm", "--quiet", name)
    pull.push({"a.py": PYTHON_2})
    assert pull.run("--fail-on", "never").returncode == 2
    assert "**Could not be checked**\n\n- `a.py`: " in pull.summary


@pytest.mark.parametrize(
    ("arguments", "status", "findings"),
    [
        (["--fail-on", "error"], 1, "2"),
        (["--fail-on", "never"], 0, "2"),
        (["--fail-on", "error", "--ignore", "test-arguments"], 0, "1"),
        (["--select", "", "src"], 1, "1"),
    ],
)
def test_options_choose_the_findings_and_the_status(pull, arguments, status, findings):
    pull.open({}, {"src/a.py": converter("abs", noisy=["abs"]), "test_a.py": BROKEN_TEST})
    job = pull.run(*arguments)
    assert (job.returncode, job.outputs["findings"]) == (status, findings)


def test_a_full_clone_with_kept_credentials_works_and_stays_full(noisy_pull):
    checkout = noisy_pull.checkout(of_pull=False, shallow=False)
    checkout.git(
        "config", f"http.{noisy_pull.github.url}/.extraheader", "Authorization: basic e30="
    )
    noisy_pull.run(checkout=checkout)
    assert len(noisy_pull.places) == 2
    assert checkout.git("rev-parse", "--is-shallow-repository") == "false"


@pytest.mark.parametrize("depth", [["--depth=1"], []], ids=["shallow", "deep"])
def test_a_partial_clone_without_credentials_works(noisy_pull, tmp_path, depth):
    origin, clone = noisy_pull.origin, Workspace(tmp_path / "partial")
    origin.git("config", "uploadpack.allowFilter", "true")
    origin.git(
        "clone", "--no-checkout", "--filter=blob:none", *depth, origin.root.as_uri(), clone.root
    )
    clone.git("remote", "set-url", "origin", f"{noisy_pull.github.url}/{REPOSITORY}")
    job = noisy_pull.run(checkout=clone)
    assert (job.stderr, len(noisy_pull.places)) == ("", 2)


@pytest.mark.parametrize("shallow", [True, False])
def test_what_was_merged_in_from_the_base_is_not_blamed_on_the_author(noisy_pull, shallow):
    noisy_pull.github.stale_base = noisy_pull.origin.git("rev-parse", "main")
    noisy_pull.advance_base({"theirs.py": converter("log", noisy=["log"])})
    noisy_pull.origin.git("merge", "--quiet", "--no-edit", "main")
    noisy_pull.push()
    job = noisy_pull.run(checkout=noisy_pull.checkout(shallow=shallow))
    assert job.outputs["findings"] == "2"


def test_the_commands_in_the_summary_cover_what_the_job_did(pull):
    noisy = converter("abs", noisy=["abs"])
    pull.open({}, {"src/a.py": noisy, "src/test_a.py": BROKEN_TEST, "b.py": noisy})
    pull.run("--ignore", "test-arguments", folder="src")
    assert pull.places == [("src/a.py", 6)]
    command = re.search("`reviewer (check .*?)`", pull.summary)[1]
    found = pull.origin.run(*command.split(), "--output-format", "json").stdout
    assert [each["path"] for each in json.loads(found)["findings"]] == ["src/a.py"]


def test_a_workspace_that_another_user_owns_is_trusted(noisy_pull):
    """As in a container job."""
    checkout, foreign = noisy_pull.checkout(), {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    assert "dubious ownership" in noisy_pull.run(checkout=checkout, **foreign).stderr
    noisy_pull.run(checkout=checkout, GITHUB_WORKSPACE=str(checkout.root), **foreign)
    assert len(noisy_pull.places) == 2


def test_enterprise_server_addresses(noisy_pull):
    noisy_pull.github.prefix = "/api/v3"
    noisy_pull.run()
    noisy_pull.push({"a.py": converter("abs")})
    noisy_pull.run()
    assert noisy_pull.places == [("b.py", 6)]


def test_a_local_review_loads_neither_github_nor_validation(noisy_pull, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    loaded = noisy_pull.origin.spawn("pr", "--dry-run", "--base", "main").stderr.split()
    assert "reviewer.pulls.plan" in loaded
    assert not {"github", "requests", "reviewer.validation"} & {*loaded}


def test_a_comment_that_github_moves_to_another_finding_is_replaced(pull):
    pull.open({}, {"a.py": converter("abs", noisy=["abs"])})
    pull.run()
    pull.push({"a.py": converter("exp", "abs", noisy=["exp", "abs"])})
    pull.github.line_now = lambda comment, line: line
    pull.run()
    assert pull.places == [("a.py", 6), ("a.py", 12)]
    assert len({each["body"].split()[4] for each in pull.github.comments}) == 2

    second = pull.github.comments[1]
    pull.github.line_now = lambda comment, line: 6 if comment is second else line
    pull.run()
    assert (second in pull.github.comments, len(pull.places)) == (False, 2)


def test_a_dry_run_prints_what_would_be_sent(noisy_pull):
    offline = noisy_pull.origin.run("pr", "--dry-run", "--base", "main", "--head", "topic")
    plan = json.loads(offline.stdout)
    assert (offline.exit_code, list(plan)) == (1, ["review", "summary"])
    assert json.loads(noisy_pull.run("--dry-run").stdout)["review"] == plan["review"]
    assert noisy_pull.github.writes == []

    noisy_pull.run()
    assert plan["review"] in [body for _, _, body in noisy_pull.github.requests]

    noisy_pull.push({"a.py": converter("abs")})
    later = json.loads(noisy_pull.run("--dry-run").stdout)
    assert (later["review"], later["retire"]) == (None, [noisy_pull.github.comments[0]["id"]])
