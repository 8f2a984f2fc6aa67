"""The rewrites keep behaviour, and findings are traced through them."""

import ast
import inspect
import itertools
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from workspace import REPOSITORY

from benchmarks.respelling.comparison import Found, compare
from benchmarks.respelling.library import Library
from benchmarks.respelling.respelled import respell
from benchmarks.respelling.rewrites import REWRITES
from reviewer.trees import DiskTree, OverlayTree

PATH = Path("/project/sample.py")
ARGUMENTS = [0, 1, "a", None, [1, 2]]
# Each `case_` function is run on each pair of arguments. `note` logs its first argument.
SAMPLES = '''
"""Samples."""
import contextlib
import dataclasses
import functools
import os.path

TOTAL = 0
Sequences = (list, tuple)
EARLY = note("early", 7)

def pair(left, right=2):
    "Documented."
    return note("pair", (left, right))

def spread(first, *rest, last=0):
    return first, rest, last

def only(first, /, second):
    return first, second

def bump():
    global TOTAL
    TOTAL = TOTAL + 1
    return TOTAL

def _scaled(value, factor):
    return [value] * factor

@dataclasses.dataclass
class Record:
    size: int = 1
    unit = "m"

class Base:
    def describe(self, subject):
        return note("base", subject)

class Child(Base):
    def __init__(self, start):
        self.items = [start]
        self.__secret = [3]
        self.hook = pair

    def describe(self, subject):
        inherited = super().describe(subject)
        return inherited, self.__secret[0]

    def swap(self):
        self.items, self.hook = [9], spread
        return 4

    @staticmethod
    def join(one, other):
        return one, other

    def run(self, subject):
        old = self.items.count(self.swap() + 5)
        self.hook = pair
        return old, self.hook(self.swap()), self.join(self.describe(subject), 1)

def case_order(x, y):
    table = {note("k", 1): note("v", x), note("k2", 2): pair(note("a", y), note("b", 3))}
    rows = note("rows", [1, 2, 3])[note("low", 0) : note("high", 2) + 0]
    table[note("target", 3)] = note("value", rows[0])
    return table, pair(right=note("r", x), left=note("l", y)), rows[1]

def case_short_circuits(x, y):
    first = note("first", x)
    if y and note("second", first) or note("third", 0) < note("fourth", 0) < note("fifth", 1):
        return note("then", x[0]) if isinstance(x, list) else note("else", -1)
    elif note("elif", x) is None:
        return x or pair(y, 1)
    return None

def case_unpacking_arguments(x, y):
    lazy = (note("item", each) for each in (x, y))
    return spread(*lazy, note("after", 1), last=note("last", 2)), spread(x, y), only(x, y)

def case_globals(x, y):
    seen = pair(TOTAL, bump() + 0)
    now = bump()
    return seen, pair(TOTAL, now), TOTAL == bump()

def case_closures(x, y):
    def count(step):
        nonlocal total
        total = total + step
        return total
    def peek():
        return shown
    total = 0
    shown = x
    again = peek()
    before = pair(total, count(2) + 1)
    makers = [lambda extra=n: (n, extra, y) for n in range(2)]
    return before, again, [make() for make in makers], makers[0](extra=5)

def case_failures(x, y):
    kept = "old"
    try:
        kept = note("kept", x)
        item = y[1]
    except (TypeError, IndexError) as error:
        item = type(error).__name__
    with contextlib.suppress(TypeError):
        other = x
        size = len(y)
    return kept, item, other

def case_unbound(x, y):
    if x:
        late = y
    if x and late == 1:
        return "both"
    return "not both"

def case_chains(x, y):
    if isinstance(x, (int, float)):
        kind = "number"
    elif x == "a" and note("guard", y):
        kind = "letter"
    elif x is None:
        kind = "nothing"
    elif y in (1, "a"):
        kind = "other"
    else:
        kind = "rest"
    if not isinstance(y, str):
        kind += "!"
    if isinstance(y, Sequences) or x == True:
        kind += "?"
    if isinstance(x, Sequences):
        kind += "*"
    if note("subject", x) == 0:
        return kind, 0
    elif note("subject", x) == 1:
        return kind, -1
    return kind

def case_loops(x, y):
    queue = [x, y, 3]
    while note("left", len(queue)) > 1:
        last = queue.pop()
        if last == 1:
            continue
        note("popped", last)
    items = note("items", [x, y])
    doubled = [note("each", each) for each in items]
    a = x
    b = a
    a = y
    a = pair(a, b)
    return doubled, a, f"{x!r:>4} {b=}"

def case_walrus(x, y):
    inner = x
    outer = pair(inner := y, 1)
    mixed = pair(inner, outer)
    later = note("later", x)
    return pair(note("sooner", y), later), mixed

def case_classes(x, y):
    size = x
    class Local:
        size = 5
        copy = y
    return Child(x).run(y), Local.size, Local.copy, size, Record(2), sorted(Record.__annotations__)

def case_callers(x, y):
    chosen = {"scale": _scaled}["scale"]
    bound = functools.partial(pair, right=y)
    return chosen(x, factor=2), bound(x), pair.__doc__, __doc__, EARLY

def case_shadowing(x, pair):
    import os.path as spread
    return spread.basename("a/b"), [only(1, 2) for only in [divmod]], os.path.join("a", "b"), pair

def case_introspection(x, y):
    shown = pair(x, y[0] if isinstance(y, list) else 1)
    return sorted(locals())

def case_generators(x, y):
    def produce():
        got = pair(note("before", x), (yield note("yielded", y)))
        yield got
    return list(produce())
'''


def respelled(text, rewrites, seed=0, files=None):
    files = {PATH: dedent(text), **{PATH.parent / k: v for k, v in (files or {}).items()}}
    tree = OverlayTree(DiskTree(), {path: code.encode() for path, code in files.items()})
    return respell(PATH, files[PATH], rewrites, seed, Library(PATH.parent, tree, list(files)))


def versions(text, rewrite, files=None):
    return "".join(respelled(text, [rewrite], seed, files).text for seed in range(20))


def behaviour(text):
    log = []

    def note(label, value):
        log.append((label, repr(value)))
        return value

    namespace = {"note": note, "__name__": "builtins"}
    exec(compile(text, "sample.py", "exec"), namespace)
    for name, case in list(namespace.items()):
        if name.startswith("case_") and inspect.isfunction(case):
            log += [(name, repr(case(*two))) for two in itertools.product(ARGUMENTS, repeat=2)]
    return log


@pytest.fixture(scope="module")
def expected():
    return behaviour(SAMPLES)


@pytest.mark.parametrize("rewrite", REWRITES)
def test_rewrite_changes_the_code_and_keeps_its_behaviour(rewrite, expected):
    texts = {respelled(SAMPLES, [rewrite], seed).text for seed in range(8)}

    assert len(texts) > 1
    assert ast.unparse(ast.parse(SAMPLES)) + "\n" not in texts
    for text in texts:
        assert behaviour(text) == expected, text


@pytest.mark.parametrize("first", REWRITES)
def test_rewrites_compose(first, expected):
    others = [name for name in REWRITES if name != first]
    for seed, order in enumerate([others, others[::-1]]):
        text = respelled(SAMPLES, [first, *order], seed).text
        assert behaviour(text) == expected, text


def test_seed_decides_the_result():
    assert respelled(SAMPLES, list(REWRITES), 3) == respelled(SAMPLES, list(REWRITES), 3)


def test_keywords_are_those_of_the_tvm_in_view():
    code = "from tvm import relax\ndef convert(x):\n    return relax.op.astype(x, 'int32')\n"
    tvm = {
        "python/tvm/__init__.py": "",
        "python/tvm/relax/__init__.py": "from . import op",
        "python/tvm/relax/op/__init__.py": "from .casts import *",
        "python/tvm/relax/op/casts.py": "def astype(tensor, to): ...",
    }

    assert "astype(x, dtype='int32')" in versions(code, "keywords")
    assert "astype(tensor=x, to='int32')" in versions(code, "keywords", tvm)


def test_renaming_leaves_fixtures_and_what_another_file_passes_by_keyword():
    code = "def test_it(folder): ...\ndef scale(data, factor): ...\n"
    caller = {"other.py": "from sample import scale as grow\ngrow(1, factor=2)"}

    assert set(versions(code, "renaming", caller).splitlines()) == {
        "def test_it(folder):",
        "def scale(data, factor):",
        "def scale(v1, factor):",
        "    ...",
        "",
    }


@pytest.mark.parametrize("rewrite", REWRITES)
def test_moved_code_is_traced_to_its_statement(rewrite):
    line = SAMPLES.splitlines().index('    elif note("elif", x) is None:') + 1
    for seed in range(3):
        result = respelled(SAMPLES, [rewrite], seed)
        moved = [n for n, text in enumerate(result.text.splitlines(), 1) if "'elif'" in text]
        assert [line in result.origins(each) for each in moved] == [True]


def test_findings_are_paired_one_to_one():
    def found(*origins, rule="a"):
        return Found(rule, PATH, 1, frozenset(origins), "")

    before = [found(1), found(2), found(3), found(3)]
    after = [found(1, 2), found(1), found(3), found(3, rule="b")]

    assert compare(before, after) == ([found(3)], [found(3, rule="b")])


def test_benchmark_prints_a_table_and_leaves_the_folder_alone(workspace, tmp_path):
    code = "import tvm\ndef convert(x):\n    print(x)\n    return tvm.relay.abs(x)"
    workspace.write({"frontend/converter.py": code, "reviewer.toml": ""})
    before = workspace.snapshot()
    options = ["--select", "debug-print", "--rewrite", "match", "--keep", tmp_path / "kept"]

    command = [sys.executable, "-m", "benchmarks.respelling", *options, workspace.root / "frontend"]
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=True)

    assert "| match | 0 | 1 | 1 | 100.0% | 0 |" in result.stdout
    assert (tmp_path / "kept/match/project/frontend/converter.py").exists()
    assert workspace.snapshot() == before
