"""The models. Their weights and inputs come from torch's seeded generator."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .subject import Subject


def make(name: str, ir: str, route: str) -> Subject:
    from . import detectors, probes, user

    if ".py:" in name:
        return user.make(name)
    if name in detectors.BUILDERS:
        return detectors.make(name, ir)
    return probes.make(name, ir, route)
