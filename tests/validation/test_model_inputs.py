"""What a user's model is run on."""

import pytest

np = pytest.importorskip("numpy")

from reviewer.worker.cases.models.inputs import Declared, choose_inputs  # noqa: E402
from reviewer.worker.channel import UserError  # noqa: E402
from reviewer.worker.protocol import Inputs  # noqa: E402

FLOAT, INT = np.dtype("float32"), np.dtype("int64")
IMAGE = Declared("image", FLOAT, ["N", "C", "H", "W"])
TOKENS = Declared("ids", INT, ["batch", "length"], rows=5000)


def chosen(*declared, accepts=lambda *inputs: True, **asked):
    def run(inputs):
        if not accepts(*inputs):
            raise ValueError("the sizes do not fit")
        return inputs

    inputs, _, text = choose_inputs(declared, Inputs(**asked), run)
    return inputs, text


def saved(tmp_path, *arrays, **named):
    np.savez(tmp_path / "inputs.npz", *arrays, **named)
    return str(tmp_path / "inputs.npz")


def test_unknown_sizes_are_distinct_and_are_said():
    (image,), text = chosen(IMAGE)
    assert image.shape == (2, 3, 64, 96)
    assert text == "random inputs, with `N=2`, `C=3`, `H=64`, `W=96`"


@pytest.mark.parametrize(
    "shape", [(1, 3, 64, 96), (2, 1, 28, 28), (1, 3, 224, 224), (2, 6, 64, 64)]
)
def test_other_sizes_are_tried_until_the_reference_accepts_some(shape):
    (image,), _ = chosen(IMAGE._replace(hints=[16, 6]), accepts=lambda x: x.shape == shape)
    assert image.shape == shape


@pytest.mark.parametrize(
    ("formula", "sizes"),
    [
        ("n + 1", (7, 8)),
        ("2*(n-3)", (7, 8)),
        ("n//2", (7, 3)),
        ("n - 9", (64, 55)),
        ("n**n", (7, 11)),
    ],
)
def test_a_size_that_is_named_by_a_formula_is_computed(formula, sizes):
    ((array,), _) = chosen(Declared("a", FLOAT, [1, "n", formula]))
    assert array.shape == (1, *sizes)


def test_indices_span_their_table():
    (ids,), text = chosen(TOKENS)
    assert (ids.min(), ids.max(), len(np.unique(ids))) == (0, 4999, ids.size)
    assert text.endswith("`ids` from 0 to 4999")


def test_given_arrays_and_sizes_are_used_and_the_rest_follows_them(tmp_path):
    ids, mask = np.arange(12, dtype="int32").reshape(3, 4), Declared("mask", INT, TOKENS.shape)
    inputs, _ = chosen(TOKENS, mask, IMAGE, file=saved(tmp_path, ids=ids), sizes=(("H", 10),))
    assert inputs[0].dtype == INT and (inputs[0] == ids).all()
    assert (inputs[1].shape, inputs[2].shape[2]) == ((3, 4), 10)
    assert (chosen(TOKENS, file=saved(tmp_path, ids))[0][0] == ids).all()


@pytest.mark.parametrize(
    ("arrays", "sizes", "error"),
    [
        ({"idz": np.zeros((1, 2), INT)}, (), "no input `idz`; it takes `ids`"),
        ({"ids": np.zeros(2, INT)}, (), r"shape \[2\], not \[batch, length\]"),
        ({"ids": np.full((1, 2), 0.5)}, (), "dtype float64, not int64"),
        ({"ids": np.zeros((1, 2), INT)}, (("batch", 3),), "`batch` is 3, but 1 in the input"),
        ({}, (("bach", 3),), "no dimension `bach`; it has `batch`, `length`"),
    ],
)
def test_what_does_not_fit_is_named(tmp_path, arrays, sizes, error):
    with pytest.raises(UserError, match=error):
        chosen(TOKENS, file=saved(tmp_path, **arrays), sizes=sizes)


def test_a_dimension_may_be_another_models():
    assert chosen(TOKENS, sizes=(("H", 9),), is_shared=True)[0][0].shape == (2, 7)


def test_the_references_error_is_shown_if_no_size_fits():
    with pytest.raises(UserError, match=r"with `batch=2`, `length=7`.*--dim.*do not fit"):
        chosen(TOKENS, accepts=lambda _: False)


@pytest.mark.parametrize(("axis", "rows"), [(0, 50), (1, 6), (-1, 90)])
def test_a_tflite_gathers_indices_span_the_axis_that_it_reads(tmp_path, axis, rows):
    pytest.importorskip("ai_edge_litert")
    from benchmarks.probes.small_tflite import SmallTflite
    from reviewer.worker.cases.models.tflite_file import read

    table, like = np.random.RandomState(0).randn(50, 6, 90).astype(FLOAT), np.zeros(4, "int32")
    model = SmallTflite()
    operands = [model.constant(table), model.input(like)]
    model.operator("GATHER", operands, table.take(like, axis), "GatherOptions", axis=axis)
    (tmp_path / "m.tflite").write_bytes(model.data())

    (indices,) = read(tmp_path / "m.tflite").reference(Inputs()).inputs

    assert (indices.min(), indices.max()) == (0, rows - 1)
