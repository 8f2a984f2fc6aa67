"""What real pytest can confirm is in tests/test_against_pytest.py. This has intent and wording."""

import pytest

TEST = "def test_pad():\n    assert pad()\n"
CLASS = "class Pad:\n    def test_pad(self):\n        assert pad()\n"


def messages(workspace, code, files=None):
    workspace.write({"test_pad.py": code, **(files or {})})
    return [each["message"] for each in workspace.findings("--select", "uncollected-test")]


def script(name="fold", body="assert pad()", above=""):
    return f"{above}def {name}():\n    {body}\nif __name__ == '__main__':\n    {name}()\n"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (TEST + TEST, "the one on line 3 replaces it"),
        (TEST + "from other import test_pad", "the one on line 3 replaces it"),
        (script(), "only the `__main__` block calls it"),
        (script(body="helper()", above="def helper():\n    assert pad()\n"), "`fold`"),
        (script(body="if not pad():\n        raise AssertionError('empty')"), "`fold`"),
        (script(above="# pylint: disable=invalid-name\n"), "`fold`"),
        (script(body='"""Folds a skip connection."""\n    assert pad()'), "`fold`"),
        ("def tst_pad():\n    assert pad()", "nothing calls it"),
        ("def Test_pad():\n    assert pad()", "does not match `test*`"),
        (f"{TEST}def fold():\n    assert pad()", "nothing calls it"),
        (CLASS, "Make that match `Test*`"),
    ],
)
def test_message_gives_the_cause(workspace, code, cause):
    [message] = messages(workspace, code)
    assert cause in message


def test_message_follows_the_configured_pattern(workspace):
    files = {"pytest.ini": "[pytest]\npython_functions = test_*"}
    [message] = messages(workspace, "def test1():\n    assert pad()", files)
    assert "does not match `test_*`" in message


@pytest.mark.parametrize(
    "code",
    [
        script("_test_pad"),
        script("disabled_test_pad"),
        script("benchmark_pad"),
        script("main"),
        script(above="# Too slow for CI.\n"),
        script(above='"""Run these manually."""\n'),
        script(body='"""Needs a board, so run it by hand."""\n    assert pad()'),
        script(body='"""Skip this by default: it needs a newer GPU."""\n    assert pad()'),
        script(above="import pytest\n@pytest.mark.skip\n"),
        script() + "fold.__test__ = False",
        CLASS + "    __test__ = False",
        CLASS.replace("Pad", "PadMixin"),
    ],
)
def test_silent_when_left_out_on_purpose(workspace, code):
    assert messages(workspace, code) == []


@pytest.mark.parametrize(
    "code",
    [
        script(body="plot(pad())"),
        script(body="timing.Compare(pad()).show()"),
        script(body="assert pad()\n    return pad()"),
        script(body="test_pad()", above=TEST),
        script(above="def test_all():\n    fold()\n"),
        script(above="CASES = ['fold']\n"),
        script(above="from other import case\n@case\n"),
        script() + "fold.__test__ = True",
        "def text_pad():\n    assert pad()",
        "def verify_pad():\n    assert pad()",
        "def pad_test(width):\n    assert pad(width)",
        "from typing import overload\n@overload\n" + TEST + TEST,
        TEST + "if FAST:\n    def test_pad(): ...",
        "class TestA:\n    def test_pad(self): ...\nclass TestB:\n    def test_pad(self): ...",
        "def test_all():\n    @script\n    def test_pad():\n        assert pad()",
        "from other import Base\n" + CLASS.replace("Pad", "Pad(Base)"),
    ],
)
def test_silent_when_it_is_no_test_or_may_run(workspace, code):
    assert messages(workspace, code) == []


@pytest.mark.parametrize(
    ("code", "user"),
    [
        (script(), "from test_pad import fold\ndef test_all():\n    fold()"),
        (script(), "import test_pad\ndef test_all():\n    getattr(test_pad, NAME)()"),
        (CLASS, "from test_pad import Pad\nclass TestPad(Pad): ..."),
    ],
)
def test_silent_when_another_file_uses_it(workspace, code, user):
    assert messages(workspace, code, {"test_user.py": user}) == []


@pytest.mark.parametrize(
    ("path", "count"),
    [("pad_tests.py", 1), ("fold.py", 1), ("utils.py", 0), ("conftest.py", 0), ("src/fold.py", 0)],
)
def test_misnamed_file_is_reported_only_among_tests(workspace, path, count):
    assert len(messages(workspace, TEST, {path: TEST})) == count


def test_file_that_says_it_is_not_executed(workspace):
    code = '"""This file is not executed, only checked by mypy."""\n' + TEST
    assert messages(workspace, TEST, {"typing_checks.py": code}) == []


@pytest.mark.parametrize(
    "code",
    [
        script("init_tracker"),
        script("check_env"),
        script("update_expected"),
        script().replace("\n    fold()", "\n    if '--fold' in sys.argv:\n        fold()"),
    ],
)
def test_chores_of_a_script_are_no_tests(workspace, code):
    assert messages(workspace, code) == []


@pytest.mark.parametrize(
    "helper",
    [
        "def fold():\n    pad()",
        "def XXX_test_fold():\n    assert pad()",
        "def fold(size=1):\n    assert pad(size)",
        "def fold():\n    assert pad()\ndef test_fold():\n    fold()",
    ],
)
def test_a_helper_among_tests_is_no_test(workspace, helper):
    assert messages(workspace, TEST + helper) == []
