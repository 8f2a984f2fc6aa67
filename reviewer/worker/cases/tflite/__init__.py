"""TFLite models, drawn from each operator's specification and run by LiteRT's reference kernels."""

from .source import TfliteSource

__all__ = ["TfliteSource"]
