"""`reviewer probe` on the real apache-tvm wheel and the three frameworks."""

import json
import re
import shlex
import signal
import subprocess
import sys

import pytest
from workspace import COMMAND, REPOSITORY

pytestmark = pytest.mark.slow

ONNX = "onnx/onnx_frontend.py"
LITE = "tflite/tflite_frontend.py"
LEAKY = "        return relax.op.nn.leakyrelu(x, alpha)\n"


def probe(workspace, *arguments):
    result = workspace.run("probe", "--output-format=json", *arguments)
    return json.loads(result.stdout) | {"status": result.exit_code}


def script_status(workspace, failure, *command):
    (workspace.root / "script.py").write_text(failure["reproducer"])
    return subprocess.run([*command, "script.py"], cwd=workspace.root).returncode


def test_the_readmes_command_finds_a_bug_in_the_installed_tvm(workspace):
    pytest.importorskip("ai_edge_litert")
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    command = re.search(r"(?m)^\S*reviewer (probe \w[^#\n]*)", readme)[1]
    result = workspace.run(*command.split(), "--reproducers=bugs")
    assert result.exit_code == 1 and "the installed" in " ".join(result.stdout.split())
    scripts = re.findall(r"(?m)^  script +(.*)", result.stdout)
    assert scripts
    for each in map(shlex.split, scripts):
        assert "reviewer" not in workspace.read(each[1])
        done = subprocess.run(each, cwd=workspace.root, capture_output=True, text=True)
        *_, error = re.findall(r"(?m)^(?:\w+\.)*(\w+Error)\b", done.stderr)
        assert done.returncode == 1 and (error == "AssertionError" or error in result.stdout)


def test_a_refusal_is_no_failure(tree):
    tree.replace(ONNX, LEAKY, '        raise NotImplementedError("leaks are not supported")\n')
    report = probe(tree, "LeakyRelu", "Relu", "--cases=6")
    leaky, relu = report["operators"]
    assert (report["status"], report["failures"], report["is_installed"]) == (0, [], False)
    assert leaky["refused"] == leaky["cases"] > 0 and relu["agree"] == relu["cases"] > 0
    assert leaky["refusals"] == ["NotImplementedError: leaks are not supported"]
    (refused,) = report["refused"]
    assert (refused["kind"], refused["cases"]) == ("refused", leaky["cases"])
    assert script_status(tree, refused, *COMMAND, "reproduce") == 1
    assert script_status(tree, refused, sys.executable) == 0
    result = tree.run("probe", "LeakyRelu", "--cases=6")
    assert result.exit_code == 0 and re.search(r"(?s)are refused.*\n  script ", result.stdout)


def test_faults_and_causes(tree):
    tree.replace(
        ONNX,
        "def _get_convert_map():",
        """
def broken_helper(x):
    return x.no_such_thing

def converter(function):
    method = classmethod(lambda cls, bb, inputs, attr, params: function(inputs[0]))
    return type("Made", (OnnxOpConverter,), {"_impl_v1": method})

Sin = converter(broken_helper)
Cos = converter(lambda x: broken_helper(x))
Tan = converter(lambda x: x)
Sinh = converter(lambda x: relax.Var("unbound", x.ty))
Cosh = converter(lambda x: relax.op.call_pure_packed("no.such.kernel", x, ty_args=x.ty))
Atan = converter(lambda x: relax.op.astype(relax.op.atan(x), "float64"))

def _get_convert_map():""",
    )
    report = probe(tree, "Sin", "Cos", "Tan", "Sinh", "Cosh", "Atan", "--cases=1")
    found = {each["operator"]: each for each in report["failures"]}
    assert {name: (e["kind"], e["stage"], e["fault"]) for name, e in found.items()} == {
        "Tan": ("wrong-values", "compare", None),
        "Atan": ("wrong-dtype", "compare", "converter"),
        "Sin": ("crash", "import", "converter"),
        "Cos": ("crash", "import", "converter"),
        "Sinh": ("crash", "compile", "converter"),
        "Cosh": ("crash", "compile", "compiler"),
    }
    assert found["Sin"]["cause"] == found["Cos"]["cause"]
    assert len({each["cause"] for each in found.values()}) == 5
    file, _, line = found["Sin"]["frontend_line"].rpartition(":")
    assert "no_such_thing" in tree.read(file).splitlines()[int(line) - 1]
    assert script_status(tree, found["Tan"], *COMMAND, "reproduce") == 1
    assert script_status(tree, found["Tan"], sys.executable) == 0


def test_an_error_that_starts_in_shared_code_has_one_cause(tree):
    line = "        convert_map = _get_convert_map()\n        if op_name in convert_map:\n"
    tree.replace(ONNX, line, "        [][0]\n" + line)
    sine, cosine = probe(tree, "Sin", "Cos", "--cases=1")["failures"]
    assert sine["cause"] == cosine["cause"]


def test_an_error_of_the_compiler_has_one_cause_whichever_operator_it_names(workspace):
    pytest.importorskip("ai_edge_litert")
    failures = probe(workspace, "Sinh", "Cosh", "--cases=14")["failures"]
    sine, cosine = (each for each in failures if each["stage"] == "compile")
    assert sine["detail"] != cosine["detail"] and sine["cause"] == cosine["cause"]


def test_a_killed_run_and_shards_give_the_same_result(tree, tmp_path, monkeypatch):
    ran = tmp_path / "ran"
    note = f"        open({str(ran)!r}, 'a').write('.')\n        alpha += 1\n"
    tree.replace(ONNX, LEAKY, note + LEAKY)
    arguments = "LeakyRelu", "Relu", "Sqrt", "--cases=5"
    whole = probe(tree, *arguments, "--jobs=2")
    assert whole["status"] == 1
    imports = len(ran.read_text())

    monkeypatch.setenv("REVIEWER_CACHE_DIR", str(tmp_path / "cache"))
    ran.unlink()
    command = [*COMMAND, "probe", *arguments, "--jobs=1"]
    with subprocess.Popen(command, cwd=tree.root, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "1 of 3 batches" in line)
        process.send_signal(signal.SIGKILL)
    assert probe(tree, *arguments) == whole
    assert len(ran.read_text()) == imports

    for index in "12":
        shard = tree.run("probe", *arguments, f"--shard={index}/2", "--output-format=json")
        tree.write({f"parts/{index}.json": shard.stdout})
    assert probe(tree, "--merge=parts") == whole


def test_tflite_is_audited_and_validated(tree):
    pytest.importorskip("ai_edge_litert")
    tree.replace(LITE, "relax_op=_op.subtract", "relax_op=_op.add")
    wrong, *_ = probe(tree, "SUB", "--cases=4")["failures"]
    assert (wrong["route"], wrong["kind"]) == ("tflite", "wrong-values")
    assert script_status(tree, wrong, *COMMAND, "reproduce") == 1
    assert script_status(tree, wrong, sys.executable) == 0
    report = tree.validate("--model=changed", "--budget=4")
    assert report["verdict"] == "regressed"
    assert all("SUB" in (e["operator"], *e["other_operators"]) for e in report["failures"])


def test_pytorch_by_an_aten_name(workspace):
    pytest.importorskip("ai_edge_litert")
    report = probe(workspace, "aten.div.Tensor", "--cases=3")
    (counts,) = report["operators"]
    assert (counts["operator"], counts["route"]) == ("aten.div.Tensor", "torch")
    assert counts["agree"] and counts["failed"] == sum(e["cases"] for e in report["failures"]) > 0


def test_nothing_to_run_is_no_pass(tree):
    report = probe(tree, "AllClassNMS")
    assert report["status"] == 2 and "schema" in report["operators"][0]["why_no_cases"]
    assert "does not convert `Celu`" in probe(tree, "Celu", "--route=onnx")["problems"][0]
    assert tree.run("probe", "--ir=relay").stderr == "error: this checkout has no Relay frontend\n"
    tree.replace(ONNX, LEAKY, LEAKY + "(")
    assert "no convert map for onnx" in probe(tree, "--route=onnx")["problems"][0]


def test_an_interpreter_without_tvm(workspace, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    result = workspace.run("probe", "Abs", f"--python={tmp_path}/bare/bin/python")
    assert result.exit_code == 2 and "has no TVM" in result.stderr
