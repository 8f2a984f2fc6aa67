"""Inputs that are drawn for a model must be ones that it was meant to take."""

import json
import shutil

import pytest
from workspace import REPOSITORY

np = pytest.importorskip("numpy")

from reviewer.worker.cases.models.inputs import choose_inputs  # noqa: E402
from reviewer.worker.protocol import Inputs  # noqa: E402

ONNX_TESTS = "tests/python/relax/test_frontend_onnx.py"
CROPPING = """<ir_version: 8, opset_import: ["" : 18]>
g (float[1,1,3,4,5] x, float[10] roi) => (float[1,1,6,8,10] y)
<float[5] scales = {1, 1, 2, 2, 2}>
{ y = Resize <mode = "linear", coordinate_transformation_mode = "tf_crop_and_resize">
    (x, roi, scales) }"""


def drawn(model):
    inputs, _, text = choose_inputs(model.declared, Inputs(), model.evaluate)
    return inputs, text


@pytest.mark.parametrize(
    ("opset", "size", "call", "values"),
    [
        (18, 8, "Resize(x, p, twice)", [0, 0, 0.25, 0.25, 1, 1, 0.75, 0.75]),
        (18, 4, 'Resize(x, "", p)', [1, 1, 2, 2]),
        (18, 2, 'Resize <axes = [-1, 1]>(x, "", p)', [2, 1]),
        (10, 4, "Resize(x, p)", [1, 1, 2, 2]),
    ],
)
def test_a_resize_keeps_its_batch_and_channels(tmp_path, opset, size, call, values):
    onnx = pytest.importorskip("onnx")
    from reviewer.worker.cases.models.onnx_file import read

    text = f"""<ir_version: 8, opset_import: ["" : {opset}]>
    g (float[2,3,4,5] x, float[{size}] p) => (float[?,?,?,?] y)
    <float[4] twice = {{1, 1, 2, 2}}> {{ y = {call} }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    (_, parameter), said = drawn(read(tmp_path / "m.onnx"))
    assert parameter.tolist() == values
    assert said == f"random inputs, with `p={parameter.tolist()}`"


@pytest.mark.parametrize(
    ("lookup", "rows"),
    [
        ("torch.nn.functional.embedding(ids.view(2, -1), table)", 50),
        ("table.index_select(1, ids)", 30),
        ("table.gather(-1, ids.unsqueeze(0))", 30),
        ("table[:, ids]", 30),
        ("table[ids]", 50),
        ("table[0, :8] * ids", 2),
    ],
)
def test_indices_span_their_table_in_a_program_without_examples(tmp_path, lookup, rows):
    torch = pytest.importorskip("torch")
    from reviewer.worker.cases.models.torch_file import read

    class Model(torch.nn.Module):
        def forward(self, table, ids):
            return function(table, ids)

    function = eval(f"lambda table, ids: {lookup}", {"torch": torch})
    example = torch.rand(50, 30), torch.zeros(8, dtype=torch.int64)
    program = torch.export.export(Model(), example)
    program.example_inputs = None
    torch.export.save(program, tmp_path / "m.pt2")
    (_, ids), _ = drawn(read(tmp_path / "m.pt2"))
    assert (ids.min(), ids.max()) == (0, rows - 1)


@pytest.mark.slow
def test_an_audit_runs_a_named_test_and_an_operators_tests_on_sensible_inputs(whole_tree):
    shutil.copytree(REPOSITORY / "fixtures/suite", whole_tree.root, dirs_exist_ok=True)
    cropping = (
        "\n\ndef test_cropping():\n    import onnx.parser\n\n"
        f"    assert from_onnx(onnx.parser.parse_model({CROPPING!r}))\n"
    )
    whole_tree.commit({ONNX_TESTS: whole_tree.read(ONNX_TESTS) + cropping})

    def audit(*words):
        return json.loads(whole_tree.run("probe", "--tests", *words, "--output-format=json").stdout)

    named, both = (audit(f"{ONNX_TESTS}::test_cropping", *e) for e in ([], ["LeakyRelu"]))
    (counts,) = named["operators"]
    assert (counts["agree"], counts["failed"]) == (1, 0)
    assert (named["tests"]["ran"], both["tests"]["ran"]) == (1, 3)
