"""Rules that compare ONNX converters with the specification of their operators."""
