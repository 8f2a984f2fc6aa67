import ast
from collections.abc import Iterator

from reviewer.analysis.classes import Class, lineage, member
from reviewer.analysis.references import importers_beside, outside_references
from reviewer.api import Example, Finding, Function, Module, always_raises, rule
from reviewer.converters.opsets import dispatch

from ._converters import files_with_onnx_map


@rule(
    "onnx-unregistered-converter",
    on=files_with_onnx_map,
    bad=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Relu(OnnxOpConverter):
                @classmethod
                def _impl_v6(cls, bb, inputs, attr, params):
                    return relax.op.nn.relu(inputs[0])

            class HardSwish(OnnxOpConverter):
                @classmethod
                def _impl_v14(cls, bb, inputs, attr, params):
                    return relax.op.multiply(inputs[0], hard_sigmoid(inputs[0]))

            CONVERT_MAP = {"Relu": Relu}
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Relu(OnnxOpConverter):
                @classmethod
                def _impl_v6(cls, bb, inputs, attr, params):
                    return relax.op.nn.relu(inputs[0])

            class HardSwish(OnnxOpConverter):
                @classmethod
                def _impl_v14(cls, bb, inputs, attr, params):
                    return relax.op.multiply(inputs[0], hard_sigmoid(inputs[0]))

            CONVERT_MAP = {"Relu": Relu, "HardSwish": HardSwish}
            """
        ),
    ],
)
def onnx_unregistered_converter(tree: ast.Module, module: Module) -> Iterator[Finding]:
    """An ONNX converter is in no convert map, so it never runs.

    ## Why it matters

    The importer finds a converter only through the map. Without an entry it still says that the
    operator is not supported, or runs the other class that the entry names by mistake.

    The rule looks at a file that has a convert map, and reports a class with an `_impl_vN` that
    neither this file nor one beside it refers to. It does not report a class whose versions only
    raise, one with a decorator, or any in a file that finds its classes by reflection.
    """
    if module.names.calls("globals", "getmembers", "__subclasses__"):
        return
    for node in (each for each in tree.body if isinstance(each, ast.ClassDef)):
        if node.decorator_list or module.names.reads(node.name):
            continue
        owner = Class(module, node)
        if _converts(owner) and not _registers_itself(owner) and not _is_used_elsewhere(owner):
            yield Finding(
                node,
                f"`{node.name}` is in no convert map, so no model ever reaches it. Add it to the "
                "map, or delete it.",
            )


def _converts(owner: Class) -> bool:
    found = dispatch(owner)
    versions = (member(owner, name) for name in found.versions.values()) if found else ()
    functions = (each.node for each in versions if each)
    return any(isinstance(each, Function) and not always_raises(each.body) for each in functions)


def _registers_itself(owner: Class) -> bool:
    has_metaclass = any(each.node.keywords for each in lineage(owner) if isinstance(each, Class))
    return has_metaclass or member(owner, "__init_subclass__") is not None


def _is_used_elsewhere(owner: Class) -> bool:
    module, name = owner.module, owner.node.name
    return any(any(outside_references(each, name)) for each in importers_beside(module, name))
