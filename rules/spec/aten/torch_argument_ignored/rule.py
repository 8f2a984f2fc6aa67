import ast
import re
from collections.abc import Iterator

from reviewer.api import Example, Finding, Module, rule
from reviewer.converters.kinds import Kind
from reviewer.converters.reads import Whole, reads_from

from .._conversions import Conversion, conversions
from .._schemas import Parameter, Signature, listed
from ._inert import is_inert

# All that these do is in the shape of their output.
_RESHAPES = re.compile(r"(un)?(flatten|squeeze)|view|reshape")
# `node.meta` describes the output, which shows what these asked for.
_SHOWN_BY_OUTPUT = {"dtype", "size", "output_size", "shape", "keepdim"}


def _converters(module: Module) -> set[ast.AST]:
    return {each.converter.node for each in conversions(module) if each.converter.module is module}


@rule(
    "torch-argument-ignored",
    on=_converters,
    bad=[
        Example(
            """
            from torch import fx
            from tvm import relax

            class Importer:
                def _lower_triangle(self, node: fx.Node):
                    return relax.op.tril(self.env[node.args[0]])

                def create_convert_map(self):
                    return {"tril.default": self._lower_triangle}
            """
        ),
        Example(
            """
            from tvm import relay

            def convert_gelu(inputs, input_types):
                half, one = relay.const(0.5, input_types[0]), relay.const(1, input_types[0])
                return inputs[0] * half * (one + relay.erf(inputs[0] * relay.sqrt(half)))

            CONVERT_MAP = {"aten::gelu": convert_gelu}
            """
        ),
    ],
    good=[
        Example(
            """
            from torch import fx
            from tvm import relax

            class Importer:
                def _lower_triangle(self, node: fx.Node):
                    diagonal = node.args[1] if len(node.args) > 1 else 0
                    return relax.op.tril(self.env[node.args[0]], diagonal)

                def create_convert_map(self):
                    return {"tril.default": self._lower_triangle}
            """
        )
    ],
)
def torch_argument_ignored(function: ast.AST, module: Module) -> Iterator[Finding]:
    """A PyTorch converter neither reads nor refuses an argument of its operator.

    ## Why it matters

    A model that passes the argument converts without an error, and computes something else. The
    model's author need not have written it: PyTorch lowers `selu` to `elu` with a `scale`.

    The rule finds each converter through the convert maps in its file and in the files beside it,
    and follows `node` through its helpers. `torch.export` puts an argument where the ATen schema
    has it, so for a key such as `"elu.default"` only a read from that place counts. For a bare
    `torch.fx` key such as `"elu"`, a read by position or by keyword will do.

    Relay's TorchScript frontend has keys such as `"aten::elu"`, and gets every argument in
    `inputs`. Such a converter is held to the shortest overload with all the inputs that it reads.

    It does not report:

    - arguments with no effect at inference, such as `memory_format` or dropout's `p`;
    - arguments that are refused by a test of their name, or, with `torch.export` and TorchScript,
      which pass them by position, of the number of arguments;
    - anything that `node`, its arguments or `inputs` takes to code that it cannot follow;
    - a keyword that is misspelt where the position is read too. `torch.fx` passes the Python
      function's keywords, which often differ from ATen's;
    - an argument that is read, and then put to a wrong use. `reviewer probe` finds those.
    """
    ignored: dict[str, list[tuple[Conversion, Parameter]]] = {}
    for conversion in conversions(module):
        if conversion.converter.node is function:
            for parameter in _unread(conversion):
                ignored.setdefault(parameter.name, []).append((conversion, parameter))
    for name, cases in ignored.items():
        # A lambda has no name of its own to keep it apart from the next one.
        identity = f"{cases[0][0].target.key} {name}" if isinstance(function, ast.Lambda) else name
        yield Finding(function, _message(cases), identity=identity)


def _unread(conversion: Conversion) -> Iterator[Parameter]:
    target = conversion.target
    for signature in _scripted_overload(conversion) if target.is_scripted else target.signatures:
        unread = [each for each in signature.values() if not _is_accounted_for(conversion, each)]
        # A bare name has many overloads, and this converter may be written for another.
        is_other = target.is_bare and any(e.default is None and e.position for e in unread)
        if not is_other:
            yield from (each for each in unread if not is_inert(target, each.name))


def _scripted_overload(conversion: Conversion) -> list[Signature]:
    """The shortest that has every position that is read. Of several, what they have in common."""
    last = max((e.key for e in conversion.arguments.taken if isinstance(e.key, int)), default=0)
    fitting = [each for each in conversion.target.signatures if len(each) > last]
    if not fitting:  # The converter is for another release of PyTorch.
        return []
    first, *others = (each for each in fitting if len(each) == min(map(len, fitting)))
    return [{name: first[name] for name in first if all(name in each for each in others)}]


def _is_accounted_for(conversion: Conversion, parameter: Parameter) -> bool:
    target, arguments = conversion.target, conversion.arguments
    name, position = parameter.name, parameter.position
    if position == 0 or arguments.has_position(position):
        return True
    if (name in _SHOWN_BY_OUTPUT or _RESHAPES.match(target.name)) and "meta" in arguments.fields:
        return True
    if target.is_scripted and _reads_dtype(conversion, position):
        return True
    if target.is_bare:
        positions = {each.position for each in target.parameters(name)}
        return arguments.has_keyword(name) or any(e.key in positions for e in arguments.taken)
    # Refusing the position is enough only here: with a bare name it may still come by keyword.
    may_be_keyword = position is None or "normalized_arguments" in arguments.fields
    return (may_be_keyword and arguments.has_keyword(name)) or conversion.refuses_position(position)


def _reads_dtype(conversion: Conversion, position: int | None) -> bool:
    """`input_types[1]` is all that `type_as` needs of its second operand."""
    function, dtypes = conversion.arguments.function, conversion.converter.parameter(1)
    taken = reads_from(Whole(Kind.OPERANDS, function.at(dtypes))).taken if dtypes else []
    return any(each.key == position for each in taken)


def _message(cases: list[tuple[Conversion, Parameter]]) -> str:
    conversion, (name, position, default, _) = cases[0]
    operators = listed([each.target.key for each, _ in cases])
    outcome = (
        "a model gets the same result whatever it passes"
        if default is None
        else f"a model that changes it from `{default}` is converted as if it had not"
    )
    place = f'`node.kwargs.get("{name}")`' if position is None else f"`node.args[{position}]`"
    if conversion.target.is_scripted:
        place = f"input {position}"
    if conversion.arguments.of(name):
        return (
            f"`{name}` of {operators} is looked for only among the keywords, but it arrives as "
            f"{place}, so a model gets the same result whatever it passes. Read it from there."
        )
    advice = "Read it" if conversion.target.is_bare else f"Read {place}"
    return f"`{name}` of {operators} is never read, so {outcome}. {advice}, or raise an error."
