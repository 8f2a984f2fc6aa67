"""Code whose own text is part of a result."""

from __future__ import annotations

import ast
from itertools import pairwise

from reviewer.api import Module

from ._code import names_in

ECHO_RISK = "The f-string shows the text of this expression, which changes."


def is_echoed(module: Module, node: ast.AST) -> bool:
    """Whether `node` may be in a field such as `f"{node=}"`."""
    texts = (each for each in module.syntax.ancestors(node) if isinstance(each, ast.JoinedStr))
    for before, field in (pair for each in texts for pair in pairwise(each.values)):
        # The parser makes the field's code and its `=` a part of the text before it.
        match before, field:
            case ast.Constant(str(text)), ast.FormattedValue(value) if text.rstrip().endswith("="):
                if all(each.id in text for each in names_in(value)):
                    return True
    return False
