"""Name what sets a recipe apart from the plainest call of its operator."""

from __future__ import annotations

from . import oracle
from .arguments import departures, is_enumeration
from .computed_sizes import is_computed
from .conditioning import has_large_integers
from .contexts import CONSTANTS
from .operands import data
from .recipe import Operand, Recipe, leaves
from .seeds import DECOMPOSED

_DTYPES = {"bool": "bools", "float16": "float16", "float32": "", "float64": "float64"}


def features(recipe: Recipe) -> frozenset[str]:
    """The recipe's features. `simplifying` has an early step that removes each."""
    call, operands = recipe.call, recipe.operands
    styles = {each.magnitude for each in operands if isinstance(each.magnitude, str)}
    held = [each for each in operands if each.origin in CONSTANTS and not is_built_in(recipe, each)]
    contexts = {
        "symbolic": recipe.growth,
        "constant": held,
        "computed size": any(map(is_computed, leaves(list(call.arguments.values())))),
        "long axis": recipe.length,
        "large values": has_large_integers(recipe) or styles - {"tiny"},
        "tiny values": "tiny" in styles,
        "non-finite": oracle.has_non_finite(recipe),
        "empty": not all(each.values.size for each in operands),
        "twice": recipe.twin,
        "operand read again": recipe.returns_operands or recipe.in_place == "operand",
        "consumed": recipe.consumer not in ("", oracle.SHAPE_ONLY),
        "in a branch": recipe.is_in_cond,
        # Not a feature if another overload is traced, which gives the operator only when
        # decomposed.
        "decomposed": DECOMPOSED in recipe.options and recipe.traced in ("", recipe.operator),
    }
    names = {name for name in contexts if contexts[name]}
    names.update(_DTYPES.get(each.dtype, "integers") for each in data(recipe))
    for each in departures(call):
        names.add(f"{each.name}={call.arguments[each.name]}" if is_enumeration(each) else each.name)
    return frozenset(names - {""})


def is_built_in(recipe: Recipe, operand: Operand) -> bool:
    """Whether a module's constructor takes it, so that it cannot be an input."""
    call = recipe.call
    built = [call.arguments.get(each.name) for each in call.parameters if not each.is_forward]
    return call.form == "module" and any(operand is each for each in leaves(built))
