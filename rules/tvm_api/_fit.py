"""Whether a file was written for another TVM than the installed one, which is then no evidence.

Code fits the TVM that its author ran it on, but for slips. So it is for another one if something
fails that is no slip, or more fails than slips would explain. Each file is judged by itself, and
gets the same answer whichever others are checked with it.
"""

import ast
from collections.abc import Mapping, Set

from reviewer.analysis.typos import is_typo

from ._package import Missing, Package
from ._suggestions import meant_by

_OPERATOR_PACKAGES = ("tvm.relax.op.", "tvm.relay.op.")
# They export operators too.
_IRS = ("tvm.relax", "tvm.relay")
_MAX_GUESSES = 2
_MAX_ENDING = 3


def cannot_load(missing: Mapping[ast.AST, Missing]) -> bool:
    """Whether an import would fail, or a whole subpackage such as `tvm.relay` is not there."""
    return any(isinstance(node, ast.alias) or each.owner == "tvm" for node, each in missing.items())


def is_beyond_slips(package: Package, missing: Set[Missing], miscalled: Set[str]) -> bool:
    """Names count once, since one slip may be copied to any number of places."""
    unexplained = {(each.owner, each.name) for each in missing if not _is_misspelt(package, each)}
    # Authors guess at operators and their parameters. Types and utilities are what releases move.
    if not all(_may_be_operator(*each) for each in unexplained):
        return True
    return len(unexplained) + len(miscalled) > _MAX_GUESSES


def _may_be_operator(owner: str, name: str) -> bool:
    return f"{owner}.".startswith(_OPERATOR_PACKAGES) or (owner in _IRS and name.islower())


def _is_misspelt(package: Package, missing: Missing) -> bool:
    is_close = any(_is_close(missing.name, each) for each in package.names(missing.owner))
    return is_close or meant_by(package, missing) is not None


def _is_close(typed: str, known: str) -> bool:
    """But for its case and one letter, or for a short ending."""
    short, long = sorted((typed, known), key=len)
    if long.startswith(short) and len(long) - len(short) <= _MAX_ENDING < len(short):
        return True
    return typed.lower() == known.lower() or is_typo(typed.lower(), known.lower())
