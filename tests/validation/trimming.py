"""Cuts TVM's largest importers down to the converters that the tests use.

A small run spends most of its time on parsing and compiling two versions of an importer.
"""

import ast
import re
from collections import defaultdict

# Generated cases also need the operators that they put around the one under test.
ONNX_OPERATORS = """
    Abs Add ArgMin Atan Cast Concat Constant ConstantOfShape Conv Cos Cosh CumSum Div Elu Erf Exp
    Expand Flatten Floor Gather Identity LeakyRelu MatMul Mul Neg Optional OptionalGetElement PRelu
    Relu Reshape SequenceAt SequenceConstruct SequenceLength Shape Sigmoid Sign Sin Sinh Size Slice
    Softplus Softsign Sqrt Squeeze Sub Tan Tanh Transpose Trilu Unsqueeze
    """
TFLITE_OPERATORS = """
    ABS ADD AVERAGE_POOL_2D CAST CONCATENATION DEQUANTIZE LOGISTIC MUL NEG PACK QUANTIZE RESHAPE
    RFFT2D SHAPE STRIDED_SLICE SUB TANH ZEROS_LIKE
    """


def trim(frontend):
    _trim(frontend / "onnx/onnx_frontend.py", ONNX_OPERATORS.split())
    _trim(frontend / "tflite/tflite_frontend.py", TFLITE_OPERATORS.split())


def _trim(file, operators):
    text = file.read_text(encoding="utf-8")
    module = ast.parse(text)
    dropped = set()
    tables = (each for each in ast.walk(module) if isinstance(each, ast.Dict))
    convert_map = max(tables, key=lambda each: len(each.keys))
    for key, value in zip(convert_map.keys, convert_map.values, strict=True):
        if key.value not in operators:
            dropped.update(range(key.lineno, value.end_lineno + 1))
    _drop_unused_definitions(module, dropped)
    lines = enumerate(text.splitlines(keepends=True), 1)
    file.write_text("".join(line for n, line in lines if n not in dropped), encoding="utf-8")


def _drop_unused_definitions(module, dropped):
    mentions = defaultdict(set)
    for node in ast.walk(module):
        if isinstance(node, ast.Name | ast.Attribute):
            mentions[node.id if isinstance(node, ast.Name) else node.attr].add(node.lineno)
    methods = (
        each
        for owner in module.body
        if isinstance(owner, ast.ClassDef)
        for each in owner.body
        if isinstance(each, ast.FunctionDef) and re.match("_?convert_", each.name)
    )
    # An entry point, such as `from_onnx`, is used only by other files.
    definitions = [
        each
        for each in (*module.body, *methods)
        if isinstance(each, ast.ClassDef | ast.FunctionDef) and not each.name.startswith("from_")
    ]
    while unused := [e for e in definitions if mentions[e.name] - dropped <= {*_lines(e)}]:
        for each in unused:
            definitions.remove(each)
            dropped.update(_lines(each))


def _lines(definition):
    first = min(each.lineno for each in (definition, *definition.decorator_list))
    return range(first, definition.end_lineno + 1)
