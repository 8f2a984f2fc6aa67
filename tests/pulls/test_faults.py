"""What the bot does when GitHub, or its own set-up, goes wrong."""

import time

import pytest
from fake_github import BOT, TOKEN, Fault
from scenario import converter
from workspace import Workspace

BOTH = [("a.py", 6), ("b.py", 6)]
REVIEW, SUMMARY = "POST .*/reviews", "POST .*/issues/1/comments"


@pytest.mark.parametrize("request_", [REVIEW, SUMMARY])
@pytest.mark.parametrize("after", [False, True], ids=["lost", "took-effect"])
@pytest.mark.parametrize("hangs", [False, True], ids=["502", "timeout"])
def test_an_unclear_answer_posts_nothing_twice(noisy_pull, request_, after, hangs):
    fault = Fault(request_, after=after, hangs=hangs)
    noisy_pull.github.faults.append(fault)
    job = noisy_pull.run("--timeout", "2")
    assert (fault.times, job.outputs["outcome"]) == (0, "reviewed")
    assert (noisy_pull.places, len(noisy_pull.github.reviews)) == (BOTH, 1)
    assert "2 with an inline comment" in noisy_pull.summary


def test_a_review_that_was_partly_posted_is_completed(noisy_pull):
    github = noisy_pull.github

    def lose_all_but_one():
        del github.comments[1:]

    listing = Fault("GET .*/pulls/1/comments", times=2, action=lose_all_but_one)
    github.faults += [Fault(REVIEW, after=True), listing]
    noisy_pull.run("--timeout", "2")
    assert (noisy_pull.places, len(github.reviews)) == (BOTH, 2)


@pytest.mark.parametrize("status", [422, 502])
def test_a_review_that_never_goes_through_loses_no_finding(noisy_pull, status):
    fault = Fault(REVIEW, status, times=99)
    noisy_pull.github.faults.append(fault)
    job = noisy_pull.run("--timeout", "2")
    assert (job.returncode, noisy_pull.places, fault.times) == (1, [], 97)
    assert noisy_pull.summary.count("**debug-print** (warning)") == 2

    fault.times = 0
    noisy_pull.run()
    assert noisy_pull.places == BOTH


def test_one_diff_too_large_for_github_costs_only_its_own_comments(noisy_pull):
    noisy_pull.github.files_with_huge_diff.add("a.py")
    noisy_pull.run()
    assert noisy_pull.places == [("b.py", 6)]
    assert "a.py#L6) **debug-print**" in noisy_pull.summary


@pytest.mark.parametrize(
    ("body", "places"), [("<!-- tvm-reviewer:1 review -->", BOTH), ("A person's draft", [])]
)
def test_only_its_own_pending_review_is_discarded(noisy_pull, body, places):
    github = noisy_pull.github
    draft = github.record(github.reviews, BOT, state="PENDING", body=body)
    noisy_pull.run()
    assert (noisy_pull.places, draft in github.reviews) == (places, not places)
    assert "a.py:6" in noisy_pull.summary


def test_a_diff_that_github_cannot_make_at_all_loses_no_finding(noisy_pull):
    slow = "Sorry, this diff is taking too long to generate"
    noisy_pull.github.faults.append(Fault(f"{REVIEW}|GET .*/files", 422, slow, times=99))
    noisy_pull.run()
    assert noisy_pull.summary.count("**debug-print** (warning)") == 2


def test_a_job_that_knows_the_repository_by_its_old_name_still_posts(noisy_pull):
    noisy_pull.github.name = "acme/renamed"
    noisy_pull.run()
    assert noisy_pull.places == BOTH


def test_comments_and_reviews_without_a_body_are_passed_over(noisy_pull):
    github = noisy_pull.github
    github.record(github.issue_comments, "contributor")
    github.record(github.reviews, "contributor", state="PENDING", body=None)
    github.faults.append(Fault(REVIEW, 422))
    noisy_pull.run()
    assert noisy_pull.places == BOTH


def test_a_comment_that_cannot_be_retired_does_not_hold_up_the_summary(noisy_pull):
    noisy_pull.run()
    noisy_pull.push({"a.py": converter("abs")})
    faults = Fault("graphql", action=lambda: None), Fault("graphql", times=99)
    noisy_pull.github.faults += faults
    assert noisy_pull.run("--timeout", "2").returncode == 2
    assert "1 warning." in noisy_pull.summary


def test_reads_are_tried_again(noisy_pull):
    noisy_pull.github.faults.append(Fault("GET .*/pulls/1$", times=2))
    noisy_pull.run("--timeout", "2")
    assert noisy_pull.places == BOTH


@pytest.mark.parametrize(
    ("status", "message", "headers"),
    [
        (403, "You have exceeded a secondary rate limit", {"Retry-After": "1"}),
        (429, "Too Many Requests", {"Retry-After": "1"}),
        (403, "API rate limit exceeded", {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"}),
    ],
)
def test_a_short_rate_limit_is_waited_out(noisy_pull, status, message, headers):
    noisy_pull.github.faults.append(Fault(REVIEW, status, message, headers))
    noisy_pull.run()
    assert noisy_pull.places == BOTH


def test_a_long_rate_limit_fails_the_job_but_shows_the_findings(noisy_pull):
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + 3600}
    noisy_pull.github.faults.append(Fault(REVIEW, 403, "API rate limit exceeded", headers))
    job = noisy_pull.run()
    assert job.returncode == 2
    assert "waits 300 s in all" in job.stderr
    assert "file=a.py,line=6" in job.stdout


@pytest.mark.parametrize("on", ["pull_request", "workflow_run"])
def test_it_stops_if_the_head_moved_before_it_started(noisy_pull, on):
    stale = noisy_pull.event(on)
    noisy_pull.push()
    job = noisy_pull.run(on=on, event=stale)
    assert (job.returncode, job.outputs) == (0, {"outcome": "superseded"})
    assert noisy_pull.github.writes == []


def test_it_stops_if_the_head_moves_while_it_works(noisy_pull):
    noisy_pull.github.faults.append(Fault("GET .*/issues/1/comments", action=noisy_pull.push))
    assert "moved on" in noisy_pull.run().stdout
    assert noisy_pull.github.writes == []


def test_it_stops_if_the_pull_request_closed(noisy_pull):
    noisy_pull.github.state = "closed"
    assert noisy_pull.run().outputs == {"outcome": "superseded"}


def test_what_two_racing_runs_doubled_is_tidied(noisy_pull):
    github = noisy_pull.github
    noisy_pull.run()
    for posted in (github.comments, github.issue_comments):
        posted.append({**posted[0], "id": 999, "node_id": "N999"})
    noisy_pull.run()
    assert (noisy_pull.places, len(github.issue_comments)) == (BOTH, 1)


def test_a_comment_that_someone_deleted_meanwhile_is_no_error(noisy_pull):
    github = noisy_pull.github
    noisy_pull.run()
    noisy_pull.push({"a.py": converter("abs"), "b.py": converter("exp")})
    github.faults.append(Fault("GET .*/issues/1/comments", action=github.comments.pop))
    assert noisy_pull.run().outputs["outcome"] == "reviewed"
    assert noisy_pull.places == []


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"GITHUB_TOKEN": ""}, "set the action's `token` input"),
        ({"GITHUB_TOKEN": "ghs_stale"}, "wrong or has expired"),
        ({"GITHUB_TOKEN": f"{TOKEN}\nx"}, "no token has"),
        ({"on": "push"}, "run it `on: pull_request`"),
        ({"GITHUB_EVENT_NAME": ""}, "--dry-run --base REV --head REV"),
        ({"event": {"zen": 1}}, "does not hold a `pull_request` event"),
        ({"on": "workflow_run", "event": {"workflow_run": {"event": "push"}}}, "`if: github.event"),
        ({"GITHUB_REPOSITORY": "acme/hidden"}, "needs `pull-requests: write`"),
    ],
)
def test_a_wrong_set_up_says_what_to_change(noisy_pull, options, advice):
    job = noisy_pull.run(**options)
    assert job.returncode == 2
    assert advice in job.stderr


def test_a_missing_checkout_or_path_is_named(noisy_pull, tmp_path_factory):
    empty = Workspace(tmp_path_factory.mktemp("empty"))
    assert "actions/checkout" in noisy_pull.run(checkout=empty).stderr
    assert "frontnd is in neither" in noisy_pull.run("frontnd").stderr


def test_a_token_that_the_server_echoes_is_not_logged(noisy_pull):
    noisy_pull.spawns_jobs = True
    noisy_pull.github.faults.append(Fault("GET", 400, f"Cannot parse `token {TOKEN}`"))
    assert "Cannot parse `token ***`" in noisy_pull.run().stderr
