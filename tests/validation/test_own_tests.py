"""`--model tests` and `probe --tests`, with real pytest on the apache-tvm wheel."""

import json
import re
import shutil
import subprocess
import sys
from textwrap import dedent, indent

import pytest
from workspace import REPOSITORY

pytestmark = pytest.mark.slow

ONNX, TORCH = "onnx/onnx_frontend.py", "torch/exported_program_translator.py"
FX, TFLITE = "torch/base_fx_graph_translator.py", "tflite/tflite_frontend.py"
ONNX_TESTS, TORCH_TESTS, FX_TESTS, TFLITE_TESTS = (
    f"tests/python/relax/test_frontend_{each}.py"
    for each in ("onnx", "from_exported_program", "from_fx", "tflite")
)
TESTS = "--model=tests", "--budget=10"
LEAKY = "relax.op.nn.leakyrelu(x, alpha)"
SAME_IN_TWO_CALLS = "relax.op.nn.leakyrelu(relax.op.negative(relax.op.negative(x)), alpha)"
TANH = '"tanh.default": self._unary_op(relax.op.tanh)'
STRUCTURAL = """
def test_{name}():
    @I.ir_module
    class Expected:
        @R.function
        def main(x: R.Tensor((4,), "float32")) -> R.Tensor((4,), "float32"):
            R.func_attr({{"num_input": 1}})
            with R.dataflow():
                gv = {call}
                R.output(gv)
            return gv

    tvm.ir.assert_structural_equal(from_onnx(one_node("{operator}")), Expected)
"""


@pytest.fixture
def tree(tree):
    shutil.copytree(REPOSITORY / "fixtures/suite", tree.root, dirs_exist_ok=True)
    tree.commit()
    return tree


def add(tree, name, code):
    tree.write({name: f"{tree.read(name)}\n\n{dedent(code).strip()}\n".encode()})


def mend(tree, file, right, wrong):
    """The base has the wrong code, and the head is the installed frontend."""
    tree.replace(file, right, wrong)
    tree.commit()
    tree.git("checkout", "HEAD^", "--", str(tree.frontend / file))


def passes(tree, *command):
    return subprocess.run([sys.executable, "-m", *command], cwd=tree.root).returncode == 0


def is_ready_to_send(tree, suggestion):
    path, name = suggestion["path"], re.findall(r"def (\w+)", suggestion["code"])[0]
    commands = (
        ["pytest", f"{path}::{name}"],
        ["ruff", "check", path],
        ["ruff", "format", "--check", path],
    )
    return all(passes(tree, *each) for each in commands)


def test_a_fix_gets_its_test_and_is_then_left_in_peace(tree):
    mend(tree, ONNX, 'attr.get("alpha", 0.01)', 'attr.get("alpha", 0.1)')
    before = tree.snapshot()
    report = tree.validate(*TESTS)
    assert (report["verdict"], report["status"], tree.snapshot()) == ("improved", 0, before)
    tests = report["tests"]
    assert (tests["ran"], tests["broken"], tests["need_change"]) == (2, [], [])
    (suggestion,) = tests["suggested"]
    code = suggestion["code"]
    assert code.startswith("def test_leaky_relu") and code.count("\n") < 15
    assert re.search(r"check_correctness\(model, inputs=inputs, opset=\d+, check_dtypes=True", code)

    result = tree.run("validate", *TESTS, "--add-tests")
    assert f"This test was added to `{ONNX_TESTS}`" in result.stdout
    old = before[ONNX_TESTS].decode()
    assert tree.read(ONNX_TESTS) == old.replace("if __name__", f"{code}\n\nif __name__")
    assert is_ready_to_send(tree, suggestion)

    tests = tree.validate(*TESTS, "--add-tests")["tests"]
    assert (len(tests["need_change"]), tests["suggested"]) == (1, [])
    assert tree.read(ONNX_TESTS).count(code) == 1


def test_a_refactor_learns_the_new_ir_and_is_asked_for_no_test(tree):
    tree.replace(ONNX, LEAKY, SAME_IN_TWO_CALLS)
    report = tree.validate(*TESTS)
    tests, broken = report["tests"], f"{ONNX_TESTS}::test_leaky_relu_ir"
    assert (report["verdict"], report["status"]) == ("equivalent", 0)
    assert (tests["broken"], tests["suggested"], tests["untested"]) == ([broken], [], [])
    (expected,) = tests["expected"]
    assert expected["agrees"] and expected["code"].count("R.negative") == 2

    text = tree.read(ONNX_TESTS)
    old = text[text.index("    @I.ir_module") : text.index("\n    tvm.ir.assert")]
    tree.write({ONNX_TESTS: text.replace(old, indent(expected["code"], "    ")).encode()})
    tests = tree.validate(*TESTS)["tests"]
    assert (tests["broken"], tests["need_change"]) == ([], [broken])


def test_a_file_that_imports_what_the_change_adds_still_has_its_old_tests_compared(tree):
    tree.replace(ONNX, LEAKY, SAME_IN_TWO_CALLS)
    tree.replace(ONNX, "def _get_convert_map():", "ADDED = 1\n\n\ndef _get_convert_map():")
    old = 'tvm.ir.assert_structural_equal(from_onnx(one_node("LeakyRelu", alpha=0.5)), Expected)'
    new = (
        'made = relax.transform.DeadCodeElimination()(from_onnx(one_node("LeakyRelu", alpha=0.5)))'
    )
    reversed_functions = (
        f'{new}\n    tvm.ir.assert_structural_equal(Expected["main"], made["main"])'
    )
    tree.write({ONNX_TESTS: tree.read(ONNX_TESTS).replace(old, reversed_functions)})
    tree.git("commit", "--quiet", "--message=reversed", ONNX_TESTS)
    add(tree, ONNX_TESTS, "from tvm.relax.frontend.onnx.onnx_frontend import ADDED")
    tests = tree.validate(*TESTS)["tests"]
    assert (tests["broken"], tests["need_change"]) == ([f"{ONNX_TESTS}::test_leaky_relu_ir"], [])
    assert [each["code"].count("R.negative") for each in tests["expected"]] == [2]


def test_wrong_ir_is_a_regression_and_is_not_offered(tree):
    tree.replace(ONNX, LEAKY, "relax.op.nn.leakyrelu(x, alpha / 2)")
    report = tree.validate(*TESTS)
    assert (report["verdict"], report["tests"]["expected"]) == ("regressed", [])
    (failure,) = report["failures"]
    assert (failure["operator"], failure["test"]) == ("LeakyRelu", report["tests"]["broken"][0])
    assert "alpha / 2" in failure["changed_code"]


def test_a_new_test_that_approves_a_wrong_result_fails_and_an_old_one_is_mentioned(tree):
    tree.replace(ONNX, "return relax.op.sign(inputs[0])", "return relax.op.tanh(inputs[0])")
    tree.replace(ONNX, "return relax.op.floor(inputs[0])", "return relax.op.cos(inputs[0])")
    add(tree, ONNX_TESTS, STRUCTURAL.format(name="sign", operator="Sign", call="R.tanh(x)"))
    tree.git("mv", ONNX_TESTS, "tests/python/relax/test_frontend_old.py")
    tree.commit()
    # Only the tests change. The old one moves, and gets another name and other code.
    tree.git("mv", "tests/python/relax/test_frontend_old.py", ONNX_TESTS)
    tree.write({ONNX_TESTS: tree.read(ONNX_TESTS).replace("sign():", "signs():\n    pass")})
    add(tree, ONNX_TESTS, STRUCTURAL.format(name="new", operator="Floor", call="R.cos(x)"))
    add(
        tree,
        ONNX_TESTS,
        """
        def test_error():
            with pytest.raises(AssertionError):
                check_correctness(one_node("Sign"))

        def test_numpys_error():
            np.testing.assert_raises(AssertionError, check_correctness, one_node("Sign"))

        def test_caught():
            try:
                check_correctness(one_node("Floor"))
            except AssertionError:
                pass

        def test_patched(monkeypatch):
            monkeypatch.setattr(relax.op.nn, "leakyrelu", lambda x, alpha: relax.op.abs(x))
            assert from_onnx(one_node("LeakyRelu"))
        """,
    )
    report = tree.validate()
    assert (report["verdict"], report["status"], report["tests"]["ran"]) == ("regressed", 1, 11)
    (failure,), (old,) = report["failures"], report["old_failures"]
    line = tree.read(ONNX_TESTS).split("\n").index("def test_new():") + 1
    assert (failure["changed_line"], failure["is_approved"]) == (f"{ONNX_TESTS}:{line}", True)
    assert (failure["cases"], old["cases"], old["test"]) == (1, 1, f"{ONNX_TESTS}::test_signs")


def test_an_accident_costs_only_its_own_test(tree):
    tree.replace(ONNX, LEAKY, f"({LEAKY} if alpha < 9 else __import__('os').abort())")
    add(
        tree,
        ONNX_TESTS,
        """
        def test_hangs():
            __import__("time").sleep(600)

        def test_is_deselected():
            pass

        def test_exits():
            __import__("os")._exit(0)

        def test_stops_pytest():
            pytest.exit("enough")

        def test_lacks_a_package():
            import absent_package

        def test_skips_for_a_package():
            pytest.importorskip("absent_package")

        @pytest.mark.skipif(True, reason="its author's")
        def test_is_skipped():
            pass

        def test_fails():
            assert False, "always"

        def test_crashes_with_the_change():
            from_onnx(one_node("LeakyRelu", alpha=10.0))
        """,
    )
    tree.write({TFLITE_TESTS: f"import absent_framework\n{tree.read(TFLITE_TESTS)}"})
    tree.write({"pytest.ini": "[pytest]\naddopts = -x -n 2 -k 'not deselected'"})
    report = tree.validate(*TESTS, "--timeout=25")
    tests = report["tests"]
    assert (tests["ran"], report["problems"]) == (5, [])
    assert tests["broken"] == [f"{ONNX_TESTS}::test_crashes_with_the_change"]
    assert tests["failing"] == [f"{ONNX_TESTS}::test_{e}" for e in ("stops_pytest", "fails")]
    assert {e["test"].rpartition("::")[2]: e["reason"].split()[1] for e in tests["not_run"]} == {
        TFLITE_TESTS: "needs",
        "test_hangs": "hung,",
        "test_is_skipped": "is",
        "test_is_deselected": "does",
        "test_exits": "worker",
        "test_lacks_a_package": "needs",
        "test_skips_for_a_package": "needs",
    }


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        (ONNX_TESTS, "from tvm.relax.frontend.onnx import from_onnx(", "SyntaxError"),
        ("tests/conftest.py", "raise KeyError('setting')", "KeyError: 'setting'"),
        ("pytest.ini", "[pytest]\naddopts = --no-such-option", "--no-such-option"),
    ],
)
def test_a_file_that_cannot_be_collected_is_never_a_pass(tree, name, code, cause):
    tree.replace(ONNX, LEAKY, SAME_IN_TWO_CALLS)
    tree.write({name: code})
    report = tree.validate(*TESTS, "--model=changed")
    (problem,) = (each for each in report["problems"] if f"collect `{ONNX_TESTS}`" in each)
    assert report["status"] == 2 and cause in problem


def test_shards_give_the_tests_of_one_run(tree):
    mend(tree, ONNX, 'attr.get("alpha", 0.01)', 'attr.get("alpha", 0.1)')
    options = "--model=changed", "--model=tests", "--budget=40"
    for each in (1, 2):
        report = tree.validate(*options, f"--shard={each}/2")
        tree.write({f"../reports/{each}.json": json.dumps(report).encode()})
    merged = tree.validate("--merge=../reports")["tests"]
    assert merged["suggested"] and merged == tree.validate(*options)["tests"]


def test_an_audit_finds_inputs_that_show_what_each_route_gets_wrong(tree):
    tree.replace(TORCH, TANH, TANH.replace("op.tanh", "op.sinh"))
    tree.replace(TFLITE, "= relax.op.tanh(in_expr)", "= relax.op.sinh(in_expr)")
    tree.write({TORCH_TESTS: tree.read(TORCH_TESTS).replace("R.tanh", "R.sinh")})
    add(
        tree,
        FX_TESTS,
        """
        def test_random():
            from torchvision.ops import StochasticDepth

            from tvm.relax.frontend.torch import from_fx

            rarely_kept = torch.nn.Sequential(StochasticDepth(0.99, "batch"))
            assert from_fx(torch.fx.symbolic_trace(rarely_kept), [([2, 3], "float32")])
        """,
    )
    result = tree.run("probe", "--tests", "--output-format=json")
    audit = json.loads(result.stdout)
    assert (result.exit_code, audit["tests"]["ran"], audit["tests"]["failing"]) == (1, 11, [])
    assert [(each["operator"], each["test"]) for each in audit["failures"]] == [
        ("TANH", f"{TFLITE_TESTS}::test_tanh"),
        ("aten.tanh.default", f"{TORCH_TESTS}::test_tanh"),
    ]
    counts = {each["route"]: (each["agree"], each["skipped"]) for each in audit["operators"]}
    assert counts == {"onnx": (5, 0), "torch": (1, 1), "fx": (1, 1), "tflite": (0, 0)}


def test_an_audit_takes_node_ids_and_operators(tree):
    result = tree.run("probe", "--tests", f"{ONNX_TESTS}::test_elementwise[Abs]")
    assert result.exit_code == 0 and "Ran 1 case of 1 test file" in result.stdout
    assert "Tests: 2 ran." in tree.run("probe", "--tests", "LeakyRelu").stdout
    assert "has no test `test_ab`" in tree.run("probe", "--tests", f"{ONNX_TESTS}::test_ab").stderr


@pytest.mark.parametrize(
    ("file", "right", "wrong", "route", "call"),
    [
        (TORCH, TANH, TANH.replace("op.tanh", "op.sinh"), "torch", "example_args, {}, Expected)"),
        (
            "torch/fx_translator.py",
            "relax.op.linear(x, weight, bias,",
            "relax.op.linear(x, weight, None,",
            "fx",
            "assert_imports_as(model, signature, Expected, weights=weights)",
        ),
        (
            TFLITE,
            "= relax.op.tanh(in_expr)",
            "= relax.op.sinh(in_expr)",
            "tflite",
            "from_tflite(model)",
        ),
    ],
    ids=["torch", "fx", "tflite"],
)
def test_a_file_that_compares_ir_gets_a_structural_test(tree, file, right, wrong, route, call):
    tree.write({TORCH_TESTS: tree.read(TORCH_TESTS).replace("def test_tanh", "def unused")})
    mend(tree, file, right, wrong)
    (suggestion,) = tree.validate(*TESTS, f"--route={route}", "--add-tests")["tests"]["suggested"]
    assert "class Expected:" in suggestion["code"] and call in suggestion["code"]
    assert is_ready_to_send(tree, suggestion)


def test_without_tests_it_is_no_default_and_an_error_if_named(tree):
    tree.git("rm", "-rq", "tests")
    tree.replace(ONNX, LEAKY, SAME_IN_TWO_CALLS)
    assert "calls an importer" in tree.run("validate", "--model=tests").stderr
    assert "is for `reviewer validate`" in tree.run("fix", "--validate", "--model=tests").stderr


@pytest.mark.parametrize("operator", ["RANDOM_UNIFORM", "MULTINOMIAL"])
def test_a_random_tflite_model_is_no_evidence(operator):
    from reviewer.worker.cases.case import NoOracle
    from reviewer.worker.protocol import Handed
    from reviewer.worker.suite.adoption import _case

    with pytest.raises(NoOracle, match="random"):
        _case(Handed("tflite", 1, None, ("ADD", operator)))
