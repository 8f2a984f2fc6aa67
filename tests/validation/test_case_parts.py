"""What the sources of cases share."""

from random import Random

import pytest

np = pytest.importorskip("numpy")

from reviewer.worker.cases.covering import covering_array  # noqa: E402
from reviewer.worker.cases.long_axes import LENGTHS, formula_of, long_values  # noqa: E402
from reviewer.worker.cases.magnitudes import INTEGER_BITS, is_beyond_need, past_bits  # noqa: E402
from reviewer.worker.literals import literal  # noqa: E402


@pytest.mark.parametrize("seed", range(20))
def test_a_covering_array_has_every_pair_in_few_rows(seed):
    rng = Random(seed)
    values = {name: range(rng.randint(1, 8)) for name in "abcdef"[: rng.randint(1, 6)]}
    rows = covering_array(values, "xyz", 15, rng)
    met = {(context, *setting) for context, row in rows for setting in row.items()}
    assert met == {(e, name, value) for e in "xyz" for name in values for value in values[name]}
    assert len(rows) <= max(15, 3 * max(map(len, values.values())))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "uint8", "bool"])
def test_a_formula_gives_its_array_back(dtype):
    array = long_values((2, LENGTHS[0]), dtype, 0.1, 7)
    np.testing.assert_array_equal(eval(formula_of(array)), array, strict=True)
    array[0, 5] = not array[0, 5]
    assert formula_of(array) is None


@pytest.mark.parametrize("shape", [(), (2, 3), (2, 0, 3)])
def test_a_literal_gives_its_array_back(shape):
    array = np.full(shape, 0.1, "float32")
    np.testing.assert_array_equal(eval(literal(array)), array, strict=True)


def test_long_floats_are_distinct_and_end_on_their_extremes():
    array = long_values((LENGTHS[-1],), "float32", -4, 4)
    assert len(np.unique(array)) == array.size
    assert (array.argmin(), array.argmax()) == (array.size - 2, array.size - 1)


@pytest.mark.parametrize("bits", INTEGER_BITS)
def test_large_integers_keep_their_sign(bits):
    small = np.int64([-4, 2, -7, 6])
    large = past_bits(Random(0), small, bits)
    assert (np.sign(large) == np.sign(small)).all() and (abs(large) > 2**bits).sum() == 2
    np.testing.assert_array_equal(past_bits(Random(0), np.int8(small), bits), small)


@pytest.mark.parametrize(
    ("style", "result", "is_excused"),
    [("tiny", 1, True), ("far below zero", 1e-9, True), ("huge", 1, False), (0, 1e-9, False)],
)
def test_an_error_that_no_model_would_suffer_from_is_excused(style, result, is_excused):
    assert is_beyond_need([style], [np.float32([result])]) == is_excused
