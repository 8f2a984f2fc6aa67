"""Which code converts a model into TVM's IR, from what framework, and with which operators."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from reviewer.analysis import vocabulary
from reviewer.analysis.module import Module, per_module
from reviewer.analysis.names import join_dotted
from reviewer.analysis.syntax import Definition, Function, last_name


class IR(Enum):
    RELAY = "relay"
    RELAX = "relax"


class Framework(Enum):
    """Where models come from. The value is the name to use in a message."""

    CAFFE = "Caffe"
    COREML = "Core ML"
    DARKNET = "Darknet"
    KERAS = "Keras"
    MXNET = "MXNet"
    ONEFLOW = "OneFlow"
    ONNX = "ONNX"
    PADDLE = "PaddlePaddle"
    PYTORCH = "PyTorch"
    STABLEHLO = "StableHLO"
    TENSORFLOW = "TensorFlow"
    TFLITE = "TFLite"


class Frontend(NamedTuple):
    """What a file of converters reads and builds. A set is empty when the file does not show it."""

    frameworks: frozenset[Framework]
    irs: frozenset[IR]


class Operator(NamedTuple):
    """`name` is the same however it was imported: "take", "nn.dense", "qnn.quantize", "const"."""

    ir: IR
    name: str


_FRAMEWORK_WORDS = {each.name.lower(): each for each in Framework} | {
    "aten": Framework.PYTORCH,
    "caffe2": Framework.CAFFE,
    "coremltools": Framework.COREML,
    "jaxlib": Framework.STABLEHLO,
    "paddlepaddle": Framework.PADDLE,
    "torch": Framework.PYTORCH,
    "torchscript": Framework.PYTORCH,
}
_NAMESPACES = frozenset({"image", "nn", "qnn", "random", "vision"})
_RELAY_TOOLS = frozenset({"bind", "build", "build_config", "create_executor", "optimize", "var"})
_FRONTEND_TOOLS = frozenset({"AttrCvt", "ExprTable", "get_relay_op", "new_var", "try_infer_value"})

ONNX_VERSION = re.compile(r"_impl_v\d+")
_CONVERTER_NAME = re.compile(r"_?convert_\w+|\w+_converter")
_CONVERTER_CLASS = re.compile(r"\w*(Converter|Frontend|Importer|Translator)")
_RUNS_TVM = re.compile(
    r"tvm\.(.+\.)?(build|compile|create_executor|VirtualMachine|frontend\.(.+\.)?from_\w+)"
)


@per_module
def frontend(module: Module) -> Frontend | None:
    """What the file converts, or None if it is not converter code.

    Converter code builds TVM operators out of another framework's graph. Tests, passes, models
    written in TVM and scripts that merely call a frontend are not.
    """
    settings = module.project.settings
    if settings.matches(settings.not_converters, module.path):
        return None
    irs = _imported_irs(module)
    if settings.matches(settings.converters, module.path) or (irs and _converts(module)):
        return Frontend(_frameworks(module), irs)
    return None


def operator(module: Module, call: ast.Call) -> Operator | None:
    """The Relay or Relax operator that `call` builds. `const` counts as one."""
    match call.func:
        case ast.Call(lookup, [ast.Constant(str(name))]):
            found_by = module.names.qualified(lookup) or ""
            return Operator(IR.RELAY, name) if found_by.endswith(".get_relay_op") else None
    ir, path = _within_ir(module, module.names.qualified(call.func) or "")
    if ir is None or not path or not path[-1][0].islower():
        return None
    *packages, name = path
    if name == "const" and packages in ([], ["expr"], ["op"]):
        return Operator(ir, name)
    if packages[:1] == ["op"] or (ir is IR.RELAY and _NAMESPACES.intersection(packages[:1])):
        namespace = [each for each in packages if each in _NAMESPACES][:1]
        return Operator(ir, ".".join([*namespace, name]))
    is_exported = ir is IR.RELAY and not packages and name not in _RELAY_TOOLS
    return Operator(ir, name) if is_exported else None


def is_converter(function: Function) -> bool:
    """Whether a function in a frontend has the name or parameters of one operator's converter."""
    first = next(iter(converter_parameters(function)), None)
    if first is None or first.arg in vocabulary.COMPILER_SUBJECT:
        return False
    is_named_so = _CONVERTER_NAME.fullmatch(function.name) is not None
    return is_named_so or first.arg in vocabulary.OPERANDS or _has_converter_signature(function)


def converter_parameters(function: Function) -> list[ast.arg]:
    """A converter's or hook's positional parameters, less `self`, the builder and the like."""
    return [each for each in function.args.args if each.arg not in vocabulary.CONTEXT]


def _has_converter_signature(function: Function) -> bool:
    match converter_parameters(function):
        case [first, *_] if first.annotation and "fx.Node" in ast.unparse(first.annotation):
            return True
        case [first, second, *_] if (
            first.arg in vocabulary.OPERANDS and second.arg in vocabulary.AFTER_OPERANDS
        ):
            return True
        case [first, second, *_] if (
            first.arg in vocabulary.GRAPH_NODE and second.arg in vocabulary.OPERANDS
        ):
            return True
    return ONNX_VERSION.fullmatch(function.name) is not None


def _converts(module: Module) -> bool:
    if "pytest" in module.names.imports:
        return False
    functions = module.syntax.nodes(ast.FunctionDef)
    tests = sum(each.name.startswith("test_") for each in functions)
    if tests and tests > sum(map(is_converter, functions)):
        return False
    imported = {name.rpartition(".")[2] for name in module.names.imports}
    is_plain = _FRONTEND_TOOLS & imported or any(map(_has_converter_signature, functions))
    if not is_plain and not (_has_hints(module) and not _is_compiler_or_driver(module)):
        return False
    return any(operator(module, call) for call in module.syntax.nodes(ast.Call))


def _has_hints(module: Module) -> bool:
    """Signs that converters show, but that other code may show too."""
    resolver = module.project.settings.resolver
    return bool(
        _imported_frameworks(module)
        or _by_convention(module)
        or module.names.calls(resolver.infer, resolver.helper)
        or any(map(is_converter, module.syntax.nodes(ast.FunctionDef)))
        or any(_CONVERTER_CLASS.fullmatch(each.name) for each in module.syntax.nodes(ast.ClassDef))
    )


def _is_compiler_or_driver(module: Module) -> bool:
    """Whether the file is a part of TVM other than a frontend, or imports or compiles models."""
    packages = module.package.split(".")
    if packages[0] == "tvm" and "frontend" not in packages:
        return True
    callees = (module.names.qualified(each.func) or "" for each in module.syntax.nodes(ast.Call))
    return any(map(_RUNS_TVM.fullmatch, callees))


@per_module
def _frameworks(module: Module) -> frozenset[Framework]:
    """By the strongest evidence that the file has."""
    found = (
        _imported_frameworks(module)
        or _by_convention(module)
        or _named(re.findall(r"[a-z0-9]+", _self_description(module)))
    )
    # These two are read with TensorFlow's help.
    if found & {Framework.KERAS, Framework.TFLITE}:
        found -= {Framework.TENSORFLOW}
    return found


def _imported_frameworks(module: Module) -> frozenset[Framework]:
    """By the top package, or by the frontend that is imported from: `tvm.relay.frontend.onnx`."""
    names = module.names.imports
    packages = [name.lstrip(".").partition(".")[0] for name in names]
    return _named([*packages, *re.findall(r"frontend\.([a-z0-9]+)", " ".join(names))])


def _by_convention(module: Module) -> frozenset[Framework]:
    found = set()
    for function in module.syntax.nodes(ast.FunctionDef):
        parameters = [each.arg for each in function.args.args]
        if ONNX_VERSION.fullmatch(function.name):
            found.add(Framework.ONNX)
        elif any(each in vocabulary.OPERAND_DTYPES for each in parameters):
            found.add(Framework.PYTORCH)
        elif parameters == ["inputs", "attr", "params", "mod"]:
            found.add(Framework.TENSORFLOW)
    if _has_torch_idioms(module):
        found.add(Framework.PYTORCH)
    return frozenset(found)


def _has_torch_idioms(module: Module) -> bool:
    if not any(each in module.source.text for each in ("aten::", "fx.Node", ".env[")):
        return False
    for node in module.syntax.nodes(ast.Constant, ast.Attribute, ast.Subscript):
        match node:
            case ast.Constant(str(text)) if text.startswith("aten::") or text.endswith("fx.Node"):
                return True
            case ast.Attribute(owner, "Node") if last_name(owner) == "fx":
                return True
            case ast.Subscript(ast.Attribute(_, "env"), ast.Subscript(ast.Attribute(_, "args"))):
                return True
    return False


def _self_description(module: Module) -> str:
    """The docstring's first line, and the names of entry points such as `from_darknet`."""
    summary = (ast.get_docstring(module.tree) or "").partition("\n")[0]
    names = (each.name for each in module.tree.body if isinstance(each, Definition))
    return " ".join([summary, *(name for name in names if name.startswith("from_"))]).lower()


def _named(words: Iterable[str]) -> frozenset[Framework]:
    return frozenset(_FRAMEWORK_WORDS[word] for word in words if word in _FRAMEWORK_WORDS)


def _imported_irs(module: Module) -> frozenset[IR]:
    names = set(module.names.imports)
    if "tvm" in names:
        names.update(name for ir in IR if (name := f"tvm.{ir.value}") in module.source.text)
    return frozenset(ir for name in names if (ir := _within_ir(module, name)[0]))


def _within_ir(module: Module, dotted: str) -> tuple[IR | None, list[str]]:
    """The IR whose package holds `dotted`, and the rest of the name."""
    for prefix, ir in _ir_packages(module).items():
        if f"{dotted}.".startswith(prefix):
            return ir, [part for part in dotted[len(prefix) :].split(".") if part]
    return None, []


@per_module
def _ir_packages(module: Module) -> dict[str, IR]:
    """What the IRs' packages are called in this file, each with a final dot."""
    packages = {f"tvm.{ir.value}.": ir for ir in IR}
    for statement in module.syntax.nodes(ast.ImportFrom):
        if statement.level < 2 or statement.module:
            continue
        # A frontend that was copied out of TVM still reaches for its old parents.
        parent = module.names.import_source(statement)
        if parent.partition(".")[0] == "tvm":
            continue
        for alias in statement.names:
            if alias.name in ("op", "expr"):
                is_relax = parent.rpartition(".")[2] == "relax"
                packages[join_dotted(parent, "")] = IR.RELAX if is_relax else IR.RELAY
            elif alias.name in ("relay", "relax"):
                packages[join_dotted(parent, f"{alias.name}.")] = IR(alias.name)
    return packages
