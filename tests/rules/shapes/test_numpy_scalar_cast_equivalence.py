"""The safe fix changes nothing but the failure on an array of one element."""

import random

import numpy as np
import pytest
from equivalence import compare
from runnable import DISPATCH, Constant, converter, tvm

COUNT = 160
CASTS = [
    "k = {cast}(inputs[1].data.numpy())",
    "array = inputs[1].data.numpy()\nk = {cast}(array)",
    "array = inputs[1].data.numpy().astype('float64')\nk = record('cast', {cast}(array.copy()))",
    "array = inputs[1].data.numpy()\nif attr['early']:\n    array = 3\nk = {cast}(array)",
    "array = inputs[1].data.numpy()\nif attr['early']:\n    array = FALLBACK\nk = {cast}(array)",
    "k = [{cast}(inputs[1].data.numpy()) for _ in range(2)]",
    "k = f'{{{cast}(inputs[1].data.numpy())=}}'",
    "try:\n    k = {cast}(inputs[1].data.numpy())\nexcept ValueError:\n    k = 'not a number'",
    "try:\n    k = {cast}(inputs[1].data.numpy())\nexcept KeyError:\n    k = 'missing'",
    "def read():\n    return {cast}(inputs[1].data.numpy())\n"
    "try:\n    k = read()\nexcept TypeError:\n    k = 'vector'",
    "sizes = ({cast}(inputs[1].data.numpy()) for _ in range(1))\n"
    "try:\n    k = next(sizes)\nexcept TypeError:\n    k = 'vector'",
]
ARRAYS = [7, 2.5, -2.5, True, 2**63 - 1, np.float16(0.1), np.nan, [7], [[2.5]], [1, 2], []]


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_item_changes_only_the_failure_on_one_element(workspace, seed=0):
    chance = random.Random(seed)
    files = {"defaults.py": "FALLBACK = 3"}
    for n in range(COUNT):
        body = chance.choice(CASTS).format(cast=chance.choice(["int", "float"]))
        files[f"case_{n}.py"] = converter(body, chance.choice(DISPATCH), "from defaults import *")
    workspace.write(files)

    def observe(run, n, array, early):
        dispatch = run.load(f"case_{n}").dispatch
        return run.observe(dispatch, ["x", Constant(array)], {"early": early}, {}, {})

    def probe(run):
        return {
            (f"case_{n}", index, early): observe(run, n, array, early)
            for n in range(COUNT)
            for index, array in enumerate(ARRAYS)
            for early in (False, True)
        }

    def is_mended(key, before, after):
        case, index, early = key
        array = np.asarray(ARRAYS[index])
        # Before NumPy 2.4, one element in a vector gives the warning that is an error here.
        if before.error not in (TypeError, DeprecationWarning) or array.ndim == 0:
            return False
        if array.size != 1:
            return after == before._replace(error=ValueError)
        return after == result.before[case, ARRAYS.index(array.item()), early]

    result = compare(workspace, "numpy-scalar-cast", probe, modules=tvm)

    result.assert_same(allowed=is_mended)
    assert len(result.changed_files()) > COUNT / 4
