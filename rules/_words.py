"""The words that names are made of."""

import ast
import re

from reviewer.api import last_name

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words(name: str) -> set[str]:
    """`show` and `ir` for both `show_ir` and `ShowIR`."""
    return {word.lower() for word in _WORD.findall(name)}


def words_in(expression: ast.expr) -> set[str]:
    """The words of every name and string in `expression`."""
    texts = (last_name(node) or getattr(node, "value", None) for node in ast.walk(expression))
    return {word for text in texts if isinstance(text, str) for word in words(text)}
