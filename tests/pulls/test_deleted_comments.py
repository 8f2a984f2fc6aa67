"""A comment that a person deletes stays deleted. test_histories.py mixes this with all else."""

import pytest
from fake_github import BOT, Fault
from markdown_it import MarkdownIt
from released.snapshots import each_release, load
from scenario import converter

from reviewer.pulls.ledger import Entry, Ledger, Site

ON_B = [("b.py", 6)]


def test_the_finding_stays_in_the_summary_whatever_is_pushed(noisy_pull):
    noisy_pull.run()
    del noisy_pull.github.comments[0]
    pushes = [
        ("a.py", converter("log", "abs", noisy=["abs"]), 11),
        ("a.py", converter("log", "sign", noisy=["sign"]), 11),
        ("a.py", "def (\n", None),
        ("a.py", converter("sign"), None),
        ("c.py", converter("sign", noisy=["sign"]), 6),
    ]
    for name, text, line in pushes:
        noisy_pull.push({name: text})
        noisy_pull.run()
        assert noisy_pull.places == ON_B
        assert (f"{name}#L{line}) **debug-print**" in noisy_pull.summary) == bool(line)
    assert "[tvm-reviewer" not in MarkdownIt().render(noisy_pull.summary)


def test_deleting_the_summary_too_brings_back_only_the_summary(noisy_pull):
    noisy_pull.run()
    noisy_pull.github.comments.clear()
    noisy_pull.github.issue_comments.clear()
    noisy_pull.run()
    assert (noisy_pull.places, noisy_pull.summary.count("**debug-print**")) == ([], 2)


def test_a_run_that_died_before_its_summary_still_counts(noisy_pull):
    noisy_pull.github.faults.append(Fault("POST .*/issues/", 422))
    assert noisy_pull.run().returncode == 2
    del noisy_pull.github.comments[0]
    noisy_pull.run()
    assert noisy_pull.places == ON_B


def test_a_comment_that_the_bot_retired_comes_back_with_its_finding(noisy_pull):
    for noisy in (["abs"], [], ["abs"]):
        noisy_pull.push({"a.py": converter("abs", noisy=noisy)})
        noisy_pull.run()
    assert noisy_pull.places == [*ON_B, ("a.py", 6)]


def test_of_two_identical_findings_only_the_dismissed_one_is_quiet(pull):
    twice = converter("abs", noisy=["abs"]).replace("    return", "    print(data)\n    return")
    pull.open({}, {"a.py": twice})
    pull.run()
    del pull.github.comments[0]
    pull.push({"b.py": converter("abs", noisy=["abs"])})
    pull.run()
    assert pull.places == [("a.py", 7), *ON_B]


def test_no_other_comment_takes_its_room(pull):
    names = [f"f{number}" for number in range(31)]
    pull.open({}, {"a.py": converter(*names, noisy=names)})
    pull.run()
    del pull.github.comments[:10]
    pull.run()
    assert len(pull.places) == 20


@each_release("comments")
def test_a_comment_from_a_release_stays_deleted_once_a_run_has_seen_it(pull, release):
    github, posted = pull.github, load(release, "comments")
    pull.open({}, posted["files"])
    for each in posted["inline"]:
        place = {"original_line": each["line"], "original_commit_id": github.head}
        github.record(github.comments, BOT, **each, **place)
    pull.run()
    github.comments.clear()
    pull.run()
    assert github.comments == []


@each_release("ledger")
@pytest.mark.parametrize("kept_in", ["summary", "review"])
def test_the_ledger_of_a_release_keeps_its_comments_deleted(pull, release, kept_in):
    github, posted = pull.github, load(release, "ledger")
    pull.open({}, posted["files"])
    if kept_in == "summary":
        github.record(github.issue_comments, BOT, body=posted["summary"])
    else:
        github.record(github.reviews, BOT, state="COMMENTED", body=posted["review"])
    assert pull.run().outputs["findings"] == "2"
    assert github.comments == []
    assert pull.summary.splitlines()[1] == posted[kept_in].splitlines()[1]


@pytest.mark.parametrize("victim", ["comments", "issue_comments"])
def test_a_deletion_while_the_bot_edits_is_no_error(pull, victim):
    test = "def test_shape(\n    model,\n):\n    assert True\n"
    pull.open({}, {"test_a.py": test})
    pull.run()
    pull.push({"test_a.py": test.replace("model", "target")})
    pull.github.faults.append(Fault("PATCH", action=getattr(pull.github, victim).clear))
    assert pull.run().outputs["outcome"] == "reviewed"
    assert pull.github.head[:12] in pull.summary


def test_a_stored_ledger_opens_and_a_long_one_loses_its_end():
    # Posted comments outlive releases, so this line must stay readable.
    body = "marker\n[tvm-reviewer:1 ledger]: # (2 f:0a:1b:6:2c r:3d:4e:0:5f,6a)"
    finding = Entry("0a", False, "1b", 6, frozenset(["2c"]))
    ledger = Ledger(2, [finding, Entry("3d", True, "4e", 0, frozenset(["5f", "6a"]))])
    assert (Ledger.latest([f"{body}\n\nText."]), ledger.below("marker")) == (ledger, body)
    assert Ledger.latest([f"Quoted:\n{body}"]) == Ledger()

    body += "\n[tvm-reviewer:1 sites]: # (: 7b:8c)"
    ledger = Ledger(2, [finding, ledger.entries[1]._replace(site=Site("7b", "8c"))])
    assert (Ledger.latest([f"{body}\n\nText."]), ledger.below("marker")) == (ledger, body)

    long = Ledger(1, [finding._replace(line=number) for number in range(9000)]).below("marker")
    assert len(long) < 21_000 and Ledger.latest([long]).entries[0].line == 0
