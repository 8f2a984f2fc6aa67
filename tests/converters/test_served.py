import ast

import pytest

from reviewer.analysis.module import Project
from reviewer.api import served_operators
from reviewer.settings import Settings
from reviewer.trees import DiskTree

TARGET = "def target(call): ...\n"
CALLER = TARGET + "@register_hook('a')\ndef hook(call):\n    "
METHOD = "class Pad:\n    def target(self, node): ...\n"


def served(workspace, files, path="code.py"):
    workspace.write(files)
    module = Project(Settings(root=workspace.root), DiskTree()).module(workspace.root / path)
    [target] = [each for each in module.syntax.nodes(ast.FunctionDef) if each.name == "target"]
    return " ".join(sorted(served_operators(module, target)))


@pytest.mark.parametrize(
    ("code", "operators"),
    [
        ("@reg.register_compute('a')\n@_register_check('b')\n" + TARGET, "a b"),
        ("@register_func('a')\n@register_topi_compute('b')\n@mark('c')\n" + TARGET, ""),
        ("@generic.register('cpu')\n" + TARGET, ""),
        (TARGET + "register_shape_func('a', False, target)\nregister_x('b')(target)", "a b"),
        (TARGET + "CONVERT_MAP = {'a': target, 'b': partial(target, 1), 'c': other}", "a b"),
        (TARGET + "convert_map['a'] = target\nconvert_map.update({'b': target})", "a b"),
        (TARGET + "options = {'callback': target}", ""),
        (TARGET + "x = ('npu.nn.pad', is_op('nn.pad')(x), wrap(target))", "nn.pad"),
        (TARGET + "x = ('npu.pad_relu', is_op('nn.relu')(x), target)", ""),
        (CALLER + "target(call)", "a"),
        (CALLER + "target(call.attrs)", "a"),
        (CALLER + "target(call.args[0])", ""),
        (CALLER + "call = call.args[0]\n    target(call)", ""),
        (CALLER + "target(call)\ndef other(call):\n    target(call)", ""),
        ("def target(call):\n    target(call)", ""),
        ("def make():\n    def target(c): ...\n    return target\nregister_x('a', make())", "a"),
        (METHOD + "def convert_map():\n    return {'a': Pad.get_converter(1)}", "a"),
        (METHOD + "class Pad2(Pad): ...\nOPS = {'a': Pad, 'b': Pad2}", "a b"),
        (METHOD + "    def _impl_v1(cls, inputs): ...", "Pad"),
        (METHOD + "    def __init__(self):\n        self.convert_map = {'a': self.target}", "a"),
    ],
)
def test_within_a_file(workspace, code, operators):
    assert served(workspace, {"code.py": code}) == operators


def test_method_that_a_subclass_lists(workspace):
    subclass = """
        from code import Pad

        class Importer(Pad):
            def convert_map(self):
                return {"a": self.target}
        """
    assert served(workspace, {"code.py": METHOD, "importer.py": subclass}) == "a"


def test_method_that_a_subclass_overrides(workspace):
    subclass = """
        from code import Pad

        class Importer(Pad):
            def target(self, node): ...
            def convert_map(self):
                return {"a": self.target}
        """
    assert served(workspace, {"code.py": METHOD, "importer.py": subclass}) == ""


def test_method_that_is_also_listed_under_a_module_class(workspace):
    subclass = """
        from torch import nn
        from code import Pad

        class Importer(Pad):
            def convert_map(self):
                return {nn.ZeroPad2d: self.target, "pad": self.target}
        """
    assert served(workspace, {"code.py": METHOD, "importer.py": subclass}) == "nn.ZeroPad2d pad"


def test_strategies_in_other_files(workspace):
    packages = ("tvm", "tvm/relay", "tvm/relay/op", "tvm/relay/op/plans")
    files = {f"{each}/__init__.py": "" for each in packages} | {
        "tvm/relay/op/_hooks.py": """
            register_strategy("blur", plans.blur_plan)

            @register_legalize("haze")
            def legalize(attrs, inputs):
                note(attrs)

                return plans.haze_plan(attrs, inputs)
            """,
        "tvm/relay/op/plans/base.py": """
            def wrap(compute):
                def target(attrs): ...
                return target

            @override_native_generic_func("blur")
            def blur_plan(attrs):
                use(wrap(slow))

            @generic_func
            def haze_plan(attrs): ...
            """,
        "tvm/relay/op/plans/npu.py": """
            from .base import *

            @haze_plan.register("npu")
            def haze_on_npu(attrs):
                use(wrap(fast))
            """,
    }
    assert served(workspace, files, "tvm/relay/op/plans/base.py") == "blur haze"
