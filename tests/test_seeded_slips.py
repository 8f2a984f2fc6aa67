"""The probes' seeded slips and rewrites, and the check of an excuse."""

import ast
import os
import shutil
from collections import Counter
from itertools import islice
from pathlib import Path

import pytest

from benchmarks.probes.checkout import installed_frontend
from benchmarks.probes.edits import drawn
from benchmarks.probes.excuses import try_model

pytest.importorskip("tvm")

CUMSUM = '''
model = """
    <ir_version: 8, opset_import: ["": 17]>
    g (int64[2] x) => (int64[2] y) <int64 axis = {{0}}> {{ y = {node} }}
"""
inputs = [np.int64([{first}, 1])]
'''


@pytest.mark.slow
@pytest.mark.parametrize("group", ["slips", "rewrites"])
def test_a_round_has_each_kind_once_in_each_importer(group: str) -> None:
    edits = list(islice(drawn(group, 1), 15))
    assert len(edits) == 15
    assert max(Counter((each.kind, Path(each.file).parent) for each in edits).values()) == 1
    for each in edits:
        names = [getattr(node, "name", None) for node in ast.parse(each.data).body]
        assert max(Counter(filter(None, names)).values()) == 1, "a helper hides another name"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("node", "first", "is_excused", "reason"),
    [
        ("CumSum(x, axis)", 3, True, "as before"),
        ("CumSum(x, axis)", 2**53 + 1, False, "now gives"),
        ("Neg(x)", 3, False, "does not reach"),
        ("CumSum(x, x)", 3, False, "ONNXRuntimeError"),
    ],
)
def test_an_excuse_needs_a_valid_model_that_reaches_the_edit_and_is_unchanged(
    tmp_path, monkeypatch, node, first, is_excused, reason
) -> None:
    pytest.importorskip("onnxruntime")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/torch.py").write_text("raise ImportError")  # TVM loads it, slowly.
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    names = [f"onnx_frontend CumSum._impl_v14 narrow_arithmetic {number}" for number in range(4)]
    [edit] = drawn("slips", 1, ["onnx"], names)
    shutil.copytree(installed_frontend() / "onnx", tmp_path / "onnx")
    (tmp_path / edit.file).write_bytes(edit.data)
    found, said = try_model(CUMSUM.format(node=node, first=first), edit, tmp_path)
    assert found == is_excused and reason in said, said
