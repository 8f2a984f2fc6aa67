"""Which operators the words on `probe`'s command line name."""

import pytest

from reviewer.errors import ReviewerError
from reviewer.validation.naming import choose_operators, full_name

RELAX = {
    "onnx": {"Resize", "Div"},
    "torch": {"div.Tensor", "div.Scalar", "div_.Tensor", "roi_align.default", "getitem"},
    "fx": {"div", "nn.Conv2d"},
    "tflite": {"DIV", "STRIDED_SLICE"},
}
RELAY = {"onnx": {"Div"}, "torch": {"aten::div", "aten::div_", "torchvision::nms"}}
DEFINED = {"onnx": ["Celu"], "torch": ["svd.default", "div.out"], "fx": [], "tflite": ["COS"]}


def chosen(words, converted=RELAX):
    found = choose_operators(words.split(), converted, DEFINED.get)
    return " ".join(f"{each.route}:{full_name(each.route, each.name)}" for each in found)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Div DIV Div", "onnx:Div tflite:DIV"),
        ("aten.div", "torch:aten.div.Scalar torch:aten.div.Tensor"),
        ("aten::div.Tensor torch.ops.aten.div.Tensor div.Tensor", "torch:aten.div.Tensor"),
        ("div", "fx:div torch:aten.div.Scalar torch:aten.div.Tensor"),
        ("torchvision.roi_align", "torch:torchvision.roi_align.default"),
        ("nn.Conv2d getitem", "fx:nn.Conv2d torch:getitem"),
    ],
)
def test_spellings(words, expected):
    assert chosen(words) == expected


@pytest.mark.parametrize("word", ["aten.div", "aten.div.Tensor", "aten::div"])
def test_maps_without_overloads(word):
    assert chosen(word, RELAY) == "torch:aten.div"
    assert chosen(word, {"fx": RELAX["fx"]}) == "fx:div"


@pytest.mark.parametrize("converted", [RELAX, RELAY])
def test_every_name_in_a_report_can_be_given_back(converted):
    everything = chosen("", converted).split()
    assert len(everything) == sum(map(len, converted.values()))
    for each in everything:
        assert each in chosen(each.partition(":")[2], converted).split()


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("Reszie", "there is no operator `Reszie`; did you mean `Resize`?"),
        ("strided_slice", "there is no operator `strided_slice`; did you mean `STRIDED_SLICE`?"),
        ("aten.dvi", "there is no operator `aten.dvi`; did you mean `aten.div`?"),
        ("Cellu", "there is no operator `Cellu`; did you mean `Celu`?"),
        ("", "there is no operator `` by onnx, torch, fx, tflite"),
        ("Celu", "this frontend does not convert `Celu` by onnx"),
        ("COS", "this frontend does not convert `COS` by tflite"),
        ("aten.svd", "this frontend does not convert `aten.svd` by torch"),
        ("aten.div.out", "this frontend does not convert `aten.div.out` by torch"),
    ],
)
def test_what_is_not_converted(word, message):
    with pytest.raises(ReviewerError) as raised:
        choose_operators([word], RELAX, DEFINED.get)
    assert str(raised.value) == message
