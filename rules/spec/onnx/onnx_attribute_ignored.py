from collections import defaultdict
from collections.abc import Iterator

from reviewer.analysis.typos import is_typo
from reviewer.analysis.vocabulary import words
from reviewer.api import Example, Finding, Function, Module, rule
from reviewer.converters.kinds import Kind

from ..._wording import joined
from ._converters import Converter, converters
from ._harmless import is_harmless
from ._schemas import attribute_names, describe_opsets, moved_attributes, signatures


@rule(
    "onnx-attribute-ignored",
    on=converters,
    bad=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Trilu(OnnxOpConverter):
                @classmethod
                def _impl_v14(cls, bb, inputs, attr, params):
                    return relax.op.triu(inputs[0], inputs[1])
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm import relax
            from tvm.relax.frontend.onnx.onnx_frontend import OnnxOpConverter

            class Trilu(OnnxOpConverter):
                @classmethod
                def _impl_v14(cls, bb, inputs, attr, params):
                    if not attr.get("upper", 1):
                        raise NotImplementedError("Trilu keeps only the upper triangle.")
                    return relax.op.triu(inputs[0], inputs[1])
            """
        ),
    ],
)
def onnx_attribute_ignored(function: Function, module: Module) -> Iterator[Finding]:
    """An ONNX converter neither reads nor refuses an attribute of its operator.

    ## Why it matters

    A model that sets the attribute converts as if it had not, and usually computes something else
    with no error. This often starts when a new opset adds an attribute, as the newest `_impl_vN`
    serves every later opset too.

    The rule works out which opsets reach each `_impl_vN`, through inheritance and the convert map,
    in Relax's frontend and Relay's. It compares what the function and its helpers take from `attr`
    with ONNX's schema at those opsets.

    It does not report:

    - a converter that hands `attr` to code that the rule cannot follow, such as `AttrCvt`, unless
      it reads the attribute under a misspelt name first, as in `attr.get("keep_dims", 1)`;
    - attributes that leave inference as it is: those for training (`momentum`), for random numbers
      (`seed`) or for rounding (`stash_type`), and those that repeat what the node shows (Conv's
      `kernel_shape`);
    - an attribute that is read as an input, which `onnx-opset-drift` reports;
    - opsets before 7, and operators outside ONNX's default domain.
    """
    # A base class's function converts several operators, and one edit mends them all.
    operators = defaultdict(list)
    for converter in converters(module)[function]:
        for name, opsets in _unread(converter).items():
            is_everywhere = len(opsets) == len(signatures(converter.operator))
            where = "" if is_everywhere else f" at {describe_opsets(opsets)}"
            remedy = _remedy(converter, name, opsets[-1])
            operators[name, where, remedy].append(converter.operator)
    for (name, where, remedy), affected in operators.items():
        yield Finding(
            function,
            f"The attribute `{name}` of {joined(sorted(affected))} is never read{where}, so a "
            f"model that sets it is converted as if it had not. {remedy}",
            identity=name,
        )


def _unread(converter: Converter) -> dict[str, list[int]]:
    operator, as_input = converter.operator, moved_attributes(converter.operator)
    return {
        name: opsets
        for name in sorted(attribute_names(operator))
        if not converter.reads.of(name) and not converter.reads.of(as_input.get(name))
        if not converter.may_read(name) or _misspelling(converter, name)
        if not is_harmless(operator, name) and (opsets := list(converter.schemas(name)))
    }


def _misspelling(converter: Converter, name: str) -> str | None:
    """A key that the operator never has, and that is read in place of `name`."""
    read = set(map(str, converter.reads.keys(Kind.ATTRIBUTE)))
    for key in sorted(read - attribute_names(converter.operator)):
        typed, meant = ("".join(words(each)) for each in (key, name))
        if typed == meant or is_typo(typed, meant):
            return key
    return None


def _remedy(converter: Converter, name: str, opset: int) -> str:
    if typed := _misspelling(converter, name):
        return f"Read it in place of `{typed}`, which no model sets."
    attribute = converter.served[opset].attributes[name]
    refused = "set" if attribute.default is None else f"not {attribute.default_text}"
    return f"Read it, or raise when it is {refused}."
