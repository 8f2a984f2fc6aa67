"""ONNX cases: the standard's own node tests, varied along what each operator's schema allows."""

from .serialized import SerializedOnnxSource
from .source import OnnxSource

__all__ = ["OnnxSource", "SerializedOnnxSource"]
