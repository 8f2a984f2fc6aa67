"""ONNX cases for an interpreter whose `onnx` may be too old to parse their text."""

from __future__ import annotations

import base64
import textwrap
from typing import Iterator, Sequence

from ..case import Case
from .cases import make_case
from .runtimes import parse
from .source import OnnxSource

_WIDTH = 88


class SerializedOnnxSource(OnnxSource):
    def case(self, operator: str, opsets: Sequence[int], number: int) -> Case:
        case = super().case(operator, opsets, number)
        # Only Relax's importer has this option.
        if case.recipe.keeps_params:
            case = make_case(case.recipe._replace(keeps_params=False))
        return _serialized(case)

    def simpler(self, case: Case) -> Iterator[Case]:
        return map(_serialized, super().simpler(case))


def _serialized(case: Case) -> Case:
    text = case.code.split('"""')[1].strip("\n")
    model = parse(text)
    data = textwrap.fill(base64.b64encode(model.SerializeToString()).decode(), _WIDTH)
    code = (
        f"import base64\nimport onnx\n\n{textwrap.indent(text, '# ')}\n"
        f'model = onnx.load_from_string(base64.b64decode("""\n{data}\n"""))\n'
    )
    return case._replace(code=code, names=[each.name for each in model.graph.input])
