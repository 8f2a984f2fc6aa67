"""Errors that come of another TVM, told from the frontend's own."""

import pytest

from reviewer.validation.change.frontends import FrontendPackage
from reviewer.validation.change.version_skew import VersionSkew
from reviewer.worker.protocol import Failure

INSTALLED = """
    class Var:
        struct_info = None
        def __init__(self, label=None): ...
    class DataflowVar(Var): ...
    class GlobalVar:
        label: str
    def total(x, axis=None): ...
    def running_total(x, dtype=None): ...
    def mean(x, axis=None): ...
    """
IN_THE_TREE = """
    class Var:
        ty = None
        label: str
        def __init__(self, label=None): ...
    class DataflowVar(Var): ...
    class GlobalVar:
        label: str
    def total(x, axis=None, dtype=None): ...
    def running_total(x, dtype=None): ...
    def mean(x: Var, axis=0): ...
    def median(x): ...
    """


@pytest.mark.parametrize(
    ("message", "is_of_another_tvm"),
    [
        ("AttributeError: module 'tvm.relax.op' has no attribute 'median'", True),
        ("AttributeError: module 'tvm.relax.op' has no attribute 'medain'", False),
        ("AttributeError: module 'tvm.tirx' has no attribute 'median'", False),
        ("ImportError: cannot import name 'median' from 'tvm.relax.op' (op.py)", True),
        ("ModuleNotFoundError: No module named 'tvm.relax.new'", True),
        ("ModuleNotFoundError: No module named 'tvm.relax.nwe'", False),
        ("ModuleNotFoundError: No module named 'tvm.relax.frontend.own'", False),
        ("AttributeError: 'Var' object has no attribute 'ty'", True),
        ("AttributeError: 'Var' object has no attribute 'label'", True),
        ("AttributeError: 'DataflowVar' object has no attribute 'label'", True),
        ("AttributeError: 'GlobalVar' object has no attribute 'label'", False),
        ("AttributeError: 'Var' object has no attribute 'lable'", False),
        ("AttributeError: 'NoneType' object has no attribute 'ty'", False),
        ("TypeError: total() got an unexpected keyword argument 'dtype'", True),
        ("TypeError: total() takes from 1 to 2 positional arguments but 3 were given", True),
        ("TypeError: mean() missing 1 required positional argument: 'x'", False),
        ("TypeError: Importer.total() missing 1 required positional argument: 'x'", False),
    ],
)
def test_an_error(workspace, message, is_of_another_tvm):
    workspace.write(
        {
            "installed/relax/op.py": INSTALLED,
            "tvm/__init__.py": "",
            "tvm/relax/op.py": IN_THE_TREE,
            "tvm/relax/new.py": "NEW = 1",
            "tvm/relax/frontend/own.py": "OWN = 1",
        }
    )
    frontend = FrontendPackage("relax", workspace.root / "tvm/relax/frontend", {}, "")
    failure = Failure("import", message)
    assert (
        VersionSkew(frontend, workspace.root / "installed").explains(failure) == is_of_another_tvm
    )
