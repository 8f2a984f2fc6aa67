"""What the author may have meant by a name that TVM lacks."""

import re
from difflib import get_close_matches

from ._package import Missing, Package

# Code that was ported from Relay keeps these, and spelling does not lead to the new names.
_RELAY_NAMES = {
    "cast": "astype",
    "concatenate": "concat",
    "dense": "linear",
    "reverse": "flip",
    "transpose": "permute_dims",
}
_RELAX_NAMESPACES = ("tvm.relax", "tvm.relax.op", "tvm.relax.op.nn", "tvm.relax.op.vision")
_SIMILAR_ENOUGH = 0.85


def meant_by(package: Package, missing: Missing) -> str | None:
    owner, name, _ = missing
    candidates = []
    if owner in _RELAX_NAMESPACES:
        candidates += [f"{each}.{_RELAY_NAMES.get(name, name)}" for each in _RELAX_NAMESPACES]
    similar = get_close_matches(name, package.names(owner), cutoff=_SIMILAR_ENOUGH)
    if not _differ_only_in_digits(similar[:2]):
        candidates += [f"{owner}.{each}" for each in similar]
    for candidate in candidates:
        if not isinstance(package.resolve(candidate), Missing):
            return candidate
    return None


def _differ_only_in_digits(names: list[str]) -> bool:
    """Nothing tells which of `pool2d` and `pool3d` was meant by `pool`."""
    return len(names) > 1 and len({re.sub(r"\d", "", each) for each in names}) == 1
