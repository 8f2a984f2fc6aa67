"""The generated PyTorch cases: valid, varied, repeatable, and right about what they expect."""

from __future__ import annotations

import pickle
import re
from itertools import islice
from textwrap import indent

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")

import numpy as np  # noqa: E402

from reviewer.worker.cases.case import NoCases, NoOracle  # noqa: E402
from reviewer.worker.cases.long_axes import LENGTHS, MAX_LITERAL_ELEMENTS, formula_of  # noqa: E402
from reviewer.worker.cases.torch import TorchSource, TracedSource, oracle  # noqa: E402
from reviewer.worker.cases.torch.recipe import Recipe, Text  # noqa: E402
from reviewer.worker.cases.torch.signatures import overload_call  # noqa: E402
from reviewer.worker.cases.torch.values import (  # noqa: E402
    fixed_operand,
    new_operand,
)
from reviewer.worker.routes import ROUTES  # noqa: E402

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    TorchSource.write_index(folder)
    return folder


def cases(index, route, operator, count):
    source = TorchSource(route, index)
    return [source.case(operator, (), number) for number in range(count)]


def capture(case):
    """The graph that the importer gets, with the code inside a function as in a reproducer."""
    names = {}
    exec(f"def build():\n{indent(case.code, '    ')}\n    return locals()", names)
    made = names["build"]()
    if "graph_module" in made:
        return made["graph_module"]
    is_decomposed = case.options.get("run_ep_decomposition", True)
    return (made["program"].run_decompositions() if is_decomposed else made["program"]).module()


def operators(graph_module):
    for module in graph_module.modules():
        for node in module.graph.nodes if hasattr(module, "graph") else ():
            if node.op == "call_module":
                yield f"nn.{type(module.get_submodule(node.target)).__name__}"
            elif node.op.startswith("call_"):
                yield getattr(node.target, "__name__", node.target)


@pytest.mark.parametrize(
    ("route", "operator"),
    [
        *(("torch", each) for each in ("div.Tensor", "add_.Tensor", "conv2d.default", "getitem")),
        *(("torch", each) for each in ("lstm.input", "hamming_window.periodic", "sym_size.int")),
        *(("fx", each) for each in ("truediv", "iadd", "interpolate", "getitem", "nn.BatchNorm2d")),
    ],
)
def test_the_captured_graph_holds_the_operator_and_gives_what_is_expected(index, route, operator):
    # These need no TVM, which only the size variables of the fx route do.
    found = [each for each in cases(index, route, operator, 6) if "import tvm" not in each.code]
    assert found
    for case in found:
        graph_module = capture(case)
        assert operator in set(operators(graph_module)), case.summary
        assert_gives_expected(graph_module, case)


def assert_gives_expected(module, case):
    assert case.examples
    for example in case.examples:
        result = module(*(torch.from_numpy(each.copy()) for each in example.inputs))
        outputs = torch.utils._pytree.tree_leaves(result)
        for output, expected in zip(outputs, example.expected, strict=True):
            wanted = torch.from_numpy(expected)
            torch.testing.assert_close(output, wanted, equal_nan=True, msg=case.summary)


def test_a_case_does_not_depend_on_what_was_asked_before(index):
    forward = cases(index, "torch", "sum.dim_IntList", 12)
    source = TorchSource("torch", index)
    source.case("relu.default", (), 3)
    for number in reversed(range(12)):
        again = pickle.loads(pickle.dumps(source.case("sum.dim_IntList", (), number)))
        assert (again.code, again.traits) == (forward[number].code, forward[number].traits)
        np.testing.assert_equal(again.examples, forward[number].examples)


@pytest.mark.parametrize(
    ("route", "operator", "note"), [("torch", "mul.Tensor", "torch.cond"), ("fx", "mul", "dynamo")]
)
def test_a_case_that_dynamo_traces_loads_by_its_route(index, route, operator, note):
    source = TorchSource(route, index)
    drawn = (source.case(operator, (), number) for number in range(200))
    case = next(each for each in drawn if note in each.summary and "tvm" not in each.code)
    graph, *_ = ROUTES["relax"][route].load(case)
    assert "mul" in str(graph) or "*" in str(graph)


@pytest.mark.parametrize(("operator", "number"), [("cat.default", 29), ("min.default", 17)])
def test_variations_that_do_not_go_together_are_passed_over(index, operator, number):
    assert TorchSource("torch", index).case(operator, (), number).examples


def test_every_axis_is_varied(index):
    found = cases(index, "torch", "add.Tensor", 400)
    traits = frozenset().union(*(case.traits for case in found))
    assert traits >= {
        *("origin=parameter", "origin=buffer", "origin=computed", "rank=0", "dtype=int16"),
        *("varied=broadcast", "varied=symbolic", "varied=mixed dtypes", "varied=size 0"),
        *("alpha=omitted", "alpha=negative int", "i with float", "keep_params_as_input"),
        *("inside torch.cond", "n from another input"),
    }
    assert 70 <= sum("run_ep_decomposition" not in case.options for case in found) <= 90
    assert 20 < sum(case.is_planned for case in found) <= 80
    later = frozenset().union(*(case.features for case in found[100:]))
    assert later >= {"long axis", "large values", "twice", "computed size", "bools"}
    for case in found:
        assert not case.recipe.growth or len(case.examples) == 2
        is_finite = all(np.isfinite(each).all() for each in case.examples[0].expected)
        assert is_finite or case.is_optional


@pytest.mark.parametrize(
    ("operator", "pattern"),
    [
        ("div.Tensor", r"x: [a-z ]*int64.*(, |div(ide)?\(| / )\d\b(?![.,\]])"),
        ("div.Tensor_mode", r"x: [a-z ]*float32.*(, |div\()\d, rounding_mode=\"floor"),
        ("instance_norm.default", r"(track_running_stats=True|running_mean=y).*not decomposed"),
    ],
)
def test_reported_bugs_are_reached(index, operator, pattern):
    found = cases(index, "torch", operator, 60)
    assert any(re.search(pattern, case.summary) for case in found if not case.is_optional)


@pytest.mark.parametrize(("route", "operator"), [("torch", "cat.default"), ("fx", "nn.Conv2d")])
def test_simplifying_ends_at_a_small_plain_case(index, route, operator):
    source = TorchSource(route, index)
    for case in cases(index, route, operator, 8):
        while smaller := next(source.simpler(case), None):
            assert smaller.size < case.size
            case = smaller
        assert len(case.examples) == 1
        assert all(each.size <= 30 and each.dtype == "float32" for each in case.examples[0].inputs)


@pytest.mark.parametrize(
    ("route", "operator"), [("torch", "nothing.default"), ("fx", "nn.Nothing")]
)
def test_an_unknown_operator_has_no_cases(index, route, operator):
    with pytest.raises(NoCases):
        TorchSource(route, index).case(operator, (), 0)


def floats(*values):
    return fixed_operand(values, "float32")._replace(role="data")


def integers(*values, dtype="int64"):
    return fixed_operand(values, dtype)._replace(role="data")


@pytest.mark.parametrize(
    ("overload", "arguments", "reason"),
    [
        ("sort.default", {"self": floats(1, 2, 1)}, "ties"),
        ("log.default", {"self": floats(-1)}, "domain"),
        ("to.dtype", {"self": floats(300), "dtype": Text("torch.int8")}, "does not fit"),
        ("empty_like.default", {"self": floats(1)}, "random"),
        ("dropout.default", {"input": floats(1, 2), "p": 0.5, "train": True}, "random"),
        ("sin.default", {"self": floats(123456.7)}, "rounding"),
        ("floor_divide.default", {"self": floats(0.3), "other": floats(-0.05)}, "whole only"),
        (
            "embedding_renorm.default",
            {
                "self": new_operand(2, 2),
                "indices": fixed_operand([0]),
                "max_norm": -1.5,
                "norm_type": 2,
            },
            "negative",
        ),
        ("hardtanh.default", {"self": floats(1), "min_val": 2}, "crossed"),
        (
            "affine_grid_generator.default",
            {
                "theta": new_operand(1, 2, 3, dtype="int64"),
                "size": (1, 1, 4, 5),
                "align_corners": True,
            },
            "integers",
        ),
        (
            "mul.Tensor",
            {"self": integers(100, dtype="int8"), "other": 3},
            "overflow",
        ),
        ("mul.Tensor", {"self": integers(2**53 + 1, 3), "other": 2**32 + 1}, "overflow"),
        ("sin.default", {"self": integers(2**32 + 1)._replace(magnitude=32)}, "rounding"),
        (
            "pad.default",
            {"self": integers(2**53 + 3), "pad": [1, 1], "mode": "constant", "value": 2**53 + 1},
            "rounding",
        ),
        ("exp.default", {"self": floats(-80.3)._replace(magnitude="huge")}, "near zero"),
        ("cos.default", {"self": floats(2.0**70)._replace(magnitude="vast")}, "rounding"),
        (
            "scatter.src",
            {"self": floats(1, 2), "dim": 0, "index": fixed_operand([0, 0]), "src": floats(3, 4)},
            "twice",
        ),
    ],
)
def test_an_unspecified_result_is_not_trusted(overload, arguments, reason):
    with pytest.raises(NoOracle, match=reason):
        oracle.examples(Recipe("torch", overload, overload_call(overload).passing(arguments)))


def test_a_result_that_is_a_python_number_is_optional(index):
    counts = [each for each in cases(index, "fx", "numel", 20) if ".numel()" in each.summary]
    plain = [each for each in counts if re.fullmatch(r"\([^()]*\)\.numel\(\)", each.summary)]
    assert plain and all(each.is_optional for each in plain)
    assert not all(each.is_optional for each in counts)
    among_others = [e for e in counts if e.summary.endswith(".numel(), the operands returned too")]
    assert among_others and all(each.is_optional for each in among_others)


def test_the_digits_of_a_tiny_result_are_optional(index):
    found = cases(index, "torch", "tanh.default", 66)
    tiny = [e for e in found if 0 < np.abs(e.examples[0].expected[0]).max(initial=0) < 1e-5]
    assert tiny and all(each.is_optional for each in tiny)


@pytest.mark.parametrize("operator", ["lt.Scalar", "ge.Scalar", "eq.Scalar"])
def test_a_large_number_has_neighbours_that_a_float_cannot_tell_from_it(index, operator):
    def has_neighbours(case):
        number, values = case.recipe.call.arguments["other"], case.recipe.operands[0].values
        return type(number) is int and abs(number) > 2**53 and number - 2 in values.ravel().tolist()

    assert any(map(has_neighbours, cases(index, "torch", operator, 66)))


def required(index, operator, *features, route="torch", count=20):
    """Of those that an audit runs, unless `count` says otherwise."""
    found = cases(index, route, operator, count)
    found = [each for each in found if not each.is_optional and each.features >= set(features)]
    assert found
    return found


def shrunk(source, case, still_fails):
    while smaller := next(filter(still_fails, source.simpler(case)), None):
        case = smaller
    return case


def is_past(array, bits):
    return array.dtype.kind == "i" and bool((np.abs(array) > 2**bits).any())


@pytest.mark.parametrize("operator", ["cumsum.default", "add.Tensor", "sort.default"])
def test_integers_go_past_what_a_float_holds(index, operator):
    found = required(index, operator, "large values", "integers")
    assert any(is_past(each.examples[0].inputs[0], 53) for each in found)


def test_a_python_number_goes_past_32_bits(index):
    found = required(index, "full.default", "large values")
    assert any(is_past(each.examples[0].expected[0], 32) for each in found)


def test_bools_are_required(index):
    found = required(index, "cumsum.default", "bools")
    assert any("dtype" not in each.features for each in found)


def test_a_softmax_without_its_guard_overflows(index):
    found = required(index, "softmax.int", "large values")
    assert any(np.isinf(np.exp(each.examples[0].inputs[0])).any() for each in found)


@pytest.mark.parametrize(
    "operator", ["embedding.default", "index_select.default", "gather.default"]
)
def test_indices_reach_the_far_end_and_shrink_with_it(index, operator):
    def is_reached(case, place=2**16):
        return any(
            e.dtype.kind == "i" and e.max(initial=0) >= place for e in case.examples[0].inputs
        )

    (case,) = filter(is_reached, required(index, operator, "long axis"))
    source = TorchSource("torch", index)
    for place, length in ((2**16, LENGTHS[1]), (2**8, LENGTHS[0])):
        smallest = shrunk(source, case, lambda each, place=place: is_reached(each, place))
        inputs = smallest.examples[0].inputs
        assert max(each.size for each in inputs) == length
        assert all(each.size <= MAX_LITERAL_ELEMENTS or formula_of(each) for each in inputs)
        assert smallest.features == {"long axis"}


@pytest.mark.parametrize("operator", ["argmax.default", "arange.default"])
def test_a_result_names_the_far_end(index, operator):
    found = required(index, operator, "long axis")
    assert any(each.examples[0].expected[0].max() >= 2**16 for each in found)


def test_a_quadratic_operator_gets_only_the_shorter_length(index):
    (case,) = required(index, "eye.default", "long axis")
    assert case.examples[0].expected[0].shape == (LENGTHS[0],) * 2


def test_an_argument_is_given_before_and_after_its_default(index):
    found = required(index, "leaky_relu.default", "twice", count=40)
    given = set()
    for case in found:
        nodes = [each for each in capture(case).graph.nodes if "leaky_relu" in str(each.target)]
        given.add(tuple(len(each.args) > 1 for each in nodes))
    assert given >= {(True, False), (False, True)}


@pytest.mark.parametrize(("route", "operator"), [("torch", "add_.Tensor"), ("fx", "nn.Linear")])
def test_cases_of_several_nodes_give_what_is_expected(index, route, operator):
    several = {"twice", "operand read again", "consumed"}
    found = [e for e in cases(index, route, operator, 32) if e.is_planned and e.features & several]
    assert frozenset().union(*(each.features for each in found)) >= several
    for case in found:
        assert_gives_expected(capture(case), case)


def test_each_size_is_computed_in_turn(index):
    found = required(index, "narrow", "computed size", route="fx", count=66)
    turns = {
        (name, "symbolic" in case.features)
        for case in found
        for name, value in case.recipe.call.arguments.items()
        if isinstance(value, Text)
    }
    assert turns == {(name, each) for name in ("start", "length") for each in (False, True)}


@pytest.mark.parametrize("context", ["symbolic", "constant", "decomposed", "empty"])
def test_each_value_meets_each_context(index, context):
    def met(operator, name):
        found = [each for each in cases(index, "torch", operator, 80) if each.is_planned]
        return {e.recipe.call.arguments.get(name) for e in found if context in e.features}

    assert met("div.Tensor_mode", "rounding_mode") == {None, "floor", "trunc"}
    assert any(re.search(r"(\w)\w*\1", each) for each in met("einsum.default", "equation"))


@pytest.mark.parametrize(("route", "operator"), [("torch", "add.Tensor"), ("fx", "softplus")])
def test_an_early_step_removes_each_feature_and_keeps_the_case_required(index, route, operator):
    source = TorchSource(route, index)
    found = required(index, operator, route=route, count=30)
    assert len(set().union(*(each.features for each in found))) >= 5
    for case in found:
        early = list(islice(source.simpler(case), 12))
        assert not any(each.is_optional for each in early)
        # Floats would round a large number, so its integers stay until it has gone.
        for feature in case.features - ({"integers"} if "large values" in case.features else set()):
            assert any(feature not in each.features for each in early), (feature, case.summary)


def test_a_traced_case_builds_its_long_input_from_a_formula(index):
    source = TracedSource("torchscript", index)
    found = [source.case("aten::index_select", (), number) for number in range(20)]
    assert any("long axis" in each.features for each in found)
    for case in found:
        assert len(case.code) < 5000 and not case.features & {"symbolic", "computed size"}
        names = {}
        exec(case.code, names)
        assert_gives_expected(names["script_module"], case)
