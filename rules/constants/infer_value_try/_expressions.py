"""What only libcst knows of an expression: its own brackets, and where its lines break."""

import ast
import re
from typing import Any

import libcst as cst

# White space that no one writes, so that a line break can be told from a space.
_BREAK = "\f\t\f"


def is_enclosed(code: str) -> bool:
    return bool(cst.parse_expression(code).lpar)


def join_lines(code: str) -> str:
    """An expression on one line, without its comments or the commas that only closed a line."""
    joined = cst.parse_expression(f"[{code}\n]").visit(_MarkBreaks())
    marked = cst.Module([]).code_for_node(cst.ensure_type(joined, cst.List))
    marked = re.sub(f"(?<=[(\\[{{]){_BREAK}|{_BREAK}(?=[)\\]}}.])", "", marked)
    spaced = marked.replace(_BREAK, " ")[1:-1]
    tidy = re.sub(r",(?=[)\]}])", "", spaced)
    return tidy if _meaning(tidy) == _meaning(spaced) else spaced


def _meaning(code: str) -> str:
    return ast.dump(ast.parse(f"({code})"))


class _MarkBreaks(cst.CSTTransformer):
    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        is_continuation = (
            isinstance(updated_node, cst.SimpleWhitespace) and "\n" in updated_node.value
        )
        if is_continuation or isinstance(updated_node, cst.ParenthesizedWhitespace):
            return cst.SimpleWhitespace(_BREAK)
        return updated_node
