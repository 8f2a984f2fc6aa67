"""Something other than GitHub's API answers, as a proxy's sign-in page does."""

import copy

import pytest
from fake_github import BOT, HTML, SIGN_IN_PAGE, TOKEN, Fault
from scenario import converter

BOTH = [("a.py", 6), ("b.py", 6)]
LOGIN = "{}/login?" + f"token={TOKEN}&##[error]obeyed"
# The status, the body and the headers, and what the error must call it.
ANSWERS = {
    "page": (200, SIGN_IN_PAGE, HTML, "a web page"),
    "challenge": (202, SIGN_IN_PAGE, HTML, "a web page"),
    "portal": (511, SIGN_IN_PAGE, HTML, "a web page"),
    "denial": (403, SIGN_IN_PAGE, HTML, "a web page"),
    "empty": (200, b"", {}, "an empty body"),
    "text": (200, b"{\xff", {}, "text that is not JSON"),
    "object": (200, b'{"login": true}', {}, "JSON of another shape"),
    "list": (200, b"[{}]", {}, "JSON of another shape"),
    "null": (200, b"null", {}, "JSON of another shape"),
    "errors": (200, b'{"errors": [1]}', {}, "JSON of another shape"),
    "refusal": (404, b'{"message": 1}', {}, "JSON of another shape"),
    "found": (302, b"", {"Location": LOGIN}, "a redirect"),
    "moved": (301, b"", {"Location": LOGIN}, "a web page"),
    "moved-relative": (301, b"", {"Location": "/login"}, "a redirect"),
}


def fault(github, request, answer, **options):
    status, page, headers, _ = ANSWERS[answer]
    headers = {name: value.format(github.url) for name, value in headers.items()}
    return Fault(request, status, headers=headers, page=page, **options)


def assert_stopped(status, stdout, stderr, answer):
    (line,) = stderr.splitlines()
    assert status == 2
    assert line.startswith("error: ") and ANSWERS[answer][3] in line and "GITHUB_API_URL" in line
    assert "obeyed" not in stdout + stderr and TOKEN not in stdout + stderr


@pytest.mark.parametrize("answer", ["page", "moved"])
def test_a_sign_in_page_is_one_line_of_error(noisy_pull, answer):
    noisy_pull.spawns_jobs = True
    noisy_pull.github.faults.append(fault(noisy_pull.github, ".", answer, times=99))
    job = noisy_pull.run()
    assert_stopped(job.returncode, job.stdout, job.stderr, answer)


@pytest.mark.parametrize("after", [False, True], ids=["lost", "took-effect"])
def test_a_review_that_a_page_answered_does_not_count_as_posted(noisy_pull, after):
    github = noisy_pull.github
    github.faults.append(fault(github, "POST .*/reviews", "page", after=after))
    job = noisy_pull.run()
    assert_stopped(job.returncode, job.stdout, job.stderr, "page")
    assert ("outcome" in job.outputs, github.issue_comments) == (False, [])
    assert "file=a.py,line=6" in job.stdout
    noisy_pull.run()
    assert (noisy_pull.places, len(github.reviews)) == (BOTH, 1)


@pytest.mark.slow
@pytest.mark.parametrize("answer", ANSWERS)
def test_it_is_so_at_every_request(noisy_pull, answer, monkeypatch):
    """The run has cause for each kind of request."""
    pull, github = noisy_pull, noisy_pull.github
    pull.run()
    pull.push({"a.py": converter("abs"), "c.py": converter("log", noisy=["log"])})
    github.comments[1]["body"] = github.comments[1]["body"].replace("(warning)", "(error)")
    github.issue_comments.append({**github.issue_comments[0], "id": 999})
    github.record(github.reviews, BOT, state="PENDING", body="<!-- tvm-reviewer:1 review -->")
    start = copy.deepcopy([github.reviews, github.comments, github.issue_comments])
    for name, value in pull.environment("workflow_run").items():
        monkeypatch.setenv(name, value)
    checkout = pull.checkout(of_pull=False)

    def run(*faults):
        github.reviews, github.comments, github.issue_comments = copy.deepcopy(start)
        github.faults[:] = faults
        github.requests.clear()
        return checkout.run("pr", "--select=debug-print", "--fail-on=never")

    assert run().exit_code == 0
    assert {verb for verb, _ in github.writes} == {"POST", "PATCH", "DELETE"}
    for spared in range(len(github.requests)):
        job = run(fault(github, ".", answer, spared=spared))
        assert_stopped(job.exit_code, job.stdout, job.stderr, answer)


def test_a_gateways_error_page_is_still_an_outage(noisy_pull):
    noisy_pull.spawns_jobs = True
    noisy_pull.github.faults.append(Fault("POST .*/reviews", 502, headers=HTML, page=SIGN_IN_PAGE))
    job = noisy_pull.run("--timeout", "2")
    assert (job.outputs["outcome"], noisy_pull.places) == ("reviewed", BOTH)
    assert "obeyed" not in job.stdout + job.stderr


def test_a_denial_of_gits_fetch_that_quotes_the_request_shows_no_token(noisy_pull):
    noisy_pull.spawns_jobs = True

    def deny(verb, url, headers, body):
        quoted.append(headers["Authorization"].split()[1])
        return 403, {"Content-Type": "text/plain"}, f"Denied: {quoted[0]} {TOKEN}".encode()

    quoted, noisy_pull.github.serve_git = [], deny
    job = noisy_pull.run()
    (line,) = job.stderr.splitlines()
    assert job.returncode == 2 and "Denied: *** ***" in line and quoted[0] not in line
