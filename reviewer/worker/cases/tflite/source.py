"""The `Source` of TFLite cases."""

from __future__ import annotations

from typing import Iterator, Sequence

from ..case import Case, Source
from .cases import draw_case
from .simplifying import simpler


class TfliteSource(Source):
    def self_test(self) -> None:
        draw_case("NEG", 0)

    def case(self, operator: str, opsets: Sequence[int], number: int) -> Case:
        return draw_case(operator, number)

    def simpler(self, case: Case) -> Iterator[Case]:
        return simpler(case)
