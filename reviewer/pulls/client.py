"""Requests to GitHub through PyGithub, retried only where that cannot post anything twice."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any

from github import Auth, Github, GithubException, RateLimitExceededException

from reviewer.errors import ReviewerError

MAX_RATE_LIMIT_WAIT = 300
_ATTEMPTS = 3


class RefusedError(ReviewerError):
    """The token may not do this. GitHub also says so by denying that the thing exists."""


class RejectedError(ReviewerError):
    """GitHub did not accept what was sent."""


class UnclearError(ReviewerError):
    """There was no proper answer, so a write may or may not have happened."""


class Client:
    """Gives plain JSON: PyGithub's objects spend a request on each key that a listing left out."""

    def __init__(self, api_url: str, token: str, timeout: int) -> None:
        self._token = token
        self._timeout = timeout
        self._waited = 0.0
        # PyGithub's own retry would send a review up to 11 times. A run makes few requests,
        # so its pauses between them are not needed.
        self._requester = Github(
            auth=Auth.Token(token),
            base_url=api_url.rstrip("/"),
            timeout=timeout,
            user_agent="tvm-reviewer",
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    def get(self, path: str, **parameters: object) -> Any:
        return self._rest("GET", path, parameters)[1]

    def pages(self, path: str, **parameters: object) -> Iterator[Any]:
        """Every item of a listing."""
        for page in count(1):
            headers, items = self._rest("GET", path, {**parameters, "per_page": 100, "page": page})
            yield from items
            if 'rel="next"' not in headers.get("link", ""):
                return

    def write(self, verb: str, path: str, body: Mapping[str, Any] | None = None) -> None:
        """A POST is sent once. After an `UnclearError`, look before sending it again."""
        self._rest(verb, path, body=body)

    def graphql(self, query: str, variables: dict[str, Any]) -> Any:
        """For queries, and mutations that can be repeated."""
        answer = self._repeat("GraphQL", lambda: self._requester.graphql_query(query, variables))
        return answer[1]["data"]

    def let_settle(self) -> None:
        """GitHub may go on with a request after its gateway has given up on it."""
        time.sleep(self._timeout / 3)

    def _rest(
        self, verb: str, path: str, parameters: dict[str, Any] | None = None, body: object = None
    ) -> Any:
        send = self._send if verb == "POST" else self._repeat
        request = self._requester.requestJsonAndCheck
        return send(f"{verb} {path}", lambda: request(verb, path, parameters, input=body))

    def _repeat(self, name: str, request: Callable[[], Any]) -> Any:
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._send(name, request)
            except UnclearError:
                self.let_settle()
        return self._send(name, request)

    def _send(self, name: str, request: Callable[[], Any]) -> Any:
        while True:
            try:
                return request()
            except GithubException as error:
                if (seconds := _rate_limit_wait(error)) is None:
                    raise self._explain(name, error) from None
                self._wait(seconds)
            except (OSError, ValueError) as error:  # From `requests`, or half a JSON answer.
                raise UnclearError(self._redact(f"{name} got no answer: {error}")) from None

    def _wait(self, seconds: float) -> None:
        self._waited += seconds
        if self._waited > MAX_RATE_LIMIT_WAIT:
            raise ReviewerError(
                f"GitHub's rate limit lifts in {seconds:.0f} s, and reviewer waits"
                f" {MAX_RATE_LIMIT_WAIT} s in all; run the job again later"
            )
        time.sleep(seconds)

    def _explain(self, name: str, error: GithubException) -> ReviewerError:
        data = error.data if isinstance(error.data, dict) else {}
        details = (e.get("message") if isinstance(e, dict) else e for e in data.get("errors") or ())
        cause = "; ".join(str(each) for each in (data.get("message"), *details) if each)
        message = self._redact(f"GitHub answered {name} with {error.status} {cause}".rstrip())
        if error.status == 401:
            return ReviewerError(f"{message}. The token is wrong or has expired")
        if error.status in (403, 404):
            needs = "`pull-requests: write` and `contents: read`"
            return RefusedError(f"{message}. The job needs {needs}")
        return (UnclearError if error.status >= 500 else RejectedError)(message)

    def _redact(self, text: str) -> str:
        return text.replace(self._token, "***")


def _rate_limit_wait(error: GithubException) -> float | None:
    headers = error.headers or {}
    retry_after, reset = (str(headers.get(k, "")) for k in ("retry-after", "x-ratelimit-reset"))
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    is_limited = (
        isinstance(error, RateLimitExceededException)
        or error.status == 429
        or (error.status == 403 and (is_spent or retry_after))
        or (error.status == 400 and "RATE_LIMIT" in str(error.data))  # GraphQL's way.
    )
    if not is_limited:
        return None
    if retry_after.isdigit():
        return max(int(retry_after), 1)
    return max(int(reset) - time.time(), 0) + 1 if is_spent and reset.isdigit() else 60
