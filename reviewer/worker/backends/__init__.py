"""Compiling and running, by the frontend's IR."""

from __future__ import annotations

from .backend import Backend, Compiled
from .relax import Relax
from .relay import Relay

__all__ = ["BACKENDS", "Compiled"]

BACKENDS: dict[str, Backend] = {"relax": Relax(), "relay": Relay()}
