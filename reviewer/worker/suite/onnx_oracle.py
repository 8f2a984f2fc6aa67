"""The right results of a test's ONNX model, which may be less than valid."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

import onnx

from ..cases.case import NoOracle
from ..cases.models import onnx_file
from ..cases.models.evidence import ModelFile
from ..cases.onnx.oracle import REFERENCE_RIGHT_FROM
from ..cases.onnx.runtimes import agree, run_reference
from .saved import Call

# `make_model` writes the newest IR version and opset, which ONNX Runtime may not read yet.
_NEWEST_IR_VERSION = 10
COMMON_OPSET = 21
# The reference loops in Python.
_MAX_ELEMENTS_FOR_REFERENCE = 5000


def read(file: Path, call: Call) -> ModelFile:
    model = _as_imported(onnx.load(str(file)), call.options)
    names = {each.op_type for each in model.graph.node}
    runnable = file.with_name("runnable.onnx")
    onnx.save(model, str(runnable))
    opened = onnx_file.read(runnable)
    opset = max((each.version for each in model.opset_import if not each.domain), default=0)
    has_reference = all(opset >= REFERENCE_RIGHT_FROM.get(each, 0) for each in names)
    confirmed: list[list[Any]] = []

    def evaluate(inputs: list[Any]) -> list[Any]:
        outputs = opened.evaluate(inputs)
        is_small = sum(each.size for each in (*inputs, *outputs)) < _MAX_ELEMENTS_FOR_REFERENCE
        if has_reference and is_small and not any(agree(inputs, each) for each in confirmed):
            second = outputs
            with suppress(NoOracle):
                second = run_reference(model, {e.name: x for e, x in zip(opened.declared, inputs)})
            if not agree(outputs, second):
                raise NoOracle("the oracles disagree")
            # So that nudged copies of these inputs skip the slow reference.
            confirmed.append(inputs)
        return outputs

    return opened._replace(evaluate=evaluate, code=opened.code.replace(runnable.name, file.name))


def _as_imported(model: Any, options: dict[str, Any]) -> Any:
    """The importer's options override what the model says."""
    model.ir_version = min(model.ir_version, _NEWEST_IR_VERSION)
    for each in model.opset_import:
        if each.domain in ("", "ai.onnx"):
            each.domain, each.version = "", options.get("opset") or _runnable_opset(model, each)
    for value in model.graph.input:
        sizes = options.get("shape_dict", {}).get(value.name)
        if sizes is not None:
            kind = value.type.tensor_type.elem_type
            value.CopyFrom(onnx.helper.make_tensor_value_info(value.name, kind, sizes))
    return model


def _runnable_opset(model: Any, stated: Any) -> int:
    """The stated opset, lowered towards `COMMON_OPSET` as far as no operator's version changes."""
    known = (e.op_type for e in model.graph.node if not e.domain and onnx.defs.has(e.op_type))
    needed = (onnx.defs.get_schema(each, stated.version).since_version for each in known)
    return int(min(stated.version, max([COMMON_OPSET, *needed])))
