"""A finding that turns up where another one was is new, unless its function was only renamed."""

import pytest
from fake_github import BOT
from released.snapshots import each_release, load
from scenario import converter

NOISY = converter("abs", noisy=["abs"])
TEST = "def test_shape(model):\n    assert True\n"
UNCOLLECTED = "def test_a():\n    assert 1\n\n\ndef tset_b():\n    assert 2\n"


@pytest.mark.parametrize(
    "after",
    [
        NOISY.replace("print(data)", "print(params)"),
        NOISY.replace("print(data)", "print(params)").replace("_abs", "_exp"),
        converter("exp", "abs", noisy=["exp"]),
    ],
    ids=["other-code", "other-code-renamed", "other-function"],
)
def test_a_new_finding_on_a_dismissed_ones_line_gets_a_comment(pull, after):
    pull.open({}, {"a.py": NOISY})
    pull.run()
    pull.github.comments.clear()
    for text, places in [(after, [("a.py", 6)]), (NOISY, [])]:
        pull.push({"a.py": text})
        pull.run()
        assert pull.places == places


@pytest.mark.parametrize(
    ("name", "text", "renames"),
    [
        ("a.py", NOISY, [("convert_abs", "abs"), ("def abs", "def convert_it")]),
        ("a.py", NOISY.replace("(data)", "('a')", 1), [("_abs", "_it"), ("('a')", '( "a", )')]),
        ("test_a.py", TEST, [("test_shape", "test_size")]),
        ("test_a.py", UNCOLLECTED, [("tset_b", "tset_c")]),
        ("test_a.py", "class TestA:\n    def test(self, model):\n        1\n", [("tA", "tB")]),
    ],
    ids=["twice", "reformatted", "parameter", "whole-function", "class"],
)
def test_a_dismissed_finding_stays_so_when_its_function_is_renamed(pull, name, text, renames):
    pull.open({}, {name: text})
    assert pull.run().outputs["findings"] == str(len(pull.places)) == "1"
    pull.github.comments.clear()
    for old, new in renames:
        text = text.replace(old, new)
        pull.push({name: text})
        assert (pull.run().outputs["findings"], pull.places) == ("1", [])


@pytest.mark.parametrize("is_answered", [False, True])
def test_a_new_finding_does_not_take_over_a_thread(pull, is_answered):
    """The thread may be resolved, and would hide it."""
    github = pull.github
    pull.open({}, {"a.py": NOISY})
    pull.run()
    (old,) = github.comments
    marker = old["body"].partition("\n")[0]
    if is_answered:
        github.reply(old)
    github.line_now = lambda comment, line: line
    pull.push({"a.py": converter("exp", "abs", noisy=["exp"])})
    for _ in range(2):
        pull.run()
        assert pull.places == [("a.py", 6)] * (1 + is_answered)
        assert (old in github.comments, old["body"].startswith(marker)) == (is_answered, True)
        assert [each["id"] for each in pull.clickable] == [github.comments[-1]["id"]]


@each_release("ledger")
@pytest.mark.parametrize("is_new", [False, True])
def test_the_ledger_of_a_release_survives_a_rename_and_then_tells_findings_apart(
    pull, release, is_new
):
    posted = load(release, "ledger")
    pull.open({}, {name: text.replace("t_", "t_my_") for name, text in posted["files"].items()})
    pull.github.record(pull.github.issue_comments, BOT, body=posted["summary"])
    assert (pull.run().outputs["findings"], pull.places) == ("2", [])
    pull.push({"a.py": NOISY.replace("print(data)", "print(params)" if is_new else "print(data)")})
    pull.run()
    assert pull.places == [("a.py", 6)] * is_new
