"""The `Source` of ONNX cases."""

from __future__ import annotations

from typing import Iterator, Sequence

import numpy as np

from ..case import MISFITS, Case, NoCases, Source
from .cases import make_case
from .describing import size
from .drawing import draw_case
from .schemas import known_opsets
from .seeds import tested_nodes
from .simplifying import steps


class OnnxSource(Source):
    def self_test(self) -> None:
        # Bypass drawing, which would take any error for an invalid node.
        make_case(tested_nodes("Neg")[0])

    def case(self, operator: str, opsets: Sequence[int], number: int) -> Case:
        known = known_opsets(operator)
        if not known:
            raise NoCases("neither ONNX nor ONNX Runtime has a schema for it")
        allowed = [each for each in known if not opsets or each in opsets]
        if not allowed:
            raise NoCases("ONNX does not define it at these opsets")
        with np.errstate(all="ignore"):
            return draw_case(operator, allowed, number)

    def simpler(self, case: Case) -> Iterator[Case]:
        seen = set()
        for step in steps(case.recipe):
            try:
                with np.errstate(all="ignore"):
                    recipe = step()
                    if size(recipe) >= case.size:
                        continue
                    found = make_case(recipe)
            except MISFITS:
                continue
            key = (found.code, *(each.tobytes() for each in found.examples[0].inputs))
            # A required case must not shrink to one whose failure would not count.
            if found.size < case.size and found.is_optional <= case.is_optional and key not in seen:
                seen.add(key)
                yield found
