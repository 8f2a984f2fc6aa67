"""The fix changes nothing but the failure on an array of one element."""

from types import SimpleNamespace

import numpy as np
import pytest
from equivalence import compare, stand_in

CONVERTER = """
from tvm import relax

class Largest:
    @classmethod
    def _impl_v1(cls, bb, inputs, attr, params):
        return relax.op.topk(inputs[0], {}(inputs[1].data.numpy()))
"""
ARRAYS = [7, 2.5, -2.5, True, 2**63 - 1, np.float16(0.1), np.nan, [7], [[2.5]], [1, 2], []]


def tvm(run):
    relax = SimpleNamespace(op=SimpleNamespace(topk=lambda data, count: count))
    return {"tvm": stand_in("tvm", relax=relax)}


@pytest.mark.filterwarnings("error::DeprecationWarning")
@pytest.mark.parametrize("cast", ["int", "float"])
def test_item_changes_only_the_failure_on_one_element(workspace, cast):
    workspace.write({"converter.py": CONVERTER.format(cast)})

    def observe(run, value):
        constant = SimpleNamespace(data=SimpleNamespace(numpy=lambda: np.asarray(value)))
        return run.observe(run.load("converter").Largest._impl_v1, None, ["x", constant], {}, {})

    def probe(run):
        return {repr(each): observe(run, each) for each in ARRAYS}

    result = compare(workspace, "numpy-scalar-cast", probe, "--unsafe-fixes", modules=tvm)

    assert result.differences() == ["[7]", "[[2.5]]", "[1, 2]", "[]"]
    assert result.after["[7]"] == result.before["7"]
    assert result.after["[[2.5]]"] == result.before["2.5"]
    assert result.after["[1, 2]"].error is result.after["[]"].error is ValueError
