"""Generated converters behave the same once the safe `debug-print` fixes are made.

A case is a leftover, a chain of ways to call it within its file, and code at the far end
that may capture its output or catch its error. Only output that nothing captures may differ.
"""

import pdb
import random
import sys
from textwrap import dedent, indent

import pytest
from equivalence import compare, stand_in

CASES = 100
HEAD = """\
import contextlib, functools, io, sys
from unittest import mock
import pytest
import tvm
from effects import record
"""
PLAIN = [
    "print(x)",
    "print('x is', x.shape)",
    "print(f'{x.shape} {x!r}')",
    "print(x.shape[0], type(x))",
    "from pprint import pprint\npprint(x)",
    "import plugin\nprint(plugin)",
    "from plugin import table as t\nprint(t)",
    "breakpoint()",
    "import pdb; pdb.set_trace()",
]
# With nothing to catch it, the error of one of these is a crash that the fix may end.
CRASHING = ["print(x.dtype)", "print(x.args[0])", "print(len(x.size))", "print(f'{x.shape:x}')"]
ACTIVE = [
    "print(x.options['k'])",
    "print(x.shape[7])",
    "print(x.size / 0)",
    "print(x.counts['k'])",
    "print(2 in x.rest)",
    "print(next(x.rest))",
    "if x.args:\n    y = 1\n    record(y)\nprint(y)",
    "breakpoint(x.options['k'])",
]
# Each defines `NEW(x)`, which calls `OLD(x)`.
LINKS = [
    "def NEW(x):\n    return OLD(x)",
    "NEW = OLD",
    "NEW = lambda x: OLD(x)",
    "NEW = functools.partial(OLD)",
    "NEW_TABLE = {'abs': OLD}\ndef NEW(x):\n    return NEW_TABLE['abs'](x)",
    "def NEW_table():\n    return {'abs': OLD}\ndef NEW(x):\n    return NEW_table().get('abs')(x)",
    "NEW_ALL = []\nNEW_ALL.append(OLD)\ndef NEW(x):\n    return [f(x) for f in NEW_ALL][0]",
    "def NEW(x, step=OLD):\n    return step(x)",
    "def NEW(x):\n    return list(map(OLD, [x]))[0]",
    "def NEW_make():\n    def inner(x):\n        return OLD(x)\n    return inner\nNEW = NEW_make()",
    "def NEW_each(x):\n    yield OLD(x)\ndef NEW(x):\n    return next(NEW_each(x))",
    """
    async def NEW_task(x):
        return OLD(x)
    def NEW(x):
        try:
            NEW_task(x).send(None)
        except StopIteration as end:
            return end.value
    """,
    "class NEW_Op:\n    def go(self, x):\n        return OLD(x)\nNEW = NEW_Op().go",
    "class NEW_Op:\n    def __call__(self, x):\n        return OLD(x)\nNEW = NEW_Op()",
    """
    class NEW_Base:
        def go(self, x):
            return getattr(self, "on_" + "abs")(x)
    class NEW_Op(NEW_Base):
        def on_abs(self, x):
            return OLD(x)
    def NEW(x):
        return NEW_Op().go(x)
    """,
    """
    class NEW_Op:
        def __init__(self, step):
            self.step = step
        def go(self, x):
            return self.step(x)
    def NEW(x):
        return NEW_Op(OLD).go(x)
    """,
    """
    NEW_KNOWN = {}
    def NEW_register(name):
        def keep(function):
            NEW_KNOWN[name] = function
            return function
        return keep
    @NEW_register("abs")
    def NEW_abs(x):
        return OLD(x)
    def NEW(x):
        return NEW_KNOWN["abs"](x)
    """,
    "class NEW_Op:\n    @staticmethod\n    def go(x):\n        return OLD(x)\nNEW = NEW_Op.go",
    "class NEW_Op:\n    table = {'abs': OLD}\nNEW = NEW_Op.table['abs']",
    "class NEW_Op:\n    @classmethod\n    def pick(cls):\n        return OLD\nNEW = NEW_Op.pick()",
    "NEW, NEW_other = OLD, None",
    "def NEW_wrap(f):\n    return lambda x: f(x)\nNEW = NEW_wrap(OLD)",
    "import types\nNEW = types.SimpleNamespace(step=OLD).step",
    "def NEW_set():\n    global NEW\n    NEW = OLD\nNEW_set()",
    "for NEW in [OLD]:\n    pass",
    "def NEW_abs(x):\n    return OLD(x)\ndef NEW(x):\n    return globals()['NEW_' + 'abs'](x)",
]
# Each is the body of the outermost function, and what that needs above it.
CALLING = [("", "return OLD(x)"), ("", "y = OLD(x)\nassert y\nreturn y")]
CAPTURING = [
    ("", "with contextlib.redirect_stdout(io.StringIO()) as s:\n    OLD(x)\nreturn s.getvalue()"),
    (
        "",
        "old = sys.stdout\nnew = sys.stdout = io.StringIO()\ntry:\n    OLD(x)\n"
        "finally:\n    sys.stdout = old\nreturn new.getvalue()",
    ),
    ("", "with mock.patch('builtins.print') as fake:\n    OLD(x)\nreturn fake.call_count"),
    ("", "with mock.patch.object(sys, 'stdout') as fake:\n    OLD(x)\nreturn fake.write.called"),
    ("", "with mock.patch('sys.breakpointhook') as fake:\n    OLD(x)\nreturn fake.call_count"),
    ("", "with mock.patch('pdb.set_trace') as fake:\n    OLD(x)\nreturn fake.call_count"),
    ("from tools import quietly", "with quietly() as s:\n    OLD(x)\nreturn s.getvalue()"),
    ("import tools", "return tools.text_of(OLD, x)"),
]
CATCHING = [
    ("", "try:\n    return OLD(x)\nexcept Exception:\n    return 'caught'"),
    ("", "try:\n    OLD(x)\nexcept (LookupError, AttributeError, TypeError):\n    return 'caught'"),
    ("", "with contextlib.suppress(Exception):\n    return OLD(x)\nreturn 'caught'"),
    ("", "y = 'caught'\ntry:\n    y = OLD(x)\nfinally:\n    return y"),
    ("", "with pytest.raises(Exception):\n    OLD(x)\n    raise KeyError(record('ran'))"),
    ("from tools import shield", "with shield():\n    return OLD(x)\nreturn 'caught'"),
    ("from tools import Shield", "with Shield():\n    return OLD(x)\nreturn 'caught'"),
    ("from tools import attempt", "return attempt(lambda: OLD(x))"),
    ("from tools import lenient", "@lenient\ndef inner():\n    return OLD(x)\nreturn inner()"),
]
FILES = {
    "plugin.py": "from effects import record\ntable = record('registered', {})\n",
    "tools.py": """
        import contextlib, io

        @contextlib.contextmanager
        def quietly():
            with contextlib.redirect_stdout(io.StringIO()) as stream:
                yield stream

        def text_of(function, x):
            with quietly() as stream:
                function(x)
            return stream.getvalue()

        @contextlib.contextmanager
        def shield():
            try:
                yield
            except Exception:
                pass

        class Shield:
            def __enter__(self):
                pass

            def __exit__(self, *error):
                return True

        def attempt(action):
            try:
                return action()
            except Exception:
                return "caught"

        def lenient(function):
            return lambda: attempt(function)
        """,
}


class Value:
    def __init__(self):
        self.shape, self.args, self.size, self.options = (2, 3), (), 6, {}
        self.counts, self.rest = Counts(), iter([1, 2, 3])

    def __repr__(self):
        return "value"


class Counts(dict):
    def __missing__(self, key):
        return self.setdefault(key, 0)


def generate(chance):
    """The text of a file that has `outermost`, and whether it is a plain case."""
    ending = chance.choice([CALLING, CALLING, CAPTURING, CATCHING])
    leftovers = chance.choice([PLAIN, CRASHING if ending is CATCHING else PLAIN] * 2 + [ACTIVE])
    old = "convert"
    body = f"{chance.choice(leftovers)}\nassert x\nreturn record(tvm.relay.abs(1), 1)"
    text = f"{HEAD}def {old}(x):\n{indent(body, '    ')}\n"
    top, last = chance.choice(ending)
    links = chance.choices(LINKS, k=chance.randrange(4))
    for index, link in enumerate([*links, f"{top}\ndef NEW(x):\n{indent(last, '    ')}"]):
        new = f"step{index}" if index < len(links) else "outermost"
        text += dedent(link).replace("OLD", old).replace("NEW", new) + "\n"
        old = new
    return text, ending is CALLING and leftovers is PLAIN


@pytest.mark.parametrize("seed", [0])
def test_safe_fixes_keep_behaviour(workspace, monkeypatch, seed):
    chance = random.Random(seed)
    cases = [(f"case{n}", *generate(chance)) for n in range(CASES)]
    workspace.write(FILES | {f"{name}.py": text for name, text, _ in cases})
    monkeypatch.setattr(sys, "breakpointhook", lambda *arguments: None)
    monkeypatch.setattr(pdb, "set_trace", lambda: None)

    def probe(run):
        outcomes = {}
        for name, _, _ in cases:
            sys.modules.pop("plugin", None)
            value = Value()
            outcome = run.observe(run.load(name).outermost, value)
            left = dict(value.counts), list(value.rest)
            outcomes[name] = outcome._replace(stdout=""), left
        return outcomes

    tvm = stand_in("tvm", relay=stand_in("tvm.relay", abs=abs))
    result = compare(workspace, "debug-print", probe, modules=lambda run: {"tvm": tvm})
    result.assert_same()
    fixed = {name.removesuffix(".py") for name in result.changed_files()}
    plain = {name for name, _, is_plain in cases if is_plain}
    assert len(fixed & plain) > 0.8 * len(plain)
    assert len(fixed) > CASES / 3
