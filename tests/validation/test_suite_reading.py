"""What is told of a file of tests from its text, and how a test is added to one."""

import ast
from pathlib import Path

import pytest
from workspace import Workspace

from reviewer.git import Repository
from reviewer.source import Source
from reviewer.trees import CommitTree
from reviewer.validation.style import Style
from reviewer.validation.suite.appending import with_tests
from reviewer.validation.suite.choice import SAMPLE, Choice
from reviewer.validation.suite.edits import differing_tests, nearest_new_line
from reviewer.validation.suite.files import Suite
from reviewer.validation.suite.forms import Forms
from reviewer.validation.suite.spellings import Spelling
from reviewer.worker.protocol import Collected, Draft

NAME = "tests/test_frontend.py"
ONNX = """from tvm.relax.frontend.onnx import from_onnx
POOLS = ["MaxPool", "LpPool"]

def check(graph_model, feeds=None, opset_version=9):
    assert_allclose(from_onnx(graph_model))

def verify_clip():
    check(make_node("Clip"))

@parametrize("name", POOLS)
def test_pools(name):
    check(make_node(name))

def test_clip():
    verify_clip()

class TestAdd:
    def test_twice(self):
        check(make_node("Add"))
        check(make_node("Add", axis=1))
"""
TORCH = """from tvm.relax.frontend.torch import from_exported_program
def verify(model, args):
    assert from_exported_program(model).shape[0] == 1

def test_sum():
    class Sum(Module):
        def forward(self, x):
            return x + x
    verify(Sum(), torch.ones(2 * 3))

def test_pool():
    @I.ir_module
    class Expected:
        def main(x):
            return R.subtract(x - 1)
    verify(nn.MaxPool2d(2), torch.ones(1))

def test_passed():
    verify(Calling(torch.ones), ())
"""
DRAFT = Draft(
    "model = helper.make_model()",
    {"model": "model", "inputs": "{'x': np.ones(1)}", "opset": "13"},
    "mod = from_onnx(helper.make_model())",
    {"np": "import numpy as np", "helper": "from onnx import helper"},
    "class Expected: ...",
    calls=2,
)


@pytest.fixture
def suite(tmp_path):
    """Gives the files that are found, when those of `old` have become those of `new`."""

    def find(old, new=None):
        project = Workspace(tmp_path)
        project.commit(old)
        project.write(new or {})
        return Suite(tmp_path, CommitTree(Repository(tmp_path), "HEAD")).files(())

    return find


def test_tests_that_only_use_a_frontend_count_if_edited_or_alone(suite):
    relay = "relay.frontend.from_onnx(model)"
    files = {"tests/test_backend.py": TORCH, "tests/frontend/test_relay.py": relay, "use.py": TORCH}
    assert [each.name for each in suite(files)] == ["tests/test_backend.py"]
    assert [each.name for each in suite({NAME: ONNX})] == [NAME]
    assert len(suite({}, {"tests/test_backend.py": TORCH + "edit"})) == 2


@pytest.mark.parametrize(
    ("text", "route", "operator", "using"),
    [
        (ONNX, "onnx", "Clip", {"test_clip"}),
        (ONNX, "onnx", "LpPool", {"test_pools"}),
        (ONNX, "onnx", "Add", {"TestAdd::test_twice"}),
        (ONNX, "onnx", "Max", set()),
        (TORCH, "torch", "add_.Tensor", {"test_sum"}),
        (TORCH, "torch", "max_pool2d_with_indices.default", {"test_pool"}),
        (TORCH, "torch", "ones.default", {"test_passed"}),
        *((TORCH, "torch", each, set()) for each in ("mul.Tensor", "eq.Scalar", "sub.Tensor")),
    ],
)
def test_which_tests_use_an_operator(suite, text, route, operator, using):
    (file,) = suite({NAME: text})
    assert Choice.of(file, [Spelling.of(route, [operator], None)], ()).using == using


def test_only_the_parameters_that_name_the_operator_are_run(suite):
    (file,) = suite({NAME: ONNX})
    choice = Choice.of(file, [Spelling.of("onnx", ["LpPool"], None)], ())
    pools = [Collected(f"{NAME}::test_pools[{each}]", [each]) for each in ("MaxPool", "LpPool")]
    assert choice.among([*pools, Collected(f"{NAME}::test_clip", [])]) == [pools[1].test]


def test_shared_code_and_a_shared_helper_do_not_run_every_test(suite):
    text = ONNX + "".join(f"\ndef test_{number}(): check({number})\n" for number in range(50))
    (file,) = suite({NAME: text}, {NAME: text.replace("version=9", "version=10")})
    choice = Choice.of(file, [], {"onnx"})
    assert (choice.edited, len(choice.sampled)) == (set(), SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ('"LpPool"]', '"LpPool", "Pad"]', {"test_pools"}),
        ('"Clip"', '"Clip", 1', {"test_clip"}),
        ("axis=1", "axis=2", {"TestAdd::test_twice"}),
        ("axis=1", "axis = 1,  # Why.\n", set()),
        ("\n", "\r\n", set()),
    ],
)
def test_which_tests_are_edited(suite, old, new, edited):
    (file,) = suite({NAME: ONNX.encode()}, {NAME: ONNX.replace(old, new).encode()})
    assert differing_tests(file.head, file.base) == edited


def test_a_comment_goes_on_a_line_that_the_change_wrote(suite):
    new = ONNX.replace("axis=1", "axis=2").replace("def test_clip", "def test_renamed")
    (file,) = suite({NAME: ONNX}, {NAME: new})
    assert nearest_new_line(file.head, file.base, "TestAdd::test_twice", 19) == 20
    assert nearest_new_line(file.head, file.base, "test_renamed", 15) == 14


@pytest.mark.parametrize(
    ("code", "test"),
    [
        ("class Cases(TestCase):\n  def test_a(self): check('Pad')", "Cases::test_a"),
        ("class TestPad(TestAdd):\n  name = 'Pad'", "TestPad::test_twice"),
        ("POOLS.append('Pad')", "test_pools"),
        ("from . import near\ndef test_a(): near.padding()", "test_a"),
        ("from support.far import other\ndef test_a(): other()", "test_a"),
        ("def test_a(padded): pass", "test_a"),
    ],
)
def test_an_operator_is_found_through_classes_tables_and_other_modules(suite, code, test):
    helpers = {"tests/near.py": "padding", "support/far.py": "other", "conftest.py": "padded"}
    (file,) = suite({NAME: ONNX + code} | {e: f"def {f}(): 'Pad'" for e, f in helpers.items()})
    choice = Choice.of(file, [Spelling.of("onnx", ["Pad"], None)], ())
    found = [Collected(f"{NAME}::{each}", []) for each in (test, "test_clip")]
    assert choice.among(found) == [found[0].test]


def best_form(file):
    return min(Forms(file.head, "onnx").tests("test_new", DRAFT))[1]


def test_a_helper_is_called_by_its_own_names_with_the_imports_that_the_file_lacks(suite):
    (file,) = suite({NAME: f"from onnx import helper\n{ONNX}"})
    assert best_form(file).split("\n    ") == [
        "def test_new():",
        "import numpy as np\n",
        "model = helper.make_model()",
        "feeds = {'x': np.ones(1)}",
        "check(model, feeds=feeds, opset_version=13)\n",
    ]


def test_a_helper_for_one_operator_is_not_used_for_another(suite):
    helper = "def check_nms(model): assert from_onnx(model)\n"
    tests = "".join(f"def test_nms_{each}(): check_nms(1)\n" for each in range(9))
    assert "check_nms" not in best_form(*suite({NAME: ONNX + helper + tests}))


def test_ir_is_compared_if_most_tests_do_or_no_helper_checks_anything(suite):
    structural = "".join(f"\ndef test_{each}(): assert_structural_equal()\n" for each in "abcd")
    for text in (ONNX + structural, ONNX.replace("assert_allclose", "print")):
        assert "assert_structural_equal(mod, Expected)" in best_form(*suite({NAME: text}))


@pytest.mark.parametrize("line_break", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("above", "added", "below"),
    [
        (b"x = 1\n", b"\n\nTEST", b""),
        (b"x = 1", b"\n\n\nTEST", b""),
        (b"x = 1\n\n", b"\nTEST", b""),
        (b"\xef\xbb\xbfx = '\xc3\xa9'\n\n\n", b"TEST\n\n", b"if __name__ == '__main__':\n  main()"),
        (b"x = 1\n", b"\n\nTEST\n\n", b"# Run it.\nif __name__ == '__main__':\n  main()\n"),
    ],
)
def test_adding_a_test_changes_no_other_byte(above, added, below, line_break):
    test, start = "def test_new():\n    pass\n", b"" if above[0] > 127 else b"y = 0\n"
    old, new = (
        (start + above + each + below).replace(b"\n", line_break)
        for each in (b"", added.replace(b"TEST", test.encode()))
    )
    assert with_tests(Source(Path("test_a.py"), old), [test]).data == new
    assert ast.parse(new)


def test_the_style_is_the_repositorys_own_or_else_tvms(tmp_path):
    code = f"x = [{'1, ' * 29}'a']\n"
    assert Style(tmp_path, "a.py").tidy(code) == code.replace("'", '"')
    (tmp_path / "ruff.toml").write_text("line-length = 120\nformat.quote-style = 'single'")
    assert Style(tmp_path, "a.py").tidy(code) == code
    (tmp_path / "ruff.toml").write_text("required-version = '==0.0.1'")
    assert Style(tmp_path, "a.py").faulty_lines("x = 1\nimport os\n") == {2}
