"""PyTorch's signatures, from the data that scripts/aten_schemas.py writes."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..._wording import joined

SCRIPTED = "aten::"
# PyTorch's argument parser takes these for any operator, and `torch.fx` records them as written.
_NUMPY_NAMES = {
    "dim": ("axis",),
    "keepdim": ("keepdims",),
    "input": ("x", "a", "x1"),
    "other": ("x2",),
}


class Parameter(NamedTuple):
    """`position` is None if it is keyword-only. `default` is source text, or None if required."""

    name: str
    position: int | None
    default: str | None
    is_always_keyword: bool

    def may_be_among(self, count: int) -> bool:
        """Whether it can be one of that many positional arguments."""
        return self.position is not None and self.position < count


Signature = dict[str, Parameter]


class Target(NamedTuple):
    """What a key of a convert map stands for.

    `torch.export` names one overload, as in "elu.default", and puts each argument where the schema
    has it. `torch.fx` gives a bare name, which may be any overload, called as the model wrote it.
    TorchScript's "aten::elu" may be any overload too, but has every argument, all by position.
    """

    key: str
    signatures: tuple[Signature, ...]

    @property
    def name(self) -> str:
        return self.key.removeprefix(SCRIPTED).partition(".")[0]

    @property
    def is_exported(self) -> bool:
        return "." in self.key

    @property
    def is_scripted(self) -> bool:
        return self.key.startswith(SCRIPTED)

    @property
    def is_bare(self) -> bool:
        return not self.is_exported and not self.is_scripted

    @property
    def most_arguments(self) -> int:
        return max(map(positional_count, self.signatures))

    def parameters(self, name: str) -> list[Parameter]:
        """The parameter of this name, in each signature that has one."""
        return [each[name] for each in self.signatures if name in each]

    def aliases(self, name: str) -> tuple[str, ...]:
        """The other keywords that a node may hold this argument under."""
        known = _NUMPY_NAMES.get(name, ()) if self.is_bare else ()
        return tuple(each for each in known if not self.parameters(each))

    def has_other_form(self, name: str) -> bool:
        """Whether Python has a way to call it that the schema misdescribes for this argument."""
        return name in _data()["other_forms"].get(self.key, "").split(", ")


@cache
def target(key: str) -> Target | None:
    data = _data()
    if key in data["overloads"]:
        return Target(key, (_parse(data["overloads"][key]),))
    if key in data["functions"]:
        return Target(key, (_parse(data["functions"][key], data["traced_keywords"].get(key, "")),))
    written = _overloads_by_name().get(key.removeprefix(SCRIPTED), [])
    if key.startswith(SCRIPTED):
        written = [each.replace("*, ", "") for each in written]
    return Target(key, tuple(map(_parse, written))) if written else None


def positional_count(signature: Signature) -> int:
    return sum(each.position is not None for each in signature.values())


def listed(keys: list[str]) -> str:
    """Operators for a message, with a count in place of a long tail."""
    names = [f"`{each}`" for each in dict.fromkeys(keys)]
    return joined([*names[:2], f"{len(names) - 2} more"] if len(names) > 3 else names)


def _parse(written: str, always_keywords: str = "") -> Signature:
    signature: Signature = {}
    is_positional = True
    for position, part in enumerate(filter(None, written.split(", "))):
        name, _, default = part.partition("=")
        if name == "*":
            is_positional = False
            continue
        signature[name] = Parameter(
            name,
            position if is_positional else None,
            default or None,
            is_always_keyword=name in always_keywords.split(", "),
        )
    return signature


@cache
def _overloads_by_name() -> dict[str, list[str]]:
    by_name = defaultdict(list)
    for key, written in _data()["overloads"].items():
        by_name[key.partition(".")[0]].append(written)
    return dict(by_name)


@cache
def _data() -> Any:
    import json

    return json.loads(Path(__file__).with_name("schemas.json").read_bytes())
