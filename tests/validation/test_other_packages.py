"""Probes with packages that differ from the newest: they run, or the report says why not."""

import shutil
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ONNX = "onnx/onnx_frontend.py"
LEAKY = "        return relax.op.nn.leakyrelu(x, alpha)\n"


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REVIEWER_CACHE_DIR", str(tmp_path / "cache"))


def probe(tree, *operators):
    return tree.probe("--cases=3", *operators)


def test_an_onnx_whose_formals_cannot_tell_their_types(tree, patch, own_cache):
    patch("onnx.defs", "module.OpSchema.FormalParameter.types = property(fail)")
    report = probe(tree, "Relu")
    assert (report["status"], report["operators"][0]["agree"]) == (0, 3)


def test_a_tflite_that_is_only_what_flatc_writes(tree, site, own_cache):
    shutil.copytree(Path(find_spec("tflite").origin).parent, site / "tflite")
    (site / "tflite/__init__.py").write_text("")
    report = probe(tree, "ABS")
    assert report["problems"] == [] and report["operators"][0]["agree"]


@pytest.mark.parametrize(
    ("module", "edit", "cause"),
    [
        ("onnx.defs", "module.get_schema = fail", "TypeError: it takes other arguments"),
        # A draw takes this for an invalid node.
        ("onnxruntime", "module.InferenceSession = fail", "ONNX Runtime: it takes other arguments"),
        ("onnxruntime", "module.InferenceSession = lambda *_, **k: os.abort()", "worker crashed"),
    ],
)
def test_a_generator_that_fails_is_a_problem_until_it_is_mended(
    tree, site, patch, own_cache, module, edit, cause
):
    patch(module, edit)
    tree.replace(ONNX, LEAKY, f"        alpha *= 1\n{LEAKY}")
    arguments = "--model=changed", "--budget=1"
    report = tree.validate(*arguments)
    (problem,) = report["problems"]
    assert report["status"] == 2 and cause in problem
    assert f"onnx {version('onnx')}, onnxruntime {version('onnxruntime')}" in problem

    (site / "sitecustomize.py").unlink()
    report = tree.validate(*arguments)
    assert (report["status"], report["verdict"]) == (0, "unchanged")


@pytest.mark.parametrize(
    ("module", "function"), [("onnx.defs", "has"), ("onnx.parser", "parse_model")]
)
def test_an_error_for_one_operator_is_not_hidden_by_the_others(
    tree, site, patch, own_cache, module, function
):
    failing = f"lambda x, *rest, real=module.{function}: fail() if 'Leaky' in x else real(x, *rest)"
    patch(module, f"module.{function} = {failing}")
    tree.replace(ONNX, "relax.op.nn.relu(inputs[0])", "relax.op.nn.relu(inputs[0 * 1])")
    tree.replace(ONNX, LEAKY, f"        alpha *= 2\n{LEAKY}")
    arguments = "--model=changed", "--budget=4"
    report = tree.validate(*arguments)
    (problem,), tallies = report["problems"], {e["operator"]: e for e in report["operators"]}
    broken, sound = tallies["LeakyRelu"], tallies["Relu"]
    assert (report["status"], broken["without_oracle"]) == (2, 0) and sound["unchanged"]
    assert "TypeError" in problem and "TypeError" in broken["why_no_cases"]
    assert "`LeakyRelu` by onnx" in problem and f"onnx {version('onnx')}" in problem

    (site / "sitecustomize.py").unlink()
    assert tree.validate(*arguments)["verdict"] == "regressed"


def test_a_case_without_an_oracle_is_no_problem(tree, patch, own_cache):
    rejecting = (
        "lambda model, *rest, real=module.InferenceSession, **options:"
        " fail() if b'Abs' in model else real(model, *rest, **options)"
    )
    patch("onnxruntime", f"module.InferenceSession = {rejecting}")
    report = probe(tree, "Abs", "Relu")
    assert (report["status"], report["problems"]) == (0, [])
    assert [each["agree"] for each in report["operators"]] == [0, 3]


def test_a_pytorch_that_can_export_no_case(tree, site, patch):
    patch("torch.export", "module.export = fail")
    (problem,) = probe(tree, "aten.neg")["problems"]
    assert "TypeError" in problem and f"torch {version('torch')}" in problem

    (site / "sitecustomize.py").unlink()
    assert probe(tree, "aten.neg")["operators"][0]["agree"]


def test_a_litert_that_rejects_every_model(tree, patch, own_cache):
    rejecting = "lambda **_: int('a newer schema')"
    patch("ai_edge_litert.interpreter", f"module.Interpreter = {rejecting}")
    (problem,) = probe(tree, "ABS")["problems"]
    assert "a newer schema" in problem and f"tflite {version('tflite')}" in problem
