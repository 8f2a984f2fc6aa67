"""Compares a compiled case's outputs with the right results, or with another version's."""

from __future__ import annotations

import pickle
from typing import Any, Callable, Iterator

from .arrays import flatten_outputs, shown
from .cases.case import Case, Example
from .cases.files import packed, read_case, unpacked
from .cases.models.evidence import why_no_evidence
from .compare import Differences, Fault, compare
from .protocol import PICKLE_PROTOCOL, Aspect, CompareOutputs, Mismatch, Results

# A result is wrong only this far outside the tolerance, so that rounding cannot tip a verdict.
MARGIN = 3


def assess(case: Case, main: Callable[[list[Any]], Any]) -> Results:
    """Run every example. For each output's values and dtype, keep the first clear mismatch."""
    mismatches: dict[Aspect, Mismatch] = {}
    largest_error, is_blank, saved = 0.0, False, []
    for example in case.examples:
        outputs = flatten_outputs(main(example.inputs))
        saved.append(list(map(packed, outputs)))
        faults, error = _compare(case, example, outputs)
        largest_error = max(largest_error, error)
        clear = _compare(case, example, outputs, MARGIN).faults if faults else []
        for fault in (*clear, *faults):
            is_marginal, known = fault not in clear, mismatches.get((fault.output, fault.aspect))
            if known is None or (known.is_marginal and not is_marginal):
                found = _mismatch(fault, example, outputs)._replace(is_marginal=is_marginal)
                mismatches[found.where] = found
        wrong = (outputs[e.output : e.output + 1] for e in clear if e.aspect == "values")
        is_blank |= any(why_no_evidence(each, 0) for each in wrong if each)
    # A model has hundreds of parts, and only a wrong one's outputs are looked at again.
    data = b"" if case.is_part and not mismatches else pickle.dumps(saved, PICKLE_PROTOCOL)
    return Results(list(mismatches.values()), largest_error, is_blank, data)


def compare_outputs(request: CompareOutputs) -> Iterator[bool]:
    """Whether two versions agree. Neither is known to be right, so compare in both directions."""
    for file, *versions in request.items:
        case = read_case(file)
        first, second = ([list(map(unpacked, e)) for e in pickle.loads(v)] for v in versions)
        yield not any(
            _compare(case, Example(example.inputs, one), other).faults
            for example, *pair in zip(case.examples, first, second)
            for one, other in (pair, pair[::-1])
        )


def _compare(case: Case, example: Example, outputs: list[Any], margin: float = 1) -> Differences:
    inputs, expected = example
    limits = margin, case.slack, case.narrowest, case.roundings
    return compare(expected, outputs, case.detections, inputs, *limits)


def _mismatch(fault: Fault, example: Example, outputs: list[Any]) -> Mismatch:
    right, wrong = example.expected, outputs
    if len(right) == len(wrong):
        right, wrong = [right[fault.output]], [wrong[fault.output]]
    has_shape = [each.shape for each in right] == [each.shape for each in wrong]
    kind = f"wrong-{fault.aspect}" if has_shape else "wrong-shape"
    first = min(fault.places, default=0)
    texts = shown(example.inputs), shown(right, first), shown(wrong, first)
    output, aspect, text, distance, places, is_bias = fault
    return Mismatch(output, aspect, kind, text, *texts, *distance, places, is_bias)
