"""Failures that are the user's to mend, and so are shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class ReviewerError(Exception):
    """The command cannot do its job. The message names the cause."""


class UnreadableSourceError(ReviewerError):
    """One file cannot be read, decoded or parsed."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a sentence about a misspelt `word`: the nearest choice, or else all of them."""
    choices = sorted(known)
    if nearest := get_close_matches(word, choices, n=1):
        return f"did you mean `{nearest[0]}`?"
    return f"choose from {', '.join(choices)}."
