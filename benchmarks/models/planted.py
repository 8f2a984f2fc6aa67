"""Plants faults in converters that real models use, and sees which operators are blamed."""

import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from benchmarks.probes.checkout import Checkout
from reviewer.validation.audit_report import Audit
from reviewer.validation.saved import audit_from_json

from . import zoo

_COUNT = 40
_KINDS = {
    "wrong values": ("scaled", "shifted", "clipped", "halved precision"),
    "crash": ("raises", "does not compile", "fails to run"),
    "lost shape": ("no shape", "new sizes"),
}
# These models work with TVM's own frontend, so blame for any unplanted operator is a mistake.
_OPERATORS = {
    "squeezenet1_1.onnx": "Conv Relu MaxPool Concat",
    "roberta.onnx": "MatMul Add Softmax LayerNormalization Transpose Reshape",
    "bert.pt2": "addmm.default gelu.default permute.default bmm.default embedding.default",
    "mobilenet_v3_small.onnx": "Conv HardSwish HardSigmoid Mul GlobalAveragePool Add",
    "vit.onnx": "Conv Concat MatMul Softmax LayerNormalization Transpose",
    "llama.pt2": "mm.default rsqrt.default mean.dim sigmoid.default cat.default neg.default",
    "resnet18.pt2": "convolution.default relu.default add.Tensor mean.dim",
    "convnext.onnx": "Conv Transpose LayerNormalization Mul Add",
}
_FILES = {".onnx": "onnx/onnx_frontend.py", ".pt2": "torch/exported_program_translator.py"}
_PLANTING = {
    ".onnx": "_plant_in_onnx(_get_convert_map()[{!r}], {!r})\n",
    ".pt2": "_plant_in_torch(ExportedProgramImporter, {!r}, {!r})\n",
}


def main(folder: Path, seed: int) -> None:
    """A fault that is missed does not count if the model works with it. Another is drawn."""
    zoo.exported(folder, list(_OPERATORS))
    draw, planted, found = random.Random(seed), Counter[str](), Counter[str]()
    faults, sound, harmless = _faults(draw), 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Checkout.of_installed_tvm(Path(scratch))
        for model, size in zip(cycle(_OPERATORS), cycle((3, 3, 2, 3, 1))):
            if not (left := _COUNT - planted.total()):
                break
            operators = draw.sample(_OPERATORS[model].split(), min(size, left))
            chosen = {each: next(faults) for each in operators}
            report = _probe(checkout, folder / model, chosen)
            blamed = {each.operator.removeprefix("aten.") for each in report.blockers}
            sound += len(blamed - chosen.keys())
            print(f"{model}: planted {chosen}, blamed {sorted(blamed)}", flush=True)
            for operator, fault in chosen.items():
                if operator not in blamed and _works(checkout, folder / model, {operator: fault}):
                    harmless += 1
                    continue
                kind = next(each for each in _KINDS if fault in _KINDS[each])
                planted[kind] += 1
                found[kind] += operator in blamed
    for kind, count in planted.items():
        print(f"{kind}: {found[kind]} of {count}")
    print(f"{found.total()} of {planted.total()} found; {sound} sound operators blamed")
    print(f"{harmless} more did no harm")


def _faults(draw: random.Random) -> Iterator[str]:
    """Draw faults so that every kind is equally frequent."""
    every = [fault for each in _KINDS.values() for fault in each]
    while True:
        yield from draw.sample(every, len(every))


def _works(checkout: Checkout, model: Path, faults: dict[str, str]) -> bool:
    """Whether the whole model agrees, without any difference being excused as rounding."""
    (result,) = _probe(checkout, model, faults).models
    return result.verdict == "works" and not result.detail


def _probe(checkout: Checkout, model: Path, faults: dict[str, str]) -> Audit:
    file = _FILES[model.suffix]
    helpers = Path(__file__).with_name("faults.py").read_text()
    calls = "".join(_PLANTING[model.suffix].format(*each) for each in faults.items())
    edited = (checkout.frontend / file).read_bytes() + f"\n{helpers}\n{calls}".encode()
    with checkout.with_file(file, edited):
        done = checkout.run("probe", str(model), "--output-format=json")
    return Audit.of(audit_from_json(done.stdout))
