"""The stored releases, and what it means to keep to one."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
RELEASES = sorted(path.parent for path in FOLDER.glob("*/api.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def load(release, name):
    return json.loads((release / f"{name}.json").read_text(encoding="utf-8"))


def losses(old, new, where="", *, reworded=()):
    """Each place where `new` lacks a key of `old`, or has another value.

    Under a key in `reworded`, one text is as good as another.
    """
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{where}/{key} is gone"
            elif not (key in reworded and type(value) is type(new[key]) is str):
                yield from losses(value, new[key], f"{where}/{key}", reworded=reworded)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{where}/{index}", reworded=reworded)
    elif type(old) is not type(new) or old != new:
        yield f"{where} was {old!r}, and is {new!r}"


def new_demands(old, new, where):
    """Each option or input that is new and has to be given."""
    return [f"{where}/{key} is required" for key in new if key not in old and new[key]["required"]]
