"""The stored samples, and what it means to keep to one."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent


def releases_with(name):
    return sorted(path.parent for path in FOLDER.glob(f"*/{name}.json"))


def each_release(name):
    """Run a test on each release that has a sample of this name."""
    return pytest.mark.parametrize("release", releases_with(name), ids=lambda folder: folder.name)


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
