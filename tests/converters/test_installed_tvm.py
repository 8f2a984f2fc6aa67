"""The importers that are found in TVM's source, against the convert maps that it builds."""

import importlib
from pathlib import Path

import pytest

from reviewer.converters.importers import OPSETS
from reviewer.trees import DiskTree
from reviewer.validation.change.frontends import FrontendPackage
from reviewer.validation.change.versions import Version


@pytest.fixture(scope="module")
def found():
    folder = Path(pytest.importorskip("tvm.relax.frontend").__file__).parent
    package = FrontendPackage.read(folder, DiskTree(), "try_infer_value")
    return Version(package).importers


@pytest.fixture(scope="module")
def onnx_map():
    pytest.importorskip("onnx")
    return pytest.importorskip("tvm.relax.frontend.onnx.onnx_frontend")._get_convert_map()


def test_onnx_operators(found, onnx_map):
    assert found["onnx"].operators == {*onnx_map, "If"}


def test_each_opset_reaches_the_method_that_tvm_picks(found, onnx_map):
    for operator, converter in onnx_map.items():
        groups = list(found["onnx"].code(operator))
        assert sorted(opset for opsets, _ in groups for opset in opsets) == list(OPSETS)
        for opsets, pieces in groups:
            [picked] = {converter.get_converter(each).__name__ for each in opsets}
            assert picked in {getattr(each.node, "name", None) for each in pieces}, operator


@pytest.mark.parametrize(
    ("route", "file", "name"),
    [
        ("torch", "exported_program_translator", "ExportedProgramImporter"),
        ("fx", "fx_translator", "TorchFXImporter"),
    ],
)
def test_torch_operators(found, route, file, name):
    pytest.importorskip("torch")
    importer = getattr(importlib.import_module(f"tvm.relax.frontend.torch.{file}"), name)()
    keys = {key if isinstance(key, str) else f"nn.{key.__name__}" for key in importer.convert_map}
    assert found[route].operators == keys
