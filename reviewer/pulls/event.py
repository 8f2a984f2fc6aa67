"""What GitHub Actions tells a job about where it runs, and why."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from reviewer.errors import ReviewerError

_TRIGGERS = "run it `on: pull_request`, or on the `workflow_run` of such a workflow"


class Branch(NamedTuple):
    """Where a pull request comes from. `repository` is owner/name."""

    repository: str
    name: str


@dataclass(frozen=True)
class Event:
    """`pull` is a number, or a branch where GitHub gives none, as for a fork's `workflow_run`."""

    api_url: str
    server_url: str
    repository: str
    pull: int | Branch
    head: str
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Event:
        name, path = _variable("GITHUB_EVENT_NAME"), _variable("GITHUB_EVENT_PATH")
        try:
            pull, head = _subject(name, json.loads(Path(path).read_bytes()))
        except OSError as error:
            raise ReviewerError(f"the event in {path} cannot be read: {error.strerror}") from None
        except (ValueError, LookupError, TypeError):
            raise ReviewerError(f"{path} does not hold a `{name}` event") from None
        api_url, server_url = _variable("GITHUB_API_URL"), _variable("GITHUB_SERVER_URL")
        return cls(api_url, server_url, _variable("GITHUB_REPOSITORY"), pull, head, _token())


def _subject(name: str, payload: Any) -> tuple[int | Branch, str]:
    if name in ("pull_request", "pull_request_target"):
        return int(payload["pull_request"]["number"]), payload["pull_request"]["head"]["sha"]
    if name != "workflow_run":
        raise ReviewerError(f"a `{name}` event has no pull request to review; {_TRIGGERS}")
    run = payload["workflow_run"]
    if run["event"] != "pull_request":
        raise ReviewerError(
            f"the workflow that finished ran on `{run['event']}`, not for a pull request; give"
            " this job `if: github.event.workflow_run.event == 'pull_request'`"
        )
    return Branch(run["head_repository"]["full_name"], run["head_branch"]), run["head_sha"]


def _variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise ReviewerError(
        f"{name} is not set. In GitHub Actions, {_TRIGGERS}; elsewhere, use"
        " `reviewer pr --dry-run --base REV --head REV`"
    )


def _token() -> str:
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    if not token:
        raise ReviewerError(
            "there is no token; set the action's `token` input, or give the step"
            " `env: GITHUB_TOKEN: ${{ github.token }}`. A fork's run gets no secrets"
        )
    # `requests` would quote such a token in its complaint.
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise ReviewerError("GITHUB_TOKEN holds a space or a character that no token has")
    return token
