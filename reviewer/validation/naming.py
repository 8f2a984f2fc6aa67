"""Translates between operators as people write them and the keys of convert maps. Pure."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches

from reviewer.errors import ReviewerError
from reviewer.validation.trial import Subject

Keys = Mapping[str, Collection[str]]

_TORCHVISION = ("deform_conv2d", "nms", "ps_roi_align", "ps_roi_pool", "roi_align", "roi_pool")


def full_name(route: str, key: str) -> str:
    """An exported program's map has "div.Tensor", and TorchScript's has "aten::div"."""
    if route != "torch" or "." not in key:
        return key.replace("::", ".")
    return f"{'torchvision' if key.partition('.')[0] in _TORCHVISION else 'aten'}.{key}"


def choose_operators(
    words: Sequence[str], converted: Keys, framework: Callable[[str], Collection[str]]
) -> list[Subject]:
    """All that are `converted`, unless `words` name some. `framework` lists a route's operators."""
    if not words:
        return sorted(Subject(route, key) for route, keys in converted.items() for key in keys)
    chosen = set()
    for word in words:
        if not (found := _matches(word, converted)):
            raise _not_found(word, converted, {each: framework(each) for each in converted})
        chosen.update(found)
    return sorted(chosen)


def _matches(word: str, keys: Keys) -> list[Subject]:
    word = word.removeprefix("torch.ops.").replace("::", ".")
    found = [
        Subject(route, key)
        for route in keys
        for key in keys[route]
        if word in _spellings(route, key)
    ]
    library, name, *_ = *word.split("."), ""
    if found or library != "aten":
        return found
    # The maps of fx and TorchScript have no overloads, so look for the bare name.
    is_only_fx = list(keys) == ["fx"]
    wanted = Subject("fx", name) if is_only_fx else Subject("torch", f"aten::{name}")
    return [wanted] if wanted.name in keys.get(wanted.route, ()) else []


def _spellings(route: str, key: str) -> set[str]:
    name = full_name(route, key)
    if route != "torch" or "." not in name:
        return {name}
    library, operator, *_ = name.split(".")
    return {name, name.partition(".")[2], operator, f"{library}.{operator}"}


def _not_found(word: str, converted: Keys, defined: Keys) -> ReviewerError:
    routes = sorted({each.route for each in _matches(word, defined)})
    if routes:
        return ReviewerError(f"this frontend does not convert `{word}` by {' or '.join(routes)}")
    hint = _nearest(word, converted) or _nearest(word, defined)
    ending = f"; did you mean `{hint}`?" if hint else f" by {', '.join(converted)}"
    return ReviewerError(f"there is no operator `{word}`{ending}")


def _nearest(word: str, keys: Keys) -> str | None:
    names: Iterable[str] = (n for route in keys for e in keys[route] for n in _spellings(route, e))
    names = sorted(names)
    alike = [each for each in names if each.lower() == word.lower()]
    return next(iter(alike or get_close_matches(word, names, n=1)), None)
