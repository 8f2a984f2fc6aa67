"""Backends: one class for each IR, Relax or Relay, that compiles and runs it on the CPU or CUDA."""

from __future__ import annotations

from .backend import Backend, Compiled
from .relax import Relax
from .relay import Relay

__all__ = ["BACKENDS", "Compiled"]

BACKENDS: dict[str, Backend] = {"relax": Relax(), "relay": Relay()}
