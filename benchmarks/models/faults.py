"""Code that is added to a frontend, to spoil what some of its converters return."""

from typing import Any

from tvm import relax, tirx


def _spoiled(fault: str, builder: Any, result: Any) -> Any:
    """Spoil only float tensors, so that sizes and indices stay right."""
    if isinstance(result, relax.Tuple):
        return relax.Tuple([_spoiled(fault, builder, result[0]), *list(result)[1:]])
    x = builder.normalize(result)
    if not (isinstance(x.ty, relax.TensorType) and x.ty.dtype == "float32" and x.ty.shape):
        return result
    op, rank, sizes = relax.op, x.ty.ndim, list(x.ty.shape)
    if fault == "scaled":
        return x * relax.const(1.005)
    if fault == "shifted":
        return x + relax.const(0.01)
    if fault == "clipped":
        return op.minimum(x, op.max(x) * relax.const(0.9))
    if fault == "halved precision":
        return op.astype(op.astype(x, "bfloat16"), "float32")
    if fault == "raises":
        return result.no_such_attribute
    if fault == "does not compile":
        return x + op.astype(op.cumsum(op.astype(x, "bool"), -1), "float32")
    if fault == "fails to run":
        unknown = builder.match_cast(x, relax.TensorType(dtype="float32", ndim=rank))
        longer = builder.match_cast(unknown, relax.TensorType([*sizes[:-1], 9999], "float32"))
        return x + op.sum(longer)
    if fault == "no shape":
        return builder.match_cast(x, relax.TensorType(dtype="float32", ndim=rank))
    assert fault == "new sizes"
    new = [tirx.Var(f"size{axis}", "int64") for axis in range(rank)]
    return builder.match_cast(x, relax.TensorType(new, "float32"))


def _plant_in_onnx(converter: Any, fault: str) -> None:
    usual = converter.get_converter

    def get_converter(opset: int) -> Any:
        return lambda builder, *rest: _spoiled(fault, builder, usual(opset)(builder, *rest))

    converter.get_converter = staticmethod(get_converter)


def _plant_in_torch(importer: Any, operator: str, fault: str) -> None:
    usual = importer.create_convert_map

    def create_convert_map(self: Any) -> Any:
        converters = usual(self)
        convert = converters[operator]

        def spoil(node: Any) -> Any:
            return self.block_builder.emit(_spoiled(fault, self.block_builder, convert(node)))

        return {**converters, operator: spoil}

    importer.create_convert_map = create_convert_map
