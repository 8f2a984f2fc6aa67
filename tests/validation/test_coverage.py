"""Instrumented code is really run, and its gaps are what a reader would call them."""

from pathlib import Path
from textwrap import dedent

import pytest

from reviewer.findings import Position, Span
from reviewer.validation.change.diff import Coverage, FrontendChange
from reviewer.validation.change.frontends import FrontendPackage
from reviewer.validation.merge import merge
from reviewer.validation.report import Gap, ModelResult, Validation, in_order
from reviewer.worker import coverage as recording

HELPER = """
def try_infer_value(value, on_success=int, on_failure=None):
    try:
        return on_success(value), True
    except TypeError:
        return on_failure and on_failure(), False
"""


def version(code):
    return FrontendPackage(
        "relax", Path("/frontend"), {"a.py": dedent(code).encode()}, "try_infer_value"
    )


def run(frontend, *arguments):
    """The places that `convert` runs on each argument. Instrumenting must change no result."""
    recording.hits.clear()
    results = []
    for text in (frontend.files["a.py"], frontend.instrumented("a.py").text):
        names = {"__cover__": recording.Recorder("a.py")}
        exec(HELPER, names)
        exec(text, names)
        results.append([names["convert"](each) for each in arguments])
    assert results[0] == results[1]
    return dict(recording.hits)


def covering(before, after, *arguments):
    """Whether any changed code ran, and the gaps by first line."""
    change = FrontendChange(version(before), version(after))
    coverage = Coverage(run(change.base, *arguments), run(change.head, *arguments))
    gaps = [(lines[0], what) for _, lines, what in change.gaps(coverage)]
    return bool(change.evidence(coverage)), list(dict.fromkeys(gaps))


def body(*lines):
    return "def convert(x):\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("line", "argument", "gaps"),
    [
        ("return x + 1", 1, []),
        ("return 1 if x else 2", 1, ["the condition was never false"]),
        ("return x or 5", 1, ["part of the condition never ran"]),
        ("return [n for n in range(x)]", 0, ["the comprehension was empty"]),
        ("return try_infer_value(x)", 1, ["the inference never fell back"]),
        (
            "return try_infer_value(x, lambda v: v + 1, lambda: 0)",
            None,
            ["the inference never succeeded"],
        ),
        (
            "return try_infer_value(x, lambda v: v + 1, lambda: 0)",
            1,
            ["the inference never fell back", "the callback never ran"],
        ),
    ],
)
def test_branches_within_one_line(line, argument, gaps):
    assert covering(body("return 0"), body(line), argument) == (True, [(2, each) for each in gaps])


def test_only_the_outermost_gap_is_listed():
    after = body("if x > 5:", "    return 1 if x else (lambda: 2)()", "return 0")
    gaps = [(2, "the condition was never true"), (3, "never ran")]
    assert covering(body("return 0"), after, 1) == (True, gaps)
    assert covering(body("return 0"), after, 9)[1] == [
        (2, "the condition was never false"),
        (3, "the condition was never false"),
    ]


def test_a_callback_on_its_own_line_is_not_vouched_for_by_its_statement():
    before = body("return try_infer_value(", "    x,", "    on_failure=lambda: 0,", ")")
    after = before.replace("lambda: 0", "lambda: 1")
    assert covering(before, after, 1) == (False, [(4, "the callback never ran")])
    assert covering(before, after, None) == (True, [])


def test_a_handler_counts_for_its_header():
    before = body("try:", "    return int(x)", "except TypeError:", "    return 0")
    after = before.replace("TypeError", "Exception")
    assert covering(before, after, 1) == (False, [(5, "never ran")])
    assert covering(before, after, None) == (True, [])


@pytest.mark.parametrize("argument", [0, 1])
def test_deleted_code_counts_if_the_base_ran_it(argument):
    before = body("if x:", "    x += 1", "    x += 2", "return x")
    gaps = [] if argument else [(4, "deleted; at the base, it never ran")]
    assert covering(before, before.replace("x += 2", "# x += 2"), argument) == (argument, gaps)


def test_a_new_converter_is_not_run_by_being_registered():
    entries = "".join(f"        'op{n}': abs,\n" for n in range(8))
    before = f"def convert(x):\n    table = {{\n{entries}    }}\n    return table[x](-1)\n"
    factory = "def _neg():\n    def _impl(v):\n        return -v\n    return _impl\n"
    after = before.replace("'op7': abs", "'op7': _neg()") + factory
    assert covering(before, after, "op0") == (
        False,
        [(10, "no model uses `op7`"), (15, "never ran")],
    )
    assert covering(before, after, "op7") == (True, [])
    chosen = before.replace("'op7': abs", "'op7': abs if len else int")
    assert covering(before, chosen, "op0") == (False, [(10, "no model uses `op7`")])


def test_a_constant_or_an_import_is_no_evidence():
    before = "LIMIT = 1\n" + body("return x")
    ran, [(line, what)] = covering(before, before.replace("1", "2"), 1)
    assert (ran, line, "sets up" in what) == (False, 1, True)
    ran, [(_, what)] = covering(before, "import os\n" + before, 1)
    assert (ran, "imports" in what) == (False, True)


@pytest.mark.parametrize("value", ["1 if abs else 0", "None or 1", "[n for n in (1,)]"])
def test_a_branch_taken_while_setting_up_is_no_evidence(value):
    before = f"LIMIT = {value}\n" + body("return x")
    ran, [(line, what)] = covering(before, before.replace("1", "2"), 1)
    assert (ran, line, "sets up" in what) == (False, 1, True)


@pytest.mark.parametrize(
    ("before", "gaps"),
    [
        (body("return x if x else 0"), [(2, "the condition was never false")]),
        (
            body("if not x:", "    return 0", "return +x"),
            [(2, "the condition was never true"), (3, "it never ran")],
        ),
        (body("return +x"), []),
    ],
)
def test_a_branch_that_a_rewrite_drops_is_deleted_code(before, gaps):
    gaps = [(line, f"deleted; at the base, {what}") for line, what in gaps]
    assert covering(before, body("return x"), 1) == (True, gaps)


def test_a_condition_on_its_own_line_has_both_outcomes():
    before = body("return (", "    1", "    if x > 0", "    else 2", ")")
    after = before.replace(">", ">=")
    assert covering(before, after, 1) == (True, [(4, "the condition was never false")])


@pytest.mark.parametrize(
    "lines",
    [
        ("return {", "    n: 1", "    for n in range(x)", "}"),
        ("return {", "    n + 1: n", "    for n in range(x)", "}"),
        ("return [n for n in range(x)", "    if n > 1", "]"),
        ("return [m for n in range(x)", "    for m in (n, 1)", "]"),
    ],
)
def test_an_empty_comprehension_runs_only_its_first_iterable(lines):
    before = body(*lines)
    after = before.replace("1", "2")
    assert covering(before, after, 0) == (False, [(3, "the comprehension was empty")])
    assert covering(before, after, 3) == (True, [])


@pytest.mark.parametrize(
    ("lines", "old", "new"),
    [
        (("return print(", "    [],", ")"), "[]", "()"),
        (("return print(", "    end=(", "        x", "))"), "end", "sep"),
        (("return (", "    lambda a, b: (", "        a", "))"), "a, b", "b, a"),
        (("from math import floor as snap", "return snap(x)"), "floor", "ceil"),
    ],
)
def test_a_change_that_ran_hides_no_other(lines, old, new):
    before = body("return 1") + body(*lines).replace("convert", "unused")
    ran, gaps = covering(before, before.replace("1", "2").replace(old, new), 1)
    assert (ran, len(gaps)) == (True, 1)


@pytest.mark.parametrize(
    ("line", "ran"),
    [
        ("return abs(x)", True),
        ("return abs(x) if x else 0", True),
        ("return 0 if x else abs(x)", False),
        ("return x or abs(x)", False),
        ("return try_infer_value(x, on_failure=lambda: abs(x))", False),
        ("if not x: abs(x)", False),
        ("if abs(x) > 5: return 0", True),
    ],
)
def test_part_of_a_line_ran_only_if_its_own_branch_did(line, ran):
    frontend = version(body(line))
    column = 5 + line.index("abs(x)")
    span = Span(Position(2, column), Position(2, column + len("abs(x)")))
    assert frontend.instrumented("a.py").ran(span, run(frontend, 1)["a.py"]) == ran


@pytest.mark.parametrize(("line", "ran"), [(1, True), (4, False), (5, True)])
def test_a_fix_is_not_exercised_if_one_of_its_edits_is_not(line, ran):
    frontend = version("import os\n" + body("if x > 5:", "    x += 1", "return x + 1"))
    found, edited = (Span(Position(each, 9), Position(each, 10)) for each in (5, line))
    assert frontend.instrumented("a.py").ran(found, run(frontend, 1)["a.py"], [edited]) == ran


@pytest.mark.parametrize(
    ("arguments", "gaps"),
    [
        ([0, 1], ["the condition was never true"]),
        ([0, 0], ["never ran"]),
        ([0, 1, 9], []),
    ],
)
def test_merged_jobs_have_the_gaps_of_one_job_with_all_their_models(arguments, gaps):
    before = body("if x:", "    return 1", "return 0")
    after = before.replace("return 1", "return 2 if x > 5 else 1")
    change = FrontendChange(version(before), version(after))
    model = ModelResult("model", "relax", "torch", "unchanged", "")

    def job(*inputs):
        ran = Coverage(run(change.base, *inputs), run(change.head, *inputs))
        gaps, inner = (
            in_order(Gap(file, lines[0], lines[-1], what) for file, lines, what in each)
            for each in (change.gaps(ran), change.inner_gaps(ran))
        )
        return Validation([model], gaps, not_reached=inner)

    merged = merge([job(each) for each in arguments])
    assert [each.what for each in merged.not_run] == gaps
    assert merged.not_run == job(*arguments).not_run


def test_comments_docstrings_and_layout_are_no_change():
    after = body('"""Adds."""', "return (x +  # One.", "        1)")
    assert (
        FrontendChange(version(body('"Old."', "return x + 1")), version(after)).files_with_new_code
        == []
    )


def test_awkward_syntax_keeps_its_meaning():
    code = """
        from __future__ import annotations
        import contextlib
        class Box:
            "Stays a docstring."
            size = lambda self, é="é": len(é) if-1 else(0)
        def walk(x):
            "So does this."
            global seen
            seen = yield from (n for n in range(x) if n or not n)
            while (x := x - 1) > 0: yield x; continue
            else: yield f"{x if x else 'none'!r:>{x or 1}}"
        def convert(x):
            with contextlib.nullcontext(1) as a, contextlib.nullcontext(2) as b: total = a + b
            for n in *walk(x), 5: total = [total, n]
            match x:
                case 0 | 1 if x and total: return total
                case _: return Box().size(), Box.__doc__, walk.__doc__, total
        """
    assert len(run(version(code), 1, 3)["a.py"]) > 15


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        pytest.param(
            ["if x:", "    x = 1", "return x"],
            ["if x:", "    x = 1", "else:", "    x = 2", "return x"],
            [5],
            id="not-the-else",
        ),
        pytest.param(
            ["return max(", "    x,", "    1,", ")"],
            ["return max(", "    x,", "    2,", ")"],
            [4],
            id="not-the-start-of-the-statement",
        ),
        pytest.param(
            ["return (", "    1", "    if x else 2", ") + 1"],
            ["return (", "    1", "    if not x else 2", ") + 1"],
            [4],
            id="not-the-arms-of-the-test",
        ),
        pytest.param(
            [*["x = x"] * 300, "x += 1", "x = x", "x += 1"],
            ["x -= 1", *["x = x"] * 300, "x += 2", "x = x", "x += 2"],
            [2, 303, 305],
            id="not-a-common-line-between-two-edits",
        ),
    ],
)
def test_the_lines_that_count_as_changed(before, after, lines):
    change = FrontendChange(version(body(*before)), version(body(*after)))
    ran = Coverage(run(change.base, 0, 1), run(change.head, 0, 1))
    assert change.lines_run(ran) == {f"a.py:{each}" for each in lines}


@pytest.mark.parametrize("is_added", [True, False])
def test_a_copy_of_a_function_leaves_the_original_untouched(is_added):
    def function(name, first):
        return f"@id\ndef {name}(x):\n    {first}\n    if x:\n        return 1\n    return 2\n\n"

    rest = function("third", "x = 3") + body("return x")
    one = function("first", "x = 1") + rest
    two = function("first", "x = 1") + function("second", "x = 2") + rest
    change = FrontendChange(*map(version, (one, two) if is_added else (two, one)))
    assert {each.place.function for each in change.touched} == {"second"}
