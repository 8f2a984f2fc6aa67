"""The route that takes a TFLite model."""

from __future__ import annotations

from typing import Iterable

from .route import Route


class RelaxTflite(Route):
    package = "tvm.relax.frontend.tflite"
    function = "from_tflite"
    parameters = ("model",)
    preload = ("tflite", "tflite.Model", "ai_edge_litert.schema_py_generated")
    source = "tflite.TfliteSource"
    distributions = ("tflite", "ai_edge_litert", "flatbuffers", "numpy")
    imports_per_run = 6
    cases_when_named = 100
    graph_format = "tflite_format.TfliteFormat"

    def framework_operators(self) -> Iterable[str]:
        from ai_edge_litert.schema_py_generated import BuiltinOperator

        return filter(str.isupper, vars(BuiltinOperator))
