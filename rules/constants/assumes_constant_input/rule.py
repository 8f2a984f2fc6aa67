from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.api import IR, Example, Finding, Module, frontend, operand, rule

from ._computed import CALL, VAR, Computed
from ._defaults import stand_ins
from ._reads import Read, all_reads, is_guarded


@rule(
    "assumes-constant-input",
    on=lambda module: [module.tree] if frontend(module) else [],
    bad=[
        Example(
            """
            from tvm import relay

            def convert_repeat(inputs, attr, params):
                counts = params[inputs[1].name_hint].numpy().tolist()
                return relay.tile(inputs[0], counts)
            """
        ),
        Example(
            """
            from tvm import relax

            def convert_running_total(bb, inputs, attr, params):
                data, along = inputs
                axis = int(along.data.numpy()) if isinstance(along, relax.Constant) else 0
                return relax.op.cumsum(data, axis)
            """
        ),
    ],
    good=[
        Example(
            """
            from tvm import relay

            def convert_repeat(inputs, attr, params):
                counts = inputs[1]
                if isinstance(counts, relay.Constant):
                    counts = counts.data.numpy().tolist()
                return relay.tile(inputs[0], counts)
            """
        ),
    ],
)
def assumes_constant_input(_: ast.Module, module: Module) -> Iterator[Finding]:
    """A converter treats an operand as a constant, though a model may compute it.

    ## Why it matters

    An operand that is a constant in the tests can be another node's output in a user's model.
    Reading its `name_hint`, its `.data.numpy()` or its entry in `params` then stops the import
    with an error such as "'Call' object has no attribute 'name_hint'". A converter that falls back
    to a literal is worse: the import succeeds, and the model gives wrong results.

    The rule reports an unguarded read, in place or through helpers, and a number that silently
    takes the place of a computed operand. Pass the operand on as an expression, infer its value,
    or raise an error that states the limit.

    These count as guards:

    - an `isinstance`, `hasattr` or membership test, or a predicate, that a computed operand fails;
    - an assert or an earlier exit on such a test;
    - a handler that catches the error. For `name_hint` that is `AttributeError`, so one that
      catches only `KeyError` is not enough.

    TFLite's `get_tensor_value` is not reported, as most of its operands have to be constants.
    """
    converter = frontend(module)
    is_relax = converter is not None and converter.irs == {IR.RELAX}
    numbers: set[ast.expr] = set()
    for read in _operand_reads(module, is_relax):
        if not is_guarded(module, read):
            yield _failure(read)
            continue
        for types in [VAR] if is_relax else [VAR, CALL]:
            for number in stand_ins(module, read, Computed(module, read.subject, types)):
                if number not in numbers:
                    numbers.add(number)
                    yield _replacement(module, read, number)


def _operand_reads(module: Module, is_relax: bool) -> Iterator[Read]:
    """One for each operand in a statement: `params[x.name_hint]` fails first on the name."""
    seen: set[tuple[ast.stmt, str]] = set()
    for read in sorted(
        all_reads(module), key=lambda r: (r.error.__name__, r.node.lineno, r.node.col_offset)
    ):
        if operand(module, read.subject) and not (is_relax and _reads_name(read)):
            statements = map(module.syntax.statement, (read.node, read.subject))
            places = {(each, ast.unparse(read.subject)) for each in statements}
            if places.isdisjoint(seen):
                yield read
            seen.update(places)


def _reads_name(read: Read) -> bool:
    """In Relax a computed operand is a variable, and has a name."""
    return isinstance(read.node, ast.Attribute) and read.node.attr == "name_hint"


def _failure(read: Read) -> Finding:
    name = ast.unparse(read.subject)
    reader = f"`{read.helper}`" if read.helper else "This"
    return Finding(
        read.node,
        f"{reader} reads `{name}` as a constant, and raises {read.error.__name__} when the model "
        "computes it. Test for a constant first, then handle the other case or say that it is "
        "unsupported.",
    )


def _replacement(module: Module, read: Read, number: ast.expr) -> Finding:
    name = ast.unparse(read.subject)
    return Finding(
        number,
        f"When the model computes `{name}`, it is silently replaced by `{ast.unparse(number)}`. "
        "Pass the operand on, or raise an error.",
        identity=module.syntax.statement(number),
    )
