"""This process's connection to the host, and the stage that it has reached."""

from __future__ import annotations

from typing import Any

from .protocol import Stage, encode

_connection: Any = None
_stage = "load"


class UserError(Exception):
    """What was asked cannot be done. The message is a sentence for the user."""


def connect(to: Any) -> None:
    global _connection
    _connection = to


def connection() -> Any:
    return _connection


def send(message: object) -> None:
    _connection.send_bytes(encode(message))


def reset_stage() -> None:
    """Every request starts at this stage."""
    global _stage
    _stage = "load"


def begin_stage(name: str) -> None:
    global _stage
    if name != _stage:
        _stage = name
        send(Stage(name))


def current_stage() -> str:
    return _stage
