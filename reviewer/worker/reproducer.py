"""Writes a case as a test that needs only TVM and the model's own framework."""

from __future__ import annotations

import re
import textwrap
from itertools import zip_longest
from typing import Any, Iterator, Sequence

import numpy as np

from .arrays import shown
from .backends import BACKENDS
from .cases.case import Case, Example
from .cases.files import read_case
from .literals import expression, literal
from .protocol import TEST_NAME, Reproducer, WriteScript
from .routes import ROUTES
from .tolerance import ONE_WAY, absolute_tolerance, fewest_biased, relative_tolerance

_IMPORT = re.compile(r"(import|from) \S")
_HANG_SECONDS = 60
# Of a longer output, a script holds only both ends and the places that were wrong.
_MAX_CHECKED_WHOLE = 250
_CHECKED_AT_EACH_END = 8
_MAX_FORMATTED = 92
_TEMPLATE = """\
{imports}


def {name}():
{body}


if __name__ == "__main__":
    {name}()
"""


def write_script(request: WriteScript) -> Reproducer:
    case = read_case(request.file)
    lines = "\n".join(_steps(request, case)).split("\n")
    imports = {"import numpy as np", *filter(_IMPORT.match, lines)}
    body = "\n".join(line for line in lines if not _IMPORT.match(line))
    if "ml_dtypes." in body:
        imports.add("import ml_dtypes")
    script = _TEMPLATE.format(
        imports="\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line))),
        name=TEST_NAME,
        body=textwrap.indent(re.sub(r"\n{3,}", "\n\n", body.strip("\n")), "    "),
    )
    first = case.examples[0]
    # A model from a test gets no script: it needs files, and the test itself shows the failure.
    script = "" if case.is_small and case.files else script
    return Reproducer(script, case.summary, shown(first.inputs), shown(first.expected))


def _steps(request: WriteScript, case: Case) -> Iterator[str]:
    """The script's statements. The caller moves the imports among them to the top."""
    route, backend = ROUTES[request.ir][request.route], BACKENDS[request.ir]
    failure, target = request.failure, request.target
    hangs = failure is not None and failure.kind == "timeout"
    yield backend.flattening_code
    if hangs:
        yield f"import faulthandler\nfaulthandler.dump_traceback_later({_HANG_SECONDS}, exit=True)"
    is_whole_model = bool(case.folder) and not case.is_part
    if is_whole_model:
        yield f"from pathlib import Path\nfolder = Path({case.folder!a})"
    yield case.code.strip("\n")
    arguments = [*route.parameters, *(f"{name}={value!r}" for name, value in case.options.items())]
    yield f"from {route.package} import {route.function}"
    yield backend.importing_code(f"{route.function}({', '.join(arguments)})", case)
    yield backend.compiling_code(target)
    if is_whole_model:  # Its inputs and outputs are too large to write.
        return
    yield f"device = tvm.{'cuda' if target.architecture else 'cpu'}()"
    if target.architecture and failure and failure.stage == "compile":
        yield "if not device.exist:\n    return  # It compiles, and the rest needs a GPU."
    starting, call = backend.running_code(case)
    yield starting
    for example in case.examples:
        yield ""
        yield from _checks(case, example, call, request)
    if hangs:
        yield "faulthandler.cancel_dump_traceback_later()"


def _checks(case: Case, example: Example, call: str, request: WriteScript) -> Iterator[str]:
    inputs, expected = example
    arrays = "".join(textwrap.indent(f"{expression(each)},\n", "    ") for each in inputs)
    yield _assignment("inputs", f"[\n{arrays}]")
    yield f"outputs = arrays({call})"
    yield f"assert len(outputs) == {len(expected)}, len(outputs)"
    for number, (right, narrowest) in enumerate(zip_longest(expected, case.narrowest)):
        output = f"outputs[{number}]"
        if (number, "values") not in request.ignored:
            yield f"assert {output}.shape == {right.shape}, {output}.shape"
            checked, values = output, right
            if right.size > _MAX_CHECKED_WHOLE:
                ends = (e % right.size for e in range(-_CHECKED_AT_EACH_END, _CHECKED_AT_EACH_END))
                places = sorted({*ends, *(each for each in request.places if each < right.size)})
                yield _assignment("places", literal(np.array(places)))
                checked, values = f"{output}.flat[places]", right.flat[places]
            yield _assignment("right", literal(values))
            tolerance = relative_tolerance(right.dtype, inputs, narrowest)
            yield _comparison(checked, right, tolerance, case.slack)
            if number < len(case.roundings) and not request.failure:
                yield from _bias_check(output, right, *case.roundings[number])
        if (number, "dtype") not in request.ignored:
            yield f'assert {output}.dtype.name == "{right.dtype.name}", {output}.dtype'


def _assignment(name: str, arrays: str) -> str:
    """A formatter would give each number of a long array a line of its own."""
    is_long = "np.array(\n" in arrays or max(map(len, arrays.split("\n"))) > _MAX_FORMATTED
    return f"{name} = {arrays}{'  # fmt: skip' if is_long else ''}"


def _comparison(output: str, right: Any, tolerance: float, slack: float) -> str:
    if not tolerance and not slack:
        return f"np.testing.assert_array_equal({output}, right)"
    widen = "" if right.dtype.kind in "fc" else '.astype("float64")'
    limits = f"rtol={tolerance:g}, atol={absolute_tolerance(right, tolerance) + slack:.2g}"
    return f"np.testing.assert_allclose({output}{widen}, right{widen}, {limits})"


def _bias_check(output: str, right: Any, zero_point: int, places: Sequence[int]) -> Iterator[str]:
    fewest = fewest_biased(len(places))
    if len(places) < fewest:
        return
    yield "# These are far from a tie. A value may be a step off, but not always the same way."
    yield _assignment("places", literal(np.array(places)))
    yield _assignment("right", literal(right.flat[list(places)].astype("int64")))
    yield f"errors = np.sign({output}.flat[places] - right)"
    yield f"limit = max({fewest:.3g}, {ONE_WAY} * np.count_nonzero(errors))"
    yield f"for way in (1, np.sign(right), np.sign(right - ({zero_point}))):"
    yield '    assert abs((errors * way).sum()) < limit, f"the rounding is biased: {errors}"'
