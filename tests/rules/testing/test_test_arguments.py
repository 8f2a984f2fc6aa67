"""What real pytest can confirm is in tests/test_against_pytest.py. This has doubts and fixes."""

from textwrap import dedent, indent

import pytest

SELECT = ("--select", "test-arguments")
PATH = "test_pad.py"
TEST = "def test_pad(width):\n    assert width\n"
HOOK = "def pytest_generate_tests(metafunc):\n    "


def missing(workspace, code, files=None):
    workspace.write({PATH: code, **(files or {})})
    messages = (each["message"] for each in workspace.findings(*SELECT))
    return [each.partition("nothing supplies ")[2].partition(".")[0] for each in messages]


def script(calls, test=TEST):
    return f'{test}\n\nif __name__ == "__main__":\n{indent(calls, "    ")}\n'


def fixed(workspace, code, files=None):
    workspace.write({PATH: code, **(files or {})})
    workspace.fix("--unsafe-fixes", *SELECT)
    return workspace.read(PATH)


def test_only_the_missing_arguments_are_named(workspace):
    code = "def test_pad(width, tmp_path, mode, fill=0):\n    assert width\n"
    assert missing(workspace, code) == ["`width`, `mode`"]


def test_method_that_two_classes_inherit_is_reported_once(workspace):
    code = """
        class Shared:
            def test_pad(self, width): ...
        class TestA(Shared): ...
        class TestB(Shared): ...
    """
    assert missing(workspace, code) == ["`width`"]


@pytest.mark.parametrize(
    "code",
    [
        f"from elsewhere import cases\n@cases\n{TEST}",
        f"def cases(function): ...\n@cases\n{TEST}",
        f"import pytest\n@pytest.mark.parametrize(names(), [])\n{TEST}",
        f"import pytest\n@pytest.mark.parametrize_file('a.json')\n{TEST}",
        f"import pytest\npytestmark = marks()\n{TEST}",
        f"from hypothesis import given\n@given(**strategies)\n{TEST}",
        f"from hypothesis import given\n@given(...)\n{TEST}",
        f"from elsewhere import *\n{TEST}",
        f"from elsewhere import width\n{TEST}",
        f"from elsewhere import pytest_generate_tests\n{TEST}",
        f"width = make()\n{TEST}",
        f"globals().update(make())\n{TEST}",
        "from elsewhere import Base\nclass TestPad(Base):\n    def test_pad(self, width): ...",
        "class TestPad(metaclass=Cases):\n    def test_pad(self, width): ...",
        "def test_pad(mocker, benchmark): ...",
        "def test_pad(server):\n    server.start()",
    ],
)
def test_silent_where_the_file_cannot_be_seen_into(workspace, code):
    assert missing(workspace, code) == []


@pytest.mark.parametrize(
    "code",
    [
        f"__test__ = False\n{TEST}",
        f"{TEST}test_pad.__test__ = False",
        f"{TEST}del test_pad",
        f"import pytest\npytest.skip(allow_module_level=True)\n{TEST}",
        f"import pytest\n@pytest.mark.skipif(True, reason='')\n{TEST}",
        f"def outer():\n{indent(TEST, '    ')}",
        "class Pad:\n    def test_pad(self, width): ...",
        "class TestPad:\n    __test__ = False\n    def test_pad(self, width): ...",
    ],
)
def test_silent_where_pytest_does_not_run_it(workspace, code):
    assert missing(workspace, code) == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("conftest.py", "pytest_plugins = ['elsewhere']"),
        ("conftest.py", "pytest_plugins = find_plugins()"),
        ("conftest.py", HOOK + "expand(metafunc)"),
        ("conftest.py", HOOK + "metafunc.parametrize(metafunc.cls.names, [])"),
        ("conftest.py", "def pytest_ignore_collect(collection_path): ..."),
        ("conftest.py", "collect_ignore = find_slow_files()"),
        ("conftest.py", "collect_ignore_glob = ['*_pad.py']"),
        ("pytest.ini", "[pytest]\naddopts = -p elsewhere"),
        ("setup.cfg", "[tool:pytest]\npython_files = check_*.py"),
        ("requirements.txt", "pytest-unheard-of"),
    ],
)
def test_silent_where_the_project_may_supply_or_ignore_it(workspace, name, content):
    assert missing(workspace, TEST, {name: content}) == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("conftest.py", "collect_ignore = []\nif WINDOWS:\n    collect_ignore += ['test_pad.py']"),
        (
            "conftest.py",
            "try:\n    import onnx\nexcept ImportError:\n    collect_ignore = ['test_pad.py']",
        ),
        ("conftest.py", "pytest_plugins = ['pytester']"),
        ("pytest.ini", "[pytest]\naddopts = -p no:warnings"),
        ("requirements.txt", "pytest-xdist\npytest-timeout"),
    ],
)
def test_reported_where_the_project_changes_nothing(workspace, name, content):
    assert missing(workspace, TEST, {name: content}) == ["`width`"]


@pytest.mark.parametrize(
    ("name", "is_reported"),
    [
        *((name, True) for name in ("clinet", "clent", "cllient", "cliant", "monkeypach")),
        *((name, False) for name in ("clients", "client2", "aclient", "client_", "server")),
    ],
)
@pytest.mark.parametrize("plugin", ["", "pytest-unheard-of"])
def test_slip_of_a_fixture_in_reach_is_no_plugins(workspace, name, is_reported, plugin):
    conftest = "import pytest\n@pytest.fixture\ndef client(): ..."
    files = {"conftest.py": conftest, "requirements.txt": plugin}
    code = f"def test_get({name}):\n    assert {name}.get()\n"
    assert missing(workspace, code, files) == [f"`{name}`"] * is_reported
    assert missing(workspace, code + code.replace("test_get", "test_again")) == []


def test_plugin_in_a_comment_is_not_installed(workspace):
    files = {"pyproject.toml": '[tool.ruff]\n# pytest-unheard-of\nignore = ["PT6"]  # pytest-other'}
    assert missing(workspace, TEST, files) == ["`width`"]


def test_pytester_brings_its_private_fixtures(workspace):
    assert missing(workspace, "def test_pad(_sys_snapshot, linecomp, width): ...") == ["`width`"]


@pytest.mark.parametrize(
    ("outer", "count"),
    [
        ("norecursedirs = samples", 0),
        ("addopts = --ignore=samples", 0),
        ("testpaths = test_pad.py", 1),
    ],
)
def test_inner_project_that_the_outer_one_shuts_out(workspace, outer, count):
    files = {"pytest.ini": f"[pytest]\n{outer}", "samples/pytest.ini": "", f"samples/{PATH}": TEST}
    assert len(missing(workspace, "", files)) == count


@pytest.mark.parametrize(("folder", "count"), [("tests", 0), ("test?", 0), ("gone", 1)])
def test_testpaths_that_are_all_missing_count_for_nothing(workspace, folder, count):
    files = {"pytest.ini": f"[pytest]\ntestpaths = {folder}", "tests/test_other.py": ""}
    assert len(missing(workspace, TEST, files)) == count


def test_literal_from_a_caller_outweighs_an_unknown_plugin(workspace):
    files = {"requirements.txt": "pytest-unheard-of"}
    assert missing(workspace, script("test_pad(1)"), files) == ["`width`"]


@pytest.mark.parametrize(
    ("calls", "values"),
    [
        ("test_pad(1)\ntest_pad(width=-2)\ntest_pad(1)", "[1, -2]"),
        ("test_pad((1, 2))", "[(1, 2)]"),
        ("test_pad('é')", "['é']"),
        ("for each in (1, 2):\n    test_pad(each)", "[1, 2]"),
        ("for _, each in [(0, 1), (0, 2)]:\n    test_pad(each)", "[1, 2]"),
    ],
)
def test_callers_literals_become_parameters(workspace, calls, values):
    head = f'import pytest\n\n\n@pytest.mark.parametrize("width", {values})\n'
    assert fixed(workspace, script(calls)) == head + script(calls)


def test_parametrize_goes_below_other_decorators_and_wraps(workspace):
    head = "import pytest\n\n\n@pytest.mark.xfail\n"
    words = [letter * 60 for letter in "ab"]
    calls = "\n".join(f'test_pad("{word}")' for word in words)
    decorator = dedent(f"""\
        @pytest.mark.parametrize(
            "width",
            [
                "{words[0]}",
                "{words[1]}",
            ],
        )
    """)
    assert fixed(workspace, head + script(calls)) == head + decorator + script(calls)


def test_helper_takes_a_free_name_and_stays_aligned(workspace):
    code = """
        check_pad = None

        def test_pad(width,
                     mode):
            assert width  # test_pad

        def test_all():
            test_pad(1,
                     "edge")
    """
    assert fixed(workspace, code) == dedent("""\
        check_pad = None

        def verify_pad(width,
                       mode):
            assert width  # test_pad

        def test_all():
            verify_pad(1,
                       "edge")
    """)


CALLER = "def test_all():\n    test_pad(1)\n"


@pytest.mark.parametrize(
    "code",
    [
        TEST,
        script("test_pad(load())"),
        script("test_pad(*[1])"),
        script("test_pad(1, 2)"),
        script("print(test_pad(1))"),
        script("if ready():\n    test_pad(1)"),
        script("with raises(ValueError):\n    test_pad(0)"),
        script("for each in range(2):\n    test_pad(each)"),
        script("for each in [1, 2]:\n    each += 1\n    test_pad(each)"),
        script("for each in [[1]]:\n    each.append(2)\n    test_pad(each)"),
        script("limit = 2\ntest_pad(1)", "def test_pad(width):\n    assert width < limit\n"),
        script("test_pad(1)", "def test_pad(width):\n    return width\n"),
        script("test_pad(1)\ntest_pad(1, 2)", "def test_pad(width, fill=0): ...\n"),
        script("test_pad(1, 'out')", "def test_pad(width, tmp_path): ...\n"),
        script("import pytest\ntest_pad(1)"),
        f"import pytest\n@pytest.mark.xfail\n{TEST}{CALLER}",
        f"__all__ = ['test_pad']\n{TEST}{CALLER}",
        "class TestPad:\n    def test_pad(self, width): ...\n",
    ],
)
def test_no_fix_that_could_change_what_is_tested(workspace, code):
    assert fixed(workspace, code) == code
    assert len(workspace.findings(*SELECT)) == 1


def test_no_rename_of_what_another_file_imports(workspace):
    files = {"run.py": "from test_pad import test_pad"}
    assert fixed(workspace, TEST + CALLER, files) == TEST + CALLER


@pytest.mark.parametrize("code", [script("test_pad(1)"), TEST + CALLER])
def test_both_fixes_need_the_unsafe_flag(workspace, code):
    workspace.write({PATH: code})
    workspace.fix(*SELECT)
    assert workspace.read(PATH) == code != fixed(workspace, code)
