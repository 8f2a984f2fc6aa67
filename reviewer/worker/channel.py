"""This process's connection to the host, and the stage that it has reached."""

from __future__ import annotations

from typing import Any

from .protocol import Stage, encode

_connection: Any = None
_stage = "load"


class UserError(Exception):
    """What was asked cannot be done. The message is a sentence for the user."""


def connect(connection: Any) -> None:
    global _connection
    _connection = connection


def send(message: object) -> None:
    _connection.send_bytes(encode(message))


def begin_stage(name: str) -> None:
    global _stage
    _stage = name
    send(Stage(name))


def current_stage() -> str:
    return _stage
