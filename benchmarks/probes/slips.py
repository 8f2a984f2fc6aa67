"""Edits that imitate real slips: each leaves one small node with small numbers working."""

import ast
import re
from collections.abc import Iterator

from .mutations import Replacements
from .places import Form, Scope

_INDEX_POSITIONS = {
    "one_hot": 0,
    **dict.fromkeys(("take", "gather_elements", "gather_nd", "index_tensor"), 1),
    **dict.fromkeys(("scatter_elements", "scatter_nd"), 1),
}
_ARITHMETIC = (
    *("add", "subtract", "multiply", "negative", "abs", "maximum", "minimum", "matmul"),
    *("sum", "prod", "cumsum", "cumprod", "max", "min", "argmax", "argmin", "argsort"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
)
_ONLY_FOR_FLOATS = {
    *("nn", "image", "vision", "exp", "log", "sqrt", "rsqrt", "sigmoid", "tanh", "mean"),
    *("variance", "divide", "convert_fused_activation_function"),
}
_OPERAND = re.compile(
    r"(inputs|args)(\[\d\])?|self\.(env\[.*\]|(get_(tensor_)?expr|retrieve_args)\(.*\))"
)
# These stay small in any model.
_ABOUT_AXES = re.compile(r"ax[ie]s|perm|_dim\b|const\(")
_FOLDABLE = re.compile(r"isinstance\(.*(GenericConst|ShapeExpr)|is_shape_like")
_FOLDED = re.compile(r"return relax\.(const|ShapeExpr|prim_value)\(")
_CONSTANT_DATA = r"(inputs\[0\]|inp|data)\.value\.numpy\(\)"
_SIZES = re.compile(r"begin|end|size|shape|pad|crop|indices|multiples|depth|^k$")
_HAS_ARGUMENT = r"len\((node\.)?args\) >"
_FIRST_OPERAND = {"onnx": "inputs[0]", "torch": "node.args[0]", "tflite": "op.Inputs(0)"}


def narrow_indices(scope: Scope) -> Replacements:
    for use in scope.uses_of(*_INDEX_POSITIONS):
        for index in use.arguments[_INDEX_POSITIONS[use.name] :][:1]:
            is_of_shape = "shape" in ast.unparse(use.arguments[0])
            if not is_of_shape and not _ABOUT_AXES.search(ast.unparse(index)):
                yield from _wrapped(index, "_cast_through", "int8", "int16")
    for use in scope.uses_of("argmax", "argmin", "argsort", "nonzero", "bucketize"):
        if use.arguments:
            yield from _wrapped(use.node, "_cast_through", "int8", "int16")


def narrow_arithmetic(scope: Scope) -> Replacements:
    for use in scope.uses_of(*_ARITHMETIC):
        is_handed_on = not isinstance(use.node, ast.Call)
        is_of_operand = any(_is_operand(scope, each) for each in use.arguments[:1])
        if is_handed_on or (is_of_operand and _takes_integers(scope)):
            for narrow in ("int16", "int32", "float32", "float64"):
                yield use.through("_computed_in", narrow)


def narrow_constants(scope: Scope) -> Replacements:
    for branch in _folding_branches(scope) if _takes_integers(scope) else ():
        read = (e for each in branch.body for e in ast.walk(each) if isinstance(e, ast.Call))
        for call in [e for e in read if re.fullmatch(_CONSTANT_DATA, ast.unparse(e))][:1]:
            yield from _wrapped(call, "_stored_as", "int32")
    for node in scope.nodes:
        match node:
            case ast.Call(ast.Attribute(_, "const"), [ast.Name() as number, dtype]):
                is_like_operand = ".ty.dtype" in ast.unparse(dtype)
                if scope.importer == "torch" and is_like_operand and _takes_integers(scope):
                    yield from _wrapped(number, "_stored_as", "int32")
            case ast.Assign(_, value) if _SIZES.search(ast.unparse(node.targets[0])):
                for part in ast.walk(value):
                    if isinstance(part, ast.Call) and _calls(part, "get_tensor_value"):
                        yield from _wrapped(part, "_stored_as", "int8")


def naive_formulas(scope: Scope) -> Replacements:
    for use in scope.uses:
        if use.name in ("sigmoid", "silu", "tanh", "asinh", "acosh"):
            yield use.through("_by_textbook", use.name)
        elif use.name in ("softmax", "log_softmax"):
            yield use.through("_unshifted_softmax", use.name)
        elif use.name == "softplus":
            yield use.through("_unguarded_softplus")


def cancelling_formulas(scope: Scope) -> Replacements:
    for use in scope.uses_of("variance", "std"):
        yield use.through("_one_pass_variance", use.name)
    for use in scope.uses_of("layer_norm"):
        yield use.through("_one_pass_layer_norm")


def removed_guards(scope: Scope) -> Replacements:
    """Remove the maximum that is subtracted before an exponential, or a cast to a wider type."""
    for use in scope.uses_of("max") if scope.uses_of("exp") else ():
        if use.arguments:
            yield use.node, f"relax.op.zeros_like({ast.unparse(use.node)})"
    for use in scope.uses_of("astype") if scope.uses_of("avg_pool2d") else ():
        if ast.unparse(use.node).endswith("'int32')"):
            yield use.through("_barely_widened")
    # Relax's normalisations widen their operands by themselves.
    for node in scope.nodes if "nn" not in scope.words else ():
        if isinstance(node, ast.If) and re.search("float(16|32)'", ast.unparse(node.test)):
            body = _text(node.body)
            if "astype" in body and "'float32'" in body:
                yield node.test, "False"


def skipped_folds(scope: Scope) -> Replacements:
    for branch in _folding_branches(scope):
        yield branch.test, "False"
    for node in scope.nodes:
        match node:
            case ast.If(ast.UnaryOp(ast.Not(), test), [*_, ast.Return()]):
                if "dynamic" in ast.unparse(test):
                    yield node.test, "False"
            case ast.If(ast.Call(ast.Attribute(_, "has_expr"), [ast.Attribute(tensor)]), body):
                # Elsewhere, treating the constant as computed would not compile even for one node.
                if "ShapeType" in _text(body):
                    yield node.test, f"_now_an_expression(self, {ast.unparse(tensor)})"


def sticky_defaults(scope: Scope) -> Replacements:
    """Make an attribute that one node gives the default for later nodes."""
    for node in _attribute_reads(scope):
        match node:
            case ast.Call(ast.Attribute(holder, "get"), [name, default]):
                parts = ", ".join(map(ast.unparse, (holder, name, default)))
                yield node, f"_given_or_latest({parts})"
            # An operator's first argument after its data is seldom optional.
            case ast.IfExp(test, ast.Subscript(_, ast.Constant(int(at))) as given, other) if at > 1:
                given_, test_, other_ = map(ast.unparse, (given, test, other))
                yield node, f"(_new_default({given_}) if {test_} else _latest_or({other_}))"


def cached_attributes(scope: Scope) -> Replacements:
    """Reuse the first node's attribute for all later nodes."""
    for node in _attribute_reads(scope):
        yield node, f"_cached_under('attribute', {ast.unparse(node)})"


def cached_results(scope: Scope) -> Replacements:
    """Cache a result by its first operand alone, ignoring the attributes and other operands."""
    if any(_attribute_reads(scope)) or any(_operand_positions(scope)):
        for result in _final_results(scope) if 0 in _operand_positions(scope) else ():
            yield result, f"_cached_under({_FIRST_OPERAND[scope.importer]}, {ast.unparse(result)})"


def popped_operands(scope: Scope) -> Replacements:
    return _changing_the_table(scope, "_popping")


def overwritten_operands(scope: Scope) -> Replacements:
    # A converter that stores an operand is in place already.
    stores = (e for e in scope.nodes if isinstance(e, ast.Subscript) and type(e.ctx) is ast.Store)
    if not any(ast.unparse(each.value) == "self.env" for each in stores):
        yield from _changing_the_table(scope, "_overwriting")


def constants_changed_in_place(scope: Scope) -> Replacements:
    for branch in _folding_branches(scope) if "inputs" in scope.words else ():
        keeps_shape = not re.search("shape|ax[ie]s|to_type", _text(branch.body))
        match branch.body[-1]:
            case ast.Return(ast.Call(ast.Attribute(_, "const")) as result) if keeps_shape:
                yield result, f"_written_into(inputs[0], {ast.unparse(result)})"


SLIPS: dict[str, tuple[Form, ...]] = {
    "narrowing": (narrow_indices, narrow_arithmetic, narrow_constants),
    "dropped guard": (naive_formulas, cancelling_formulas, removed_guards),
    "lost folding": (skipped_folds,),
    "shared state": (sticky_defaults, cached_attributes, cached_results),
    "spoilt operand": (popped_operands, overwritten_operands, constants_changed_in_place),
}


def _wrapped(node: ast.expr, helper: str, *dtypes: str) -> Replacements:
    for dtype in dtypes:
        yield node, f"{helper}({dtype!r}, {ast.unparse(node)})"


def _text(statements: list[ast.stmt]) -> str:
    return "\n".join(map(ast.unparse, statements))


def _calls(call: ast.Call, method: str) -> bool:
    return isinstance(call.func, ast.Attribute) and call.func.attr == method


def _is_operand(scope: Scope, node: ast.expr) -> bool:
    return any(_OPERAND.fullmatch(ast.unparse(each)) for each in scope.values_of(node))


def _takes_integers(scope: Scope) -> bool:
    has_float = any(isinstance(e, ast.Constant) and type(e.value) is float for e in scope.nodes)
    divides = any(isinstance(each, ast.Div) for each in scope.nodes)
    return not (has_float or divides or scope.words & _ONLY_FOR_FLOATS)


def _folding_branches(scope: Scope) -> Iterator[ast.If]:
    """The branches that return a constant or a shape which the code below would compute."""
    for node in scope.nodes:
        if isinstance(node, ast.If) and _FOLDABLE.search(ast.unparse(node.test)):
            is_only_way = any(isinstance(each, ast.Raise) for each in node.orelse)
            if not is_only_way and any(_FOLDED.match(ast.unparse(each)) for each in node.body):
                yield node


def _attribute_reads(scope: Scope) -> Iterator[ast.expr]:
    """The reads of attributes, except those that only decide whether to refuse the node."""
    skipped: set[ast.AST] = set()
    for node in scope.nodes:
        match node:
            case _ if node in skipped:
                pass
            case ast.If(test, [ast.Raise()]) | ast.Assert(test):
                skipped.update(ast.walk(test))
            case ast.IfExp(test, ast.Subscript()) if re.match(_HAS_ARGUMENT, ast.unparse(test)):
                skipped.update(ast.walk(node))
                yield node
            case ast.Call(ast.Attribute(holder, "get"), [ast.Constant(), _]):
                if ast.unparse(holder) in ("attr", "node.kwargs"):
                    yield node
            case ast.Call(ast.Attribute(ast.Name(holder), field), []) if field[0].isupper():
                if holder.endswith(("options", "opts")) and not field.endswith("IsNone"):
                    yield node


def _final_results(scope: Scope) -> Iterator[ast.expr]:
    """The expressions that converters finally return, unless one is an unchanged operand."""
    for function in (each for each in (scope.owner, *scope.nodes) if type(each) is ast.FunctionDef):
        names = {each.arg for each in function.args.args}
        needed = {"onnx": {"inputs", "params"}, "torch": {"node"}, "tflite": {"op"}}[scope.importer]
        is_helper = scope.importer == "tflite" and "convert" not in function.name
        match function.body[-1]:
            case ast.Return(ast.Call() | ast.Name() | ast.BinOp() as result) if needed <= names:
                values = scope.values_of(result)[1:]
                is_as_it_came = values and all(_OPERAND.fullmatch(ast.unparse(e)) for e in values)
                if not is_as_it_came and not is_helper:
                    yield result


def _operand_positions(scope: Scope) -> list[int]:
    """The positions of the operands that the converter reads from the importer's table."""
    texts = []
    for node in scope.nodes:
        match node:
            case ast.Subscript(ast.Name("inputs")) | ast.Subscript(ast.Attribute(_, "env")):
                texts.append(ast.unparse(node))
            case ast.Assign([ast.Name()], ast.Subscript(ast.Name("args"), ast.Constant(0))):
                texts.append("args[0]")
            case ast.Call(ast.Attribute(_, "get_tensor_expr"), [tensor]) | ast.Call(
                ast.Attribute(_, "get_expr"), [ast.Attribute(tensor)]
            ):
                texts += map(ast.unparse, scope.values_of(tensor))
    return sorted({int(at) for each in texts for at in re.findall(r"\[(\d)\]", each)})


def _changing_the_table(scope: Scope, helper: str) -> Replacements:
    for result in _final_results(scope):
        for at in _operand_positions(scope):
            entry = {
                "onnx": f"params[0], _names_of(params[0], inputs[{at}])",
                "torch": f"self.env, node.all_input_nodes[{at}:{at + 1}]",
                "tflite": f"self.exp_tab.exprs, _tensor_names(self, op)[{at}:{at + 1}]",
            }[scope.importer]
            yield result, f"{helper}({entry}, {ast.unparse(result)})"
