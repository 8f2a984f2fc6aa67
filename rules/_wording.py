"""Phrases that the messages of several rules share."""

from collections.abc import Iterable


def joined(words: Iterable[str], conjunction: str = "and") -> str:
    """One or more words, as in "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last
