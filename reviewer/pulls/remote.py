"""One pull request on GitHub: what the bot reads from it and writes to it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote

from reviewer.pulls import markers, shapes
from reviewer.pulls.client import Client, RefusedError, RejectedError, UnclearError
from reviewer.pulls.event import Branch, Event
from reviewer.pulls.hunks import Hunk, parse_hunks
from reviewer.pulls.ledger import Ledger, origin_of
from reviewer.pulls.model import Conversation, InlineComment, SummaryComment


class SupersededError(Exception):
    """The pull request is no longer what the event described. The message says how."""


class PullRequest:
    """It is open and at the event's head, or else `SupersededError` is raised."""

    def __init__(self, client: Client, event: Event) -> None:
        self.client = client
        self.head = event.head
        self._repository = f"/repos/{event.repository}"
        number = event.pull if isinstance(event.pull, int) else self._number_of(event.pull)
        base = self._if_current(f"{self._repository}/pulls/{number}")["base"]
        # Use the repository's current name: after a rename, PyGithub does not follow a redirected
        # write.
        self._repository = f"/repos/{base['repo']['full_name']}"
        self._pull = f"{self._repository}/pulls/{number}"
        self._issue = f"{self._repository}/issues/{number}"
        # The pull request's own `base.sha` can be older than what its author has merged in.
        branch = f"{self._repository}/branches/{quote(base['ref'], safe='')}"
        self.base: str = client.get(branch, shapes.BRANCH)["commit"]["sha"]

    def require_current(self) -> None:
        self._if_current(self._pull)

    def _if_current(self, path: str) -> Any:
        pull = self.client.get(path, shapes.PULL)
        if pull["state"] != "open":
            raise SupersededError("the pull request is closed")
        if pull["head"]["sha"] != self.head:
            raise SupersededError(f"the pull request has moved on to {pull['head']['sha'][:12]}")
        return pull

    def merge_base(self, first: str, second: str) -> str:
        path = f"{self._repository}/compare/{first}...{second}"
        return str(self.client.get(path, shapes.COMPARISON, per_page=1)["merge_base_commit"]["sha"])

    def merge_base_if_any(self, first: str, second: str) -> str | None:
        """None if GitHub lacks one of the commits, or they share no history."""
        try:
            return self.merge_base(first, second)
        except (RefusedError, RejectedError):
            return None

    def conversation(self) -> Conversation:
        comments = list(self.client.pages(f"{self._pull}/comments", shapes.INLINE_COMMENT))
        answered = {each.get("in_reply_to_id") for each in comments}
        inline = [
            InlineComment(
                each["id"],
                each["node_id"],
                subject,
                path=each["path"],
                lines=_lines(each),
                body=_body(each),
                is_answered=each["id"] in answered,
                origin=origin_of(
                    subject,
                    each.get("original_commit_id"),
                    each["path"],
                    each.get("original_line", 0),
                ),
            )
            for each in comments
            if (subject := markers.read_subject(_body(each)))
            and not each.get("in_reply_to_id")
            and self._is_own(each)
        ]
        summaries = self.summaries()
        reviews = [_body(each) for each in self._reviews() if each["state"] != "PENDING"]
        ledger = Ledger.latest([*(each.body for each in summaries), *reviews])
        return Conversation(inline, summaries, ledger)

    def summaries(self) -> list[SummaryComment]:
        return [
            SummaryComment(each["id"], _body(each))
            for each in self.client.pages(f"{self._issue}/comments", shapes.COMMENT)
            if _body(each).startswith(markers.SUMMARY) and self._is_own(each)
        ]

    def hunks(self) -> dict[str, list[Hunk]]:
        """The diff as GitHub sees it. A file whose diff it finds too large has no hunks."""
        try:
            files = list(self.client.pages(f"{self._pull}/files", shapes.FILE))
        except (RejectedError, UnclearError):
            # GitHub does not list the files of the largest diffs.
            return {}
        return {each["filename"]: parse_hunks(each.get("patch") or "") for each in files}

    def create_review(self, request: Mapping[str, Any]) -> None:
        self.client.write("POST", f"{self._pull}/reviews", request)

    def discard_own_draft(self) -> None:
        """Delete the bot's pending review, which would block a new one. A person's draft stays."""
        for each in self._reviews():
            if each["state"] == "PENDING":
                with self._unless_gone(each["id"], f"{self._pull}/reviews"):
                    self.client.write("DELETE", f"{self._pull}/reviews/{each['id']}")

    def edit_inline(self, id_: int, body: str) -> None:
        with self._unless_gone(id_, f"{self._pull}/comments"):
            self.client.write("PATCH", f"{self._repository}/pulls/comments/{id_}", {"body": body})

    def delete_inline(self, comments: Sequence[InlineComment]) -> None:
        """Delete them in one request. Resolving their threads would need `contents: write`."""
        ids = {f"c{number}": each.node_id for number, each in enumerate(comments)}
        parameters = ", ".join(f"${name}: ID!" for name in ids)
        deletions = " ".join(
            f"{name}: deletePullRequestReviewComment(input: {{id: ${name}}}) {{ clientMutationId }}"
            for name in ids
        )
        try:
            self.client.graphql(
                f"mutation({parameters}) {{ {deletions} }}", ids, dict.fromkeys(ids, dict)
            )
        except (RefusedError, RejectedError):
            # Some may be gone already, so delete the rest one by one.
            left = self._ids(f"{self._pull}/comments")
            for id_ in (each.id for each in comments if each.id in left):
                with self._unless_gone(id_, f"{self._pull}/comments"):
                    self.client.write("DELETE", f"{self._repository}/pulls/comments/{id_}")

    def create_summary(self, body: str) -> None:
        self.client.write("POST", f"{self._issue}/comments", {"body": body})

    def edit_summary(self, summary: SummaryComment, body: str) -> bool:
        """False if it has been deleted."""
        path = f"{self._repository}/issues/comments/{summary.id}"
        with self._unless_gone(summary.id, f"{self._issue}/comments"):
            self.client.write("PATCH", path, {"body": body})
            return True
        return False

    def delete_summary(self, summary: SummaryComment) -> None:
        with suppress(RefusedError):  # A concurrent run has deleted it.
            self.client.write("DELETE", f"{self._repository}/issues/comments/{summary.id}")

    @contextmanager
    def _unless_gone(self, id_: int, listing: str) -> Iterator[None]:
        """Ignore a refusal if the item no longer exists. A 404 may also mean a read-only token."""
        try:
            yield
        except RefusedError:
            if id_ in self._ids(listing):
                raise

    def _ids(self, listing: str) -> set[int]:
        return {each["id"] for each in self.client.pages(listing, shapes.COMMENT)}

    def _reviews(self) -> list[Any]:
        listed = self.client.pages(f"{self._pull}/reviews", shapes.REVIEW)
        return [e for e in listed if _body(e).startswith(markers.REVIEW) and self._is_own(e)]

    def _number_of(self, branch: Branch) -> int:
        owner = branch.repository.partition("/")[0]
        listed = self.client.pages(
            f"{self._repository}/pulls", shapes.PULL, head=f"{owner}:{branch.name}"
        )
        numbers = [
            each["number"]
            for each in listed
            if each["head"]["sha"] == self.head
            and (each["head"].get("repo") or {}).get("full_name") == branch.repository
        ]
        if not numbers:
            raise SupersededError(f"no open pull request is at {self.head[:12]}")
        return int(min(numbers))

    def _is_own(self, item: Any) -> bool:
        return bool(item.get("user")) and item["user"]["login"] == self._login

    @cached_property
    def _login(self) -> str:
        """The token's account. REST's `/user` is closed to the tokens of Actions and of apps."""
        data = self.client.graphql("query { viewer { login } }", {}, shapes.VIEWER)
        return str(data["viewer"]["login"])


def _body(item: Any) -> str:
    """An edit in the browser leaves CRLF."""
    return str(item.get("body") or "").replace("\r\n", "\n")


def _lines(comment: Any) -> range | None:
    last = comment.get("line")
    return range(comment.get("start_line") or last, last + 1) if last else None
