"""`reviewer probe MODEL` on the real apache-tvm wheel, with faults planted in its frontend."""

import os
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from workspace import COMMAND, REPOSITORY

pytestmark = pytest.mark.slow

ONNX = "onnx/onnx_frontend.py"
TORCH = "torch/base_fx_graph_translator.py"
LITE = "tflite/tflite_frontend.py"
FOLDER = "python/tvm/relax/frontend"
RETURNS = {
    "Relu": "        return relax.op.nn.relu(inputs[0])\n",
    "Tanh": "        return relax.op.tanh(inputs[0])\n",
    "Sigmoid": "        return relax.op.sigmoid(inputs[0])\n",
    "LeakyRelu": "        return relax.op.nn.leakyrelu(x, alpha)\n",
}
WRONG = "return relax.op.tanh(inputs[0]) * relax.const(1.01)"
RAISES = "return attr['missing']"
SHAPELESS = "return bb.match_cast(inputs[0], relax.TensorType(dtype='float32', ndim=2))"
CHAIN = """(float[6,40] x) => (float[6,40] y) {
    a = MatMul(x, w)  b = Tanh(a)  c = Relu(b)  d = Add(c, a)  e = Tanh(d)  f = Sigmoid(e)
    g = Abs(f)  y = Neg(g) }"""


@pytest.fixture
def np():
    return pytest.importorskip("numpy")


def plant(tree, operator, line):
    """In place of the converter's last line, whose place it returns."""
    text = (tree.frontend / ONNX).read_text(encoding="utf-8")
    start = text.index(RETURNS[operator], text.index(f"class {operator}("))
    edited = f"{text[:start]}        {line}\n{text[start + len(RETURNS[operator]) :]}"
    (tree.frontend / ONNX).write_text(edited, encoding="utf-8")
    return f"{FOLDER}/{ONNX}:{text.count(chr(10), 0, start) + 1}"


def save(tree, name, graph, **weights):
    """Each node is named after its result."""
    import onnx.parser

    header = '<ir_version: 9, opset_import: ["" : 18]>'
    model = onnx.parser.parse_model(f"{header} model {graph}")
    for node in model.graph.node:
        node.name = f"/{node.output[0]}"
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in weights.items())
    onnx.save(model, tree.root / name)
    return name


def verdicts(report):
    return [each["verdict"] for each in report["models"]]


def blockers(report, *keys):
    return [tuple(each[key] for key in ("operator", *keys)) for each in report["failures"]]


def test_every_blocker_is_found_in_one_run_at_its_node_and_line(tree, np):
    weights = np.random.RandomState(0).randn(40, 40).astype("float32")
    model = save(tree, "m.onnx", CHAIN, w=weights)
    tree.replace(ONNX, '"Neg": Neg,', "")
    lines = plant(tree, "Tanh", WRONG), plant(tree, "Sigmoid", RAISES)

    report = tree.probe(model)

    assert (report["status"], verdicts(report)) == (1, ["fails"])
    found = report["failures"]
    assert blockers(report, "node", "nodes", "kind", "converter_line") == [
        ("Tanh", "/b", 2, "wrong-values", lines[0]),
        ("Sigmoid", "/f", 1, "crash", lines[1]),
        ("Neg", "/y", 1, "unsupported", None),
    ]
    assert "KeyError: 'missing'" in found[1]["detail"]
    assert {each["target"] for each in found} == {"llvm"}
    assert not any(tree.passes(each["reproducer"]) for each in found)
    tree.git("checkout", ".")
    assert all(tree.passes(each["reproducer"]) for each in found)


def test_a_script_holds_none_of_the_weights(tree, np):
    weights = np.random.RandomState(0).randn(6, 40).astype("float32")
    model = save(
        tree, "m.onnx", "(float[6,40] x) => (float[6,40] y) { y = PRelu(x, w) }", w=weights
    )
    tree.replace(ONNX, "        slope = inputs[1]\n", "        slope = relax.op.abs(inputs[1])\n")
    (failure,) = tree.probe(model)["failures"]
    assert (failure["operator"], failure["model"]) == (
        "PRelu",
        "PRelu, on float32[3,4], float32[3,4]",
    )
    assert not any(f"{each:.4f}"[:-1] in failure["reproducer"] for each in weights[:3, :4].flat)
    assert not tree.passes(failure["reproducer"])


def test_a_lost_shape_is_put_down_to_the_node_that_lost_it(tree, np):
    graph = """(float[6,4] x) => (float[24] y) {
        a = Tanh(x)  b = Relu(a)  c = Neg(b)  d = Reshape(c, flat)  y = Abs(d) }"""
    model = save(tree, "m.onnx", graph, flat=np.array([-1]))
    line = plant(tree, "Relu", SHAPELESS.replace("inputs[0]", "relax.op.nn.relu(inputs[0])"))
    report = tree.probe(model)
    keys = "node", "failing_operator", "part", "converter_line"
    assert blockers(report, *keys) == [("Relu", "/b", "Reshape", ["/b", "/c", "/d"], line)]
    assert not tree.passes(report["failures"][0]["reproducer"])


def test_new_sizes_are_a_lost_shape_even_before_a_node_that_is_wrong(tree):
    graph = "(float[6,4] x) => (float[6,4] y) { a = Relu(x)  b = Add(a, x)  y = Neg(b) }"
    sizes = "[tirx.Var(each, 'int64') for each in 'mn']"
    relu = f"bb.match_cast(relax.op.nn.relu(inputs[0]), relax.TensorType({sizes}, 'float32'))"
    plant(tree, "Relu", f"return {relu}")
    tree.replace(ONNX, "relax_op = relax.op.add\n", "relax_op = relax.op.subtract\n")
    report = tree.probe(save(tree, "m.onnx", graph))
    assert blockers(report, "kind", "failing_node") == [
        ("Relu", "crash", "/b"),
        ("Add", "wrong-values", None),
    ]


def test_state_that_one_node_leaves_for_another_is_cut_down_to_the_two(tree):
    graph = """(float[6,4] x) => (float[6,4] y) {
        a = LeakyRelu<alpha = 0.5>(x)  b = Neg(a)  c = Tanh(b)  d = LeakyRelu(c)  y = Neg(d) }"""
    remembered = "vars(bb).setdefault('alpha', alpha)"
    plant(tree, "LeakyRelu", f"return relax.op.nn.leakyrelu(x, {remembered})")
    report = tree.probe(save(tree, "m.onnx", graph))
    assert (verdicts(report), blockers(report, "node")) == (["wrong"], [("LeakyRelu", "/d")])
    assert report["failures"][0]["part"] == ["/a", "/d"]
    assert not tree.passes(report["failures"][0]["reproducer"])


def test_a_fault_that_only_one_nodes_values_show_is_found_at_that_node(tree, np):
    graph = """(float[6,4] x) => (float[6,4] y) {
        a = Relu(x)  b = Mul(a, big)  c = Relu(b)  d = Div(c, big)  y = Relu(d) }"""
    plant(tree, "Relu", "return relax.op.clip(inputs[0], 0, 50)")
    report = tree.probe(save(tree, "m.onnx", graph, big=np.float32(1000)))
    assert blockers(report, "node", "nodes") == [("Relu", "/c", 1)]
    assert not tree.passes(report["failures"][0]["reproducer"])


def test_a_fault_in_a_branch_is_found_at_its_node(tree):
    graph = """(float[6,4] x, bool flag) => (float[6,4] y) { a = Neg(x)  y = If(flag) <
        then_branch = one () => (float[6,4] c) { b = Abs(a)  c = Tanh(b) },
        else_branch = two () => (float[6,4] c) { c = Relu(a) }> }"""
    plant(tree, "Tanh", WRONG)
    assert blockers(tree.probe(save(tree, "m.onnx", graph)), "kind") == [("Tanh", "wrong-values")]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_refused_models_blockers_are_not_put_down_to_cuda(tree):
    model = save(tree, "m.onnx", "(float[5] x) => (float[5] y) { a = Neg(x)  y = Tanh(a) }")
    tree.replace(ONNX, '"Neg": Neg,', "")
    plant(tree, "Tanh", WRONG)
    report = tree.probe(model, "--target=cuda")
    assert blockers(report, "target") == [("Neg", "llvm"), ("Tanh", "llvm")]


def test_rounding_that_adds_up_is_no_fault(tree, np):
    layers = " ".join(f"s{n} = Mul(x{n}, gain)  x{n + 1} = Sin(s{n})" for n in range(24))
    graph = f"(float[200] x0) => (float[200] x24) {{ {layers} }}"
    report = tree.probe(save(tree, "m.onnx", graph, gain=np.float32(5)))
    assert (report["status"], verdicts(report), report["failures"]) == (0, ["works"], [])
    assert "rounding adds up" in report["models"][0]["detail"]


def test_a_fault_that_needs_a_symbolic_size_keeps_one_in_its_script(tree):
    graph = "(float[batch,4] x) => (float[batch,4] y) { a = Neg(x)  b = Tanh(a)  y = Neg(b) }"
    plant(tree, "Tanh", "return [*map(int, inputs[0].ty.shape), relax.op.tanh(inputs[0])][-1]")
    report = tree.probe(save(tree, "m.onnx", graph), "--dim=batch=3")
    assert blockers(report, "model") == [("Tanh", "Tanh, on float32[?,4]")]
    assert report["models"][0]["inputs"] == "random inputs, with `batch=3`"


def test_blockers_are_ranked_by_the_models_that_they_stop_in_every_format(tree):
    bodies = {"a": "s = Sigmoid(x) y = Tanh(s)", "b": "y = Tanh(x)", "c": "y = Neg(x)"}
    models = [
        save(tree, f"{name}.onnx", f"(float[5] x) => (float[5] y) {{ {body} }}")
        for name, body in bodies.items()
    ]
    plant(tree, "Tanh", WRONG), plant(tree, "Sigmoid", RAISES)
    for shard in (1, 2):
        part = tree.run("probe", *models, f"--shard={shard}/2", "--output-format=json").stdout
        tree.write({f"reports/{shard}.json": part})

    report = tree.probe("--merge=reports")

    assert verdicts(report) == ["fails", "wrong", "works"]
    assert blockers(report, "models") == [("Tanh", models[:2]), ("Sigmoid", models[:1])]
    text, markdown, junit = (
        tree.run("probe", "--merge=reports", f"--output-format={each}").stdout
        for each in ("full", "markdown", "junit")
    )
    assert text.split("\n\n")[1].splitlines()[1].split()[:3] == ["2", "2", "Tanh"]
    assert "| 2 | 2 | `Tanh` |" in markdown
    assert len(ElementTree.fromstring(junit).findall(".//failure")) == 4


def test_the_readme_shows_the_rows_of_a_real_report(tree):
    def rows(text):
        return [line.split()[0] for line in text.split("\n\n")[1].splitlines()[1:]]

    plant(tree, "Sigmoid", RAISES)
    result = tree.run(
        "probe", save(tree, "m.onnx", "(float[5] x) => (float[5] y) { y = Sigmoid(x) }")
    )
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    assert rows(readme.split("```text\n")[2].partition("```")[0]) == rows(result.stdout)


MODULE = """\
import torch

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.norm = torch.nn.Linear(8, 8), torch.nn.LayerNorm(8)

    def forward(self, x, places):
        y = self.norm(self.linear(x)).transpose(0, 1).contiguous().view(2, -1)
        return torch.take(y, places), torch.cond(x.sum() > -1e9, torch.sin, torch.cos, [y])

def make():
    return Model(), (torch.randn(4, 8), torch.tensor([1, 30, 7]))
"""


@pytest.mark.parametrize("model", ["net.py:make", "net.pt2"])
def test_a_pytorch_blocker_is_shown_in_the_converter_that_ran_after_decomposition(tree, model):
    torch = pytest.importorskip("torch")
    tree.write({"net.py": MODULE})
    exec(MODULE, names := {})
    sizes = [{0: torch.export.Dim.AUTO}, {}]
    program = torch.export.export(*names["make"](), dynamic_shapes=sizes)
    torch.export.save(program, tree.root / "net.pt2")
    line = tree.prepend(TORCH, "_index_tensor", "node.args[7]")
    tree.replace("torch/exported_program_translator.py", "(relax.op.sin)", "(relax.op.sinh)")

    report = tree.probe(model)

    assert blockers(report, "kind") == [
        ("aten.index.Tensor", "crash"),
        ("aten.sin.default", "wrong-values"),
    ]
    assert report["failures"][0]["converter_line"] == f"{FOLDER}/{TORCH}:{line}"
    assert not tree.passes(report["failures"][0]["reproducer"])


def test_a_tflite_model_is_cut_into_its_operators(tree, np):
    pytest.importorskip("ai_edge_litert")
    from benchmarks.probes.small_tflite import SmallTflite

    like, model = np.zeros((2, 30), "float32"), SmallTflite()
    weights = model.constant(np.random.RandomState(0).randn(2, 30).astype("float32"))
    product = model.operator("MUL", [model.input(like), weights], like, "MulOptions")
    model.operator("LOGISTIC", [model.operator("TANH", [product], like)], like)
    model.graph.outputs = model.graph.outputs[-1:]
    (tree.root / "m.tflite").write_bytes(model.data())
    assert verdicts(tree.probe("m.tflite")) == ["works"]
    tree.replace(LITE, "out = relax.op.tanh(in_expr)", "out = relax.op.sin(in_expr)")
    line = tree.prepend(LITE, "_convert_elemwise", "op.NoSuchField()")

    report = tree.probe("m.tflite")

    assert blockers(report, "node", "kind") == [
        ("MUL", "t2", "crash"),
        ("TANH", "t3", "wrong-values"),
    ]
    assert report["failures"][0]["converter_line"] == f"{FOLDER}/{LITE}:{line}"
    assert not any(tree.passes(each["reproducer"]) for each in report["failures"])


def test_validate_shows_a_regressed_model_at_its_node_and_changed_line(tree, np):
    graph = """(float[n,4] x) => (float[n,4] y) { a = Neg(x)  b = Tanh(a)  y = Sigmoid(b) }"""
    model, line = save(tree, "m.onnx", graph), plant(tree, "Tanh", WRONG)
    np.savez(tree.root / "given.npz", x=np.linspace(-2, 2, 12).reshape(3, 4))

    report = tree.validate(f"--model={model}", "--inputs=given.npz")

    assert (report["verdict"], report["status"]) == ("regressed", 1)
    assert blockers(report, "node", "changed_line", "target") == [("Tanh", "/b", line, "llvm")]
    assert not tree.passes(report["failures"][0]["reproducer"])


def test_a_convolution_and_an_embedding_get_inputs_that_test_them(tree, np):
    graph = """(float[N,3,H,W] x, int64[N,L] ids) => (float[N,2,P,Q] y, float[N,L,2] z) {
        y = Conv(x, w)  z = Gather(table, ids) }"""
    draw = np.random.RandomState(0).randn
    weights = {"w": draw(2, 3, 5, 5).astype("float32"), "table": draw(300, 2).astype("float32")}
    (model,) = tree.probe(save(tree, "m.onnx", graph, **weights))["models"]
    chosen = "random inputs, with `N=2`, `H=64`, `W=96`, `L=7`, and `ids` from 0 to 299"
    assert (model["verdict"], model["inputs"]) == ("works", chosen)


def test_external_data_is_read_and_a_size_of_minus_one_is_unknown(tree, np):
    import onnx

    graph = "(float[1,40] x) => (float[1,40] y) { a = MatMul(x, w)  y = Tanh(a) }"
    model = onnx.load(tree.root / save(tree, "m.onnx", graph, w=np.eye(40, dtype="float32")))
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = -1
    onnx.save(model, tree.root / "m.onnx", save_as_external_data=True, location="weights.bin")
    (found,) = tree.probe("m.onnx")["models"]
    assert found["verdict"] == "works" and "`x:0=2`; the importer was given" in found["inputs"]
    (tree.root / "weights.bin").unlink()
    result = tree.run("probe", "m.onnx")
    assert result.exit_code == 2 and "external data, weights.bin, is missing" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["short.onnx"], "short.onnx: it is cut short"),
        (["short.pt2"], "short.pt2: it is cut short"),
        (["short.tflite"], "short.tflite: it is cut short"),
        (["pointer.onnx"], "pointer.onnx is a Git LFS pointer"),
        (["absent.pt2"], "there is no file absent.pt2"),
        (["unrunnable.onnx"], "the reference cannot run it"),
        (["m.onnx", "--inputs=given.npz"], "it has no input `z`; it takes `x`"),
        (["m.onnx", "--inputs=m.onnx"], "--inputs is not an .npz file"),
        (["Neg", "--dim=n=1"], "--inputs and --dim are for a model of your own"),
    ],
)
def test_bad_input_gets_one_line(tree, np, arguments, error):
    data = (
        tree.root / save(tree, "m.onnx", "(float[5] x) => (float[5] y) { y = Neg(x) }")
    ).read_bytes()
    save(tree, "unrunnable.onnx", "(float[5] x) => (float[5] y) { y = NoSuchOperator(x) }")
    for suffix in ("onnx", "pt2", "tflite"):
        (tree.root / f"short.{suffix}").write_bytes(data[: len(data) // 2])
    tree.write({"pointer.onnx": "version https://git-lfs.github.com/spec/v1\n"})
    np.savez(tree.root / "given.npz", z=np.zeros(5))
    result = tree.run("probe", *arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert error in result.stderr


def test_a_model_whose_outputs_show_nothing_does_not_work_but_may_fail(tree):
    model = save(tree, "m.onnx", "(float[5] x) => (float[5] y) { a = Sub(x, x) y = Tanh(a) }")
    report = tree.probe(model)
    assert (report["status"], verdicts(report)) == (2, [None])
    plant(tree, "Tanh", RAISES)
    assert blockers(tree.probe(model)) == [("Tanh",)]


def test_a_stopped_run_goes_on_and_a_finished_one_leaves_nothing(tree, tmp_path):
    log, cache = tmp_path / "imports", tmp_path / "cache"
    plant(tree, "Tanh", f"open({str(log)!r}, 'a').write('.'); {WRONG}")
    model = save(tree, "m.onnx", "(float[5] x) => (float[5] y) { y = Tanh(x) }")
    command = [*COMMAND, "probe", model, "--output-format=json"]
    options = {"cwd": tree.root, "env": {**os.environ, "REVIEWER_CACHE_DIR": str(cache)}}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as stopped:
        next(line for line in stopped.stderr if "distinct nodes tried" in line)
        stopped.send_signal(signal.SIGINT)
    counts = []
    for _ in range(2):
        log.write_text("")
        assert subprocess.run(command, capture_output=True, **options).returncode == 1
        counts.append(len(log.read_text()))
        assert max(each.stat().st_size for each in (cache / "validation").iterdir()) < 200
    assert counts[0] <= counts[1] - 2
