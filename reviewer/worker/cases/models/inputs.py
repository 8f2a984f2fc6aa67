"""What a user's model is run on: the arrays and sizes that they gave, and choices for the rest."""

from __future__ import annotations

import re
import zlib
from itertools import islice, product
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

import numpy as np

from ...channel import UserError
from ...errors import summary
from ...protocol import Inputs

# Sizes to try, by what an axis probably is. Dimensions of one kind take a tuple's sizes in turn, so
# the first tuple makes them distinct. The others are for models that need equal or standard sizes.
_SIZES = {
    "batch": [(2, 4, 6, 8), (2,), (1,)],
    "channels": [(3, 5, 9), (3,), (1,)],
    "pixels": [(64, 96, 32, 128), (64,), (224,), (32,), (28,), (256,), (299,), (512,), (640,)],
    "length": [(7, 11, 13, 17, 19), (7,), (64,), (1,), (1024,), (16000,)],
}
_NAME = re.compile(r"[A-Za-z_]\w*")
_FORMULA = re.compile(r"[( ]*\w+[) ]*(?:(?:[-+*]|//?)[( ]*\w+[) ]*)+", re.ASCII)
_MOST_TRIES = 300
_RANK_OF_AN_IMAGE = 4


class Declared(NamedTuple):
    """A model's input. An unknown size is a name, and a `shape` of None has no known rank.

    `example` is used unless the user asks otherwise, and `usual_shape` is tried first. If it
    indexes a table, `rows` is that table's length. `hints` are the sizes of the weights that it is
    combined with, which are worth trying for its own unknown sizes.
    """

    name: str
    dtype: Any
    shape: Sequence[int | str] | None
    example: Any = None
    usual_shape: Sequence[int] = ()
    rows: int = 0
    hints: Sequence[int] = ()
    # It steers an operator, and its `example` is a sensible value where random ones are not.
    is_parameter: bool = False


def choose_inputs(
    declared: Sequence[Declared], asked: Inputs, run: Callable[[list[Any]], list[Any]]
) -> tuple[list[Any], list[Any], str]:
    """The first inputs that `run` accepts, its outputs, and a clause that says what was chosen."""
    given = _given_arrays(declared, asked)
    fixed = _fixed_sizes(declared, given, asked)
    drawn = [each for each in declared if each.name not in given]
    errors = []
    for sizes in islice(_candidates(drawn, fixed), _MOST_TRIES):
        inputs = [given[e.name] if e.name in given else _array(e, sizes) for e in declared]
        try:
            return inputs, run(inputs), _described(drawn, sizes)
        except Exception as error:
            errors.append((sizes, summary(error)))
    sizes, cause = errors[0] if errors else ({}, "no sizes were found that fit its formulas")
    advice = ""
    if len(sizes) > len(fixed):
        advice = f" with {_listed(sizes)}, or other sizes; give them with --dim or --inputs"
    raise UserError(f"the reference cannot run it{advice}: {cause}")


def dimension(name: str, axis: int, size: int, symbol: str = "") -> int | str:
    """A size for `Declared`. One that is unknown and has no `symbol` is named by its place."""
    return size if size > 0 else symbol if symbol.strip("?") else f"{name}:{axis}"


def _given_arrays(declared: Sequence[Declared], asked: Inputs) -> dict[str, Any]:
    if asked.file is None:
        return {}
    try:
        with np.load(asked.file) as archive:
            arrays = dict(archive)
    except Exception as error:
        raise UserError(f"--inputs is not an .npz file of arrays ({summary(error)})") from None
    # `np.savez` numbers the arrays that it is given no names for.
    known = {f"{prefix}{n}": e for prefix in ("arr_", "input") for n, e in enumerate(declared)}
    known.update((each.name, each) for each in declared)
    unknown = [each for each in arrays if each not in known]
    if unknown and (not asked.is_shared or len(unknown) == len(arrays)):
        names = ", ".join(f"`{each.name}`" for each in declared)
        raise UserError(f"it has no input `{unknown[0]}`; it takes {names or 'none'}")
    return {known[e].name: _fitted(arrays[e], known[e]) for e in arrays if e in known}


def _fitted(array: Any, declared: Declared) -> Any:
    name, dtype, shape = declared[:3]
    if shape is not None and (
        len(shape) != array.ndim
        or any(isinstance(one, int) and one != two for one, two in zip(shape, array.shape))
    ):
        wanted = ", ".join(map(str, shape))
        raise UserError(f"the input `{name}` has the shape {list(array.shape)}, not [{wanted}]")
    converted = array.astype(dtype) if array.dtype.kind in "biuf" else array
    is_rounded = array.dtype.kind == "f" and "float" in dtype.name
    if converted.dtype != dtype or not (is_rounded or np.array_equal(converted, array)):
        raise UserError(f"the input `{name}` has the dtype {array.dtype}, not {dtype}")
    return converted


def _fixed_sizes(
    declared: Sequence[Declared], given: Mapping[str, Any], asked: Inputs
) -> dict[str, int]:
    names = list(dict.fromkeys(name for each in declared for _, name in _unknown_axes(each)))
    for name, _ in asked.sizes:
        if name not in names and not asked.is_shared:
            known = ", ".join(f"`{each}`" for each in names)
            raise UserError(f"it has no dimension `{name}`; it has {known or 'no unknown size'}")
    sizes = {name: size for name, size in asked.sizes if name in names}
    for each in declared:
        if each.shape is None and each.name not in given:
            raise UserError(
                f"the rank of the input `{each.name}` is unknown; give it with --inputs"
            )
        for axis, name in _unknown_axes(each) if each.name in given else ():
            size = given[each.name].shape[axis]
            if sizes.setdefault(name, size) != size:
                raise UserError(f"`{name}` is {sizes[name]}, but {size} in the input `{each.name}`")
    return sizes


def _unknown_axes(declared: Declared) -> list[tuple[int, str]]:
    return [(axis, each) for axis, each in enumerate(declared.shape or ()) if isinstance(each, str)]


def _candidates(drawn: Sequence[Declared], fixed: Mapping[str, int]) -> Iterator[dict[str, int]]:
    kinds: dict[str, str] = {}
    usual: dict[str, int] = {}
    for each in drawn:
        for axis, name in _unknown_axes(each):
            if name not in fixed:
                kinds.setdefault(name, _kind(axis, len(each.shape or ())))
                usual.update({name: each.usual_shape[axis]} if each.usual_shape else {})
    if usual and len(usual) == len(kinds):
        yield {**fixed, **usual}
    # What the user fixed, such as the batch of one input, may have to hold for another.
    hints = [*fixed.values(), *(size for each in drawn for size in each.hints)]
    present = [each for each in _SIZES if each in kinds.values()]
    rows = [list(dict.fromkeys([*_SIZES[each], *((e,) for e in hints)])) for each in present]
    for choice in sorted(product(*(range(len(each)) for each in rows)), key=sum):
        sizes = dict(fixed)
        for kind, row in zip(present, (each[number] for each, number in zip(rows, choice))):
            names = (name for name in kinds if kinds[name] == kind)
            sizes.update((name, row[turn % len(row)]) for turn, name in enumerate(names))
        chosen = {name: _computed(name, sizes) for name in sizes if name not in fixed}
        if all(each > 0 for each in chosen.values()):
            yield {**sizes, **chosen}


def _kind(axis: int, rank: int) -> str:
    if axis == 0:
        return "batch"
    return "length" if rank < _RANK_OF_AN_IMAGE else "channels" if axis == 1 else "pixels"


def _computed(name: str, sizes: Mapping[str, int]) -> int:
    """Exporters name a size such as `past_length + 1` or `2*n`."""
    if not (_FORMULA.fullmatch(name) and all(each in sizes for each in _NAME.findall(name))):
        return sizes[name]
    try:
        return int(eval(_NAME.sub(lambda each: str(sizes[each.group()]), name), {}))
    except (SyntaxError, TypeError, ZeroDivisionError):
        return sizes[name]


def _array(declared: Declared, sizes: Mapping[str, int]) -> Any:
    name, dtype, example, rows = declared.name, declared.dtype, declared.example, declared.rows
    shape = tuple(sizes[each] if isinstance(each, str) else each for each in declared.shape or ())
    if example is not None:
        return example if example.shape == shape else np.resize(example, shape)
    generator = np.random.RandomState(zlib.crc32(name.encode()))
    if "float" in dtype.name:
        return np.asarray(generator.randn(*shape), dtype)
    low, high = (np.iinfo(dtype).min, 256 + np.iinfo(dtype).min) if _is_byte(dtype) else (0, 2)
    low, high = (0, min(rows, np.iinfo(dtype).max + 1)) if rows else (low, high)
    array = np.asarray(generator.randint(low, high, shape), dtype)
    # Include both ends of a table. Otherwise start and end with 1, in case this is a mask.
    array.flat[-1:], array.flat[:1] = (low, high - 1) if rows else (high - 1, high - 1)
    return array


def _is_byte(dtype: Any) -> bool:
    return dtype.name in ("int8", "uint8")


def _described(drawn: Sequence[Declared], sizes: Mapping[str, int]) -> str:
    used = {name: sizes[name] for each in drawn for _, name in _unknown_axes(each)}
    parts = [_listed(used)] if used else []
    parts += [f"`{each.name}` from 0 to {each.rows - 1}" for each in drawn if each.rows]
    parts += [f"`{e.name}={e.example.tolist()}`" for e in drawn if e.is_parameter]
    if all(each.example is not None and not each.is_parameter for each in drawn):
        return f"its example inputs, with {parts[0]}" if parts else ""
    return f"random inputs, with {', and '.join(parts)}" if parts else "random inputs"


def _listed(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"`{name}={size}`" for name, size in sizes.items())
