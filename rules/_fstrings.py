"""Code whose own text is part of a result."""

from __future__ import annotations

import ast
import re

from reviewer.api import Module

ECHO_RISK = "The f-string shows the text of this expression, which changes."


def is_echoed(module: Module, node: ast.AST) -> bool:
    """Whether `node` may be in a field such as `f"{node=}"`."""
    text = module.syntax.enclosing(node, ast.JoinedStr)
    if text is None:
        return False
    return bool(re.search(r"(?<![=!<>])=\s*[}!:]", module.code(module.syntax.statement(text))))
