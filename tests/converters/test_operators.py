import inspect
from functools import reduce

import pytest
from terms import marked

from reviewer.converters.operators import _SLOTS, Role, describe, dtype_name

HEAD = "from tvm import relax, relay\ndef convert(x, i):"


@pytest.mark.parametrize(
    "call",
    [
        "relay.cast(x, 'int32')",
        "relax.op.astype(dtype='int32', x=x)",
        "x.astype('int32')",
        "relay.full(x, [1], 'int32')",
        "build(x, 'int32')",
    ],
)
def test_dtype_is_found_however_it_is_passed(call):
    term = marked(f"build = relay.shape_of\nhere({call})", HEAD)
    assert dtype_name(describe(term).dtype) == "int32"


def test_positions_agree_with_the_installed_relax():
    relax = pytest.importorskip("tvm.relax")
    checked, wrong = 0, []
    for name in _SLOTS:
        function = reduce(lambda owner, part: getattr(owner, part, None), name.split("."), relax.op)
        if not inspect.isfunction(function):
            continue
        parameters = list(inspect.signature(function).parameters)
        given = ", ".join(f"p{n}" for n in range(len(parameters)))
        for term, slot in describe(marked(f"here(relax.op.{name}({given}))", HEAD)).arguments:
            parameter = parameters[int(term.code[1:])]
            # The other roles say what Relay does with an argument.
            if slot.role & (Role.DATA | Role.DTYPE | Role.OUT_DTYPE | Role.CONDITION):
                checked += 1
                wrong += [] if parameter in slot.keywords.split() else [(name, parameter)]
    assert checked > 100
    assert wrong == []
