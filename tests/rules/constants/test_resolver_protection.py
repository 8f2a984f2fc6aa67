"""Code that can raise stays under a handler, or the fix is unsafe. Each safe result is run."""

from textwrap import dedent, indent

import pytest
from equivalence import compare, execute

RULE = "infer-value-try"
COMMON = """
from effects import record


class NDArray:
    def __init__(self, items):
        self.items = items

    def numpy(self):
        return self.items


def infer_value(input_val, params, mod=None):
    record((input_val, params, mod))
    return NDArray({"scalar": 2, "pair": [2, 300]}[input_val])
"""
HEAD = "import numpy as np\nfrom common import infer_value\nfrom effects import record\n"
INPUTS = [[], ["scalar"], ["pair"], ["dynamic"], ["pair", "scalar"], ["scalar", "dynamic"]]
VALUE = "infer_value(x, params).numpy()"


def block(body=f"k = {VALUE}", handler="k = None", catch="Exception"):
    return f"try:\n{indent(body, '    ')}\nexcept {catch}:\n{indent(handler, '    ')}\n"


def reading(operand, handler="k = None"):
    return block(f"k = infer_value({operand}).numpy()", handler)


def converter(body, result="k"):
    lines = f"x = inputs[-1] if inputs else 'dynamic'\nk = 'unset'\n{body}return {result}\n"
    return f"def convert(inputs, params):\n{indent(lines, '    ')}"


def importer(constructor, body=None, more=""):
    """A class whose method infers with `self.weights`."""
    method = converter(body or reading("x, self.weights")).replace("(inputs, p", "(self, inputs, p")
    members = f"def __init__(self, inputs):\n{indent(constructor, '    ')}\n{method}"
    start = "def convert(inputs, params):\n    return Importer(inputs).convert(inputs, params)\n"
    return f"class Importer:\n{indent(members, '    ')}{start}{dedent(more)}"


def probe(run):
    convert = run.load("converter").convert
    return {str(each): run.observe(convert, list(each), {}) for each in INPUTS}


def write(workspace, code):
    workspace.write({"common.py": COMMON, "converter.py": HEAD + code})


SECOND = "if len(inputs) > 1:\n    "
BRANCH = "class Branch:\n    def __init__(self):\n        self.test = 'scalar'\n"
BY_TABLE = "branch = self._all[0]\n" + reading("branch.test, params")
UNSAFE = {
    "optional operand": (converter(f"{SECOND}y = inputs[1]\n" + reading("y, params")), "`y`"),
    "optional parameters": (converter(f"{SECOND}p = params\n" + reading("x, p")), "`p`"),
    "optional mod": (converter(f"{SECOND}m = 1\n" + reading("x, params, mod=m")), "`m`"),
    "in a list": (converter(f"{SECOND}m = 1\n" + reading("x, params, [m]")), "`[m]`"),
    "deleted": (converter(f"{SECOND}del x\n" + block()), "`x`"),
    "loop variable": (converter("for y in inputs:\n    pass\n" + reading("y, params")), "`y`"),
    "only annotated": (converter("y: str\n" + reading("y, params")), "`y`"),
    "skipped walrus": (converter("inputs and (y := x)\n" + reading("y, params")), "`y`"),
    "its own target": (
        converter(f"{SECOND}y = x\n" + block("y = infer_value(y, params).numpy()", "pass")),
        "`y`",
    ),
    "missing global": (converter(reading("x, WEIGHTS")), "`WEIGHTS`"),
    "global set later": (
        "def load():\n    global WEIGHTS\n    WEIGHTS = {}\n" + converter(reading("x, WEIGHTS")),
        "`WEIGHTS`",
    ),
    "closure": (
        converter(
            f"{SECOND}y = x\ndef inner():\n{indent(reading('y, params'), '    ')}    return k\n",
            "inner()",
        ),
        "`y`",
    ),
    "negated text": (converter(reading("x, params, -'a'")), "itself"),
    "effect first in the handler": (
        converter(reading("inputs[1], params", "k = record(0), inputs[1]")),
        "`inputs[1]`",
    ),
    "other error first in the handler": (
        converter(reading("inputs[1], params", "k = params['k'], inputs[1]")),
        "`inputs[1]`",
    ),
    "operand that is used up": (
        converter(
            "rest = (int(each) for each in inputs)\n" + reading("next(rest), {}", "k = next(rest)")
        ),
        "`next(rest)`",
    ),
    "shortened by way of an alias": (
        converter("other = inputs\ny = inputs[0]\nother.clear()\n" + reading("inputs[0], params")),
        "`inputs[0]`",
    ),
    "shortened by a slice": (
        converter("y = inputs[0]\ninputs[:] = []\n" + reading("inputs[0], params")),
        "`inputs[0]`",
    ),
    "rebound in the try": (
        converter("y = inputs[0]\n" + block("inputs = []\nk = infer_value(inputs[0], {}).numpy()")),
        "`inputs[0]`",
    ),
    "read above": (converter(f"{SECOND}y = 1\n" + block(f"z = y\nk = {VALUE}")), "above"),
    "read to the left": (converter(block(f"k = inputs[1], {VALUE}")), "to its left"),
    "read below": (
        converter(f"{SECOND}y = 1\nz = 0\n" + block(f"k = {VALUE}\nz = y"), "k, z"),
        "An error on line",
    ),
    "update below": (
        converter("z = 0\n" + block(f"k = {VALUE}\nz += k"), "k, z"),
        "An error on line",
    ),
    "unpacking": (converter(block(f"k, z = {VALUE}", "k, z = 0, 0"), "k, z"), "wrong length"),
    "no field": (importer("pass"), "`self.weights`"),
    "optional field": (importer(f"{SECOND}self.weights = {{}}"), "`self.weights`"),
    "field after a return": (importer(f"{SECOND}return\nself.weights = {{}}"), "`self.weights`"),
    "field after a use": (
        importer("self.first = self.convert(inputs, {})\nself.weights = {}").replace(
            "Importer(inputs).convert(inputs, params)", "Importer(inputs).first"
        ),
        "`self.weights`",
    ),
    "deleted field": (importer(f"self.weights = {{}}\n{SECOND}del self.weights"), "`self.weights`"),
    "subclass without the field": (
        importer(
            "self.weights = {}",
            more="""
            class Lazy(Importer):
                def __init__(self): ...
            def convert(inputs, params):
                return Lazy().convert(inputs, params)
            """,
        ),
        "`self.weights`",
    ),
    "property": (
        importer("self.weights = {}").replace(
            "    def __init__",
            "    weights = property(lambda self: 1 / 0, lambda self, value: 0)\n    def __init__",
        ),
        "`self.weights`",
    ),
    "field of a like class": (
        BRANCH
        + "    def upper(self): ...\n"
        + converter(reading("x.test, params", "k = x.upper()")),
        "`x.test`",
    ),
    "table of two classes": (
        BRANCH
        + importer(
            f"self._all = {{}}\nself._all[0] = Branch()\n{SECOND}self._all[0] = 1", BY_TABLE
        ),
        "`branch.test`",
    ),
    "table that other code fills": (
        BRANCH
        + importer("self._all = {}\nself._all[0] = Branch()\nself._all.update({0: 1})", BY_TABLE),
        "`branch.test`",
    ),
    "no parameters": (converter(f"{SECOND}params = None\n" + block()), "may be None"),
    "no parameters after unpacking": (
        converter(f"{SECOND}y, params = 0, None\n" + block()),
        "may be None",
    ),
    "temporary that a `with` may fail to replace": (
        "from contextlib import suppress\nquiet = lambda: suppress(IndexError)\n"
        + converter(
            "z = 0\n" + block(f"z = {VALUE}\nk = z[0]") + "with quiet():\n    z = inputs[1]\n",
            "k, z",
        ),
        "An error on line",
    ),
    "interrupt": (
        "def stop(value):\n    raise SystemExit\n"
        + converter(block(f"k = stop({VALUE})", catch="(Exception, SystemExit)")),
        "SystemExit",
    ),
    "another Exception": ("Exception = ValueError\n" + converter(block()), "only some"),
    "name of the exception": (
        converter("error = 0\n" + block(catch="Exception as error"), "k, error"),
        "deletes `error`",
    ),
    "raised again elsewhere": (
        "def give_up():\n    raise\n" + converter(block(handler="give_up()")),
        "uses the exception",
    ),
    "own variables": (converter(block(), "sorted(locals())"), "own variables"),
    "half-finished value seen outside": (
        converter(
            block(block(f"k = {VALUE}\nk = k[0]", "k = inputs[9]").rstrip(), "pass", "IndexError")
        ),
        "An error on line",
    ),
    "temporary that is read above": (
        "z = 0\n" + converter(f"{SECOND}return z\n" + block(f"z = {VALUE}\nk = z[0]")),
        "An error on line",
    ),
}
SAFE = {
    "bound in each branch": converter(f"{SECOND}y = x\nelse:\n    y = 'pair'\n" + reading("y, {}")),
    "read again by the handler": converter(f"{SECOND}y = x\n" + reading("y, params", "k = y")),
    "tested above": converter(
        "if isinstance(inputs[1], str):\n" + indent(reading("inputs[1], params"), "    ")
    ),
    "optional fallback": converter(f"{SECOND}y = 1\n" + block(handler="k = y")),
    "fallback that raises": converter(block(handler="k = inputs[1]")),
    "fallback that is changed": "def drop(value, items):\n    return items.pop(0)[9]\n"
    + converter(block("k = drop(infer_value(inputs[0], {}).numpy(), inputs)", "k = inputs[0]")),
    "optional function": converter(
        f"{SECOND}from math import sqrt\n" + block(f"k = {VALUE}\nk = sqrt(k)")
    ),
    "function that is None": "from common import __doc__ as scale\n"
    + converter(block(f"k = scale({VALUE})")),
    "element of an array": converter(
        "k = np.zeros(len(inputs), 'int32')\nfor at, x in enumerate(inputs):\n"
        + indent(block(f"k[at] = {VALUE}", "k[at] = -1"), "    ")
    ),
    "slice of a list": converter("k = [0]\n" + block(f"k[:] = {VALUE}", "k[:] = [x]")),
    "index that is a slice": converter(
        "at = slice(1)\nk = [0]\n" + block(f"k[at] = {VALUE}", "k[at] = [x]")
    ),
    "index out of range": converter("k = []\n" + block(f"k[0] = {VALUE}", "k[0] = record(0)")),
    "store later in the handler": converter(
        "k = []\n" + block(f"k[0] = {VALUE}", "if inputs:\n    return 0\nk[0] = x")
    ),
    "bytes": converter("k = bytearray()\n" + block(f"k.append({VALUE})", "k.append(0)")),
    "attribute": converter("k = np.zeros(2)\n" + block(f"k.shape = {VALUE}", "k.shape = (1, 2)")),
    "store below": converter(
        "sizes = bytearray()\n" + block(f"z = {VALUE}\nsizes.append(z)", "k = 0"), "k, sizes"
    ),
    "setter": importer("pass", block(f"self.size = {VALUE}", "self.size = 0")).replace(
        "    def __init__",
        "    size = property(None, lambda self, value: record(int(value)))\n    def __init__",
    ),
    "field": importer("self.weights = {}"),
    "inherited field": importer(
        "self.weights = {}",
        more="""
        class Other(Importer):
            def __init__(self):
                super().__init__([])
        """,
    ),
    "field of a table's element": BRANCH
    + importer("self._all = {}\nself._all[0] = Branch()", BY_TABLE),
    "target seen by a closure": converter(
        "def old():\n    return k\n" + block(handler="record(0)\nk = old()")
    ),
    "target seen by an outer handler": converter(
        block(block(handler="record(0)\nk = inputs[9]").rstrip(), "pass", "IndexError")
    ),
    "underscore in use": converter(
        "_ = 1\n" + block(f"z = {VALUE}", "pass") + block(f"inputs[0] = {VALUE}", "k = 0"), "k, _"
    ),
    "underscore of the module": "_ = 1\ndef shared():\n    return _\n"
    + converter("global _\n" + block(), "k, shared()"),
}


@pytest.mark.parametrize("name", UNSAFE)
def test_a_rewrite_that_would_differ_is_unsafe(workspace, name):
    code, reason = UNSAFE[name]
    write(workspace, code)
    (finding,) = workspace.findings("--select", RULE)
    assert reason in finding["fix"]["risk"]

    before = execute(workspace, probe)
    workspace.run("fix", "--unsafe-fixes", "--select", RULE)
    assert execute(workspace, probe) != before, "the case shows no hazard"


def test_a_closure_goes_on_seeing_the_last_value_of_a_temporary(workspace):
    loop = indent(block(f"z = {VALUE}\nk.append(lambda: z)", "pass"), "    ")
    write(workspace, converter(f"k = []\nfor x in inputs:\n{loop}", "[each() for each in k]"))
    compare(workspace, RULE, probe).assert_same()


@pytest.mark.parametrize("name", SAFE)
def test_a_safe_rewrite_does_the_same(workspace, name):
    write(workspace, SAFE[name])
    compare(workspace, RULE, probe).assert_same()
    assert workspace.findings("--select", RULE) == []
