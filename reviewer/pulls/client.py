"""Requests to GitHub through PyGithub, retried only where that cannot post anything twice."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from github import Auth, Github
from github.Requester import HTTPRequestsConnectionClass, HTTPSRequestsConnectionClass, Requester

from reviewer.errors import ReviewerError
from reviewer.pulls import shapes

MAX_RATE_LIMIT_WAIT = 300
_ATTEMPTS = 3
_SIGN_IN_REQUIRED = 511


class RefusedError(ReviewerError):
    """The token may not do this. GitHub also says so by denying that the thing exists."""


class RejectedError(ReviewerError):
    """GitHub did not accept what was sent."""


class UnclearError(ReviewerError):
    """There was no proper answer, so a write may or may not have happened."""


class ForeignAnswerError(ReviewerError):
    """Something other than the API answered. Its text may be anything, so none of it is shown."""

    def __init__(self, request: str, answer: str) -> None:
        super().__init__(
            f"{request} got {answer}, not an answer of GitHub's API. Check GITHUB_API_URL, and"
            " that no proxy or sign-in page stands in front of it"
        )


class _Answer(NamedTuple):
    status: int
    headers: Mapping[str, Any]
    text: str

    @property
    def data(self) -> Any:
        """The parsed JSON, or the raw text if it is not JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return self.text

    def __str__(self) -> str:
        if 300 <= self.status < 400:
            what = "a redirect"
        elif not self.text.strip():
            what = "an empty body"
        elif self.text.lstrip().startswith("<"):
            what = "a web page"
        else:
            what = "text that is not JSON" if self.data == self.text else "JSON of another shape"
        return f"{what} (status {self.status})"


class Client:
    """Gives plain JSON: PyGithub's objects spend a request on each key that a listing left out.

    Each request names the `shape` of its answer, and raises `ForeignAnswerError` on any other.
    """

    def __init__(self, api_url: str, token: str, timeout: int) -> None:
        self._token = token
        self._timeout = timeout
        self._waited = 0.0
        # A run makes few requests, so PyGithub's pauses between them are not needed.
        self._requester = Github(
            auth=Auth.Token(token),
            base_url=api_url.rstrip("/"),
            user_agent="tvm-reviewer",
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        # This connection has no retry. PyGithub's own would send a review up to 11 times.
        url = urlsplit(api_url)
        kind = HTTPRequestsConnectionClass if url.scheme == "http" else HTTPSRequestsConnectionClass
        self._connection = kind(url.hostname or "", url.port, timeout=timeout)
        self._connection.session.hooks["response"].append(_refuse_polling)

    def get(self, path: str, shape: object, **parameters: object) -> Any:
        return self._repeat("GET", path, shape, parameters).data

    def pages(self, path: str, shape: object, **parameters: object) -> Iterator[Any]:
        """Every item of a listing."""
        for page in count(1):
            answer = self._repeat(
                "GET", path, [shape], parameters | {"per_page": 100, "page": page}
            )
            yield from answer.data
            if 'rel="next"' not in answer.headers.get("link", ""):
                return

    def write(self, verb: str, path: str, body: Mapping[str, Any] | None = None) -> None:
        """A POST is sent once. After an `UnclearError`, look before sending it again."""
        send = self._send if verb == "POST" else self._repeat
        send(verb, path, shapes.WRITTEN, body=body)

    def graphql(self, query: str, variables: dict[str, Any], shape: object) -> Any:
        """For queries, and mutations that can be repeated."""
        url, body = self._requester.graphql_url, {"query": query, "variables": variables}
        return self._repeat("POST", url, {"data": shape}, body=body).data["data"]

    def let_settle(self) -> None:
        """Wait after a timeout, as GitHub may still be carrying out the request."""
        time.sleep(self._timeout / 3)

    def _repeat(
        self, verb: str, path: str, shape: object, parameters: Any = None, body: object = None
    ) -> _Answer:
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._send(verb, path, shape, parameters, body)
            except UnclearError:
                self.let_settle()
        return self._send(verb, path, shape, parameters, body)

    def _send(
        self, verb: str, path: str, shape: object, parameters: Any = None, body: object = None
    ) -> _Answer:
        is_graphql = path == self._requester.graphql_url
        name = "GraphQL" if is_graphql else f"{verb} {path}"
        while True:
            try:
                request = self._requester.requestJson
                answer = _Answer(*request(verb, path, parameters, None, body, self._connection))
            except (OSError, ValueError) as error:  # From `requests`.
                raise UnclearError(self._redact(f"{name} got no answer: {error}")) from None
            except RuntimeError:  # PyGithub follows a 301 only within the host, and not in circles.
                raise ForeignAnswerError(name, "a redirect (status 301)") from None
            status, data = answer.status, answer.data
            if is_graphql and status == 200 and shapes.fits(data, shapes.GRAPHQL_ERRORS):
                status, data = 400, {"message": "", "errors": data["errors"]}
            elif (verb, status) == ("DELETE", 204) or (status < 300 and shapes.fits(data, shape)):
                return answer
            refusal = data if status >= 400 and shapes.fits(data, shapes.REFUSAL) else {}
            # In an outage the body may be an HTML page.
            is_outage = status >= 500 and status != _SIGN_IN_REQUIRED
            if (seconds := _rate_limit_wait(status, answer.headers, refusal)) is not None:
                self._wait(seconds)
            elif refusal or is_outage:
                raise self._explain(name, status, refusal)
            else:
                raise ForeignAnswerError(name, str(answer))

    def _wait(self, seconds: float) -> None:
        self._waited += seconds
        if self._waited > MAX_RATE_LIMIT_WAIT:
            raise ReviewerError(
                f"GitHub's rate limit lifts in {seconds:.0f} s, and reviewer waits"
                f" {MAX_RATE_LIMIT_WAIT} s in all; run the job again later"
            )
        time.sleep(seconds)

    def _explain(self, name: str, status: int, data: Mapping[str, Any]) -> ReviewerError:
        errors = data["errors"] if isinstance(data.get("errors"), list) else ()
        details = (each.get("message") if isinstance(each, dict) else each for each in errors)
        cause = "; ".join(str(each) for each in (data.get("message"), *details) if each)
        message = self._redact(f"GitHub answered {name} with {status} {cause}".rstrip())
        if status == 401:
            return ReviewerError(f"{message}. The token is wrong or has expired")
        if status in (403, 404):
            needs = "`pull-requests: write` and `contents: read`"
            return RefusedError(f"{message}. The job needs {needs}")
        return (UnclearError if status >= 500 else RejectedError)(message)

    def _redact(self, text: str) -> str:
        return text.replace(self._token, "***")


def _refuse_polling(response: Any, **_: object) -> None:
    """After a 202 PyGithub would ask again without end. No request of the bot's gets one."""
    if response.status_code == 202:
        raise ForeignAnswerError("a request", str(_Answer(202, {}, response.text)))


def _rate_limit_wait(
    status: int, headers: Mapping[str, Any], data: Mapping[str, Any]
) -> float | None:
    retry_after, reset = (str(headers.get(k, "")) for k in ("retry-after", "x-ratelimit-reset"))
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    is_limited = (
        status == 429
        or (status == 403 and (is_spent or retry_after))
        or (status == 403 and Requester.isRateLimitError(data.get("message", "")))
        or (status == 400 and "RATE_LIMIT" in str(data))  # GraphQL reports it in the body.
    )
    if not is_limited:
        return None
    if retry_after.isdigit():
        return max(int(retry_after), 1)
    return max(int(reset) - time.time(), 0) + 1 if is_spent and reset.isdigit() else 60
