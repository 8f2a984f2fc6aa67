"""A strict stand-in for GitHub on loopback, serving one real git repository.

It shares no code with the bot, so that it can disagree with it.
"""

import itertools
import json
import os
import re
import subprocess
import threading
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

REPOSITORY = "acme/frontends"
BOT = "github-actions[bot]"
TOKEN = "ghs_0123secret"
HTML = {"Content-Type": "text/html"}
SIGN_IN_PAGE = f"<html>Sign in, {TOKEN}\n::error::obeyed\n##[error]obeyed</html>".encode()


class Refusal(Exception):
    def __init__(self, status, message, *errors, headers=None):
        self.answer = status, {"message": message, "errors": list(errors)}, headers or {}


@dataclass
class Fault:
    """Strikes the next `times` requests that match. `after` lets each take effect first.

    It lets `spared` of them pass before that. A `page` is sent as it is, in place of a message.
    """

    request: str
    status: int = 502
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)
    times: int = 1
    after: bool = False
    hangs: bool = False
    action: object = None
    spared: int = 0
    page: bytes | None = None


class FakeGitHub:
    """Pull request 1 proposes `refs/pull/1/head` for `main`."""

    def __init__(self, origin):
        self.origin = origin
        self.prefix = ""
        self.state = "open"
        self.name = self.head_repository = REPOSITORY
        self.stale_base = None
        self.can_write = True
        self.files_with_huge_diff = set()
        self.faults = []
        self.requests = []
        self.reviews, self.comments, self.issue_comments = [], [], []
        self._fixed_text = cache(self._git_text)  # For commands that name commits by hash.
        self._ids = itertools.count(100)
        self._closing = threading.Event()
        handler = type("Handler", (_Handler,), {"github": self})
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def head(self):
        return self.origin.read(".git/refs/pull/1/head").strip()

    @property
    def writes(self):
        return [
            (verb, path)
            for verb, path, body in self.requests
            if verb != "GET" and not (body or {}).get("query", "").startswith("query")
        ]

    def record(self, into, user, **fields):
        id_ = next(self._ids)
        into.append({"id": id_, "node_id": f"N{id_}", "user": {"login": user}, **fields})
        return into[-1]

    def reply(self, comment, body="Intended."):
        kept = {key: comment[key] for key in ("path", "original_line", "original_commit_id")}
        self.record(self.comments, "contributor", body=body, in_reply_to_id=comment["id"], **kept)

    def answer(self, verb, url, headers, body):
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        self.requests.append((verb, path, body))
        if path == "/login":
            return 200, SIGN_IN_PAGE, HTML
        fault = next(
            (f for f in self.faults if f.times and re.search(f.request, f"{verb} {path}")), None
        )
        try:
            if headers.get("Authorization") != f"token {TOKEN}":
                raise Refusal(401, "Bad credentials")
            if fault is None:
                return self._route(verb, path, query, body)
            if fault.spared:
                fault.spared -= 1
                return self._route(verb, path, query, body)
            fault.times -= 1
            if fault.action:
                fault.action()
                return self._route(verb, path, query, body)
            if fault.after:
                self._route(verb, path, query, body)
            if fault.hangs:
                self._closing.wait()
            if fault.page is not None:
                return fault.status, fault.page, fault.headers
            raise Refusal(fault.status, fault.message, headers=fault.headers)
        except Refusal as refusal:
            return refusal.answer

    def _route(self, verb, path, query, body):
        if (verb, path) == ("POST", "/api/graphql" if self.prefix else "/graphql"):
            return 200, self._graphql(**body), {}
        start, old_start = (f"{self.prefix}/repos/{name}/" for name in (self.name, REPOSITORY))
        if start != old_start and path.startswith(old_start):
            moved = {"Location": self.url + path.replace(old_start, start)}
            raise Refusal(301 if verb == "GET" else 307, "Moved Permanently", headers=moved)
        if not path.startswith(start):
            raise Refusal(404, "Not Found")
        if verb != "GET" and not self.can_write:
            raise Refusal(403, "Resource not accessible by integration")
        result = self._resource([verb, *path.removeprefix(start).split("/")], query, body)
        if not isinstance(result, list):
            return 200, result, {}
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        link = f'<{self.url}{path}?per_page={size}&page={page + 1}>; rel="next"'
        headers = {"Link": link} if len(result) > page * size else {}
        return 200, result[(page - 1) * size : page * size], headers

    def _resource(self, request, query, body):  # noqa: C901 - one case a route
        match request:
            case ["GET", "pulls"]:
                wanted = query["head"] == self.head_repository.split("/")[0] + ":topic"
                return [self._pull()] if wanted and self.state == "open" else []
            case ["GET", "pulls", "1"]:
                return self._pull()
            case ["GET", "branches", name]:
                return {"commit": {"sha": self.origin.git("rev-parse", f"refs/heads/{name}")}}
            case ["GET", "compare", commits]:
                with suppress(subprocess.CalledProcessError):
                    merge_base = self.origin.git("merge-base", *commits.split("..."))
                    return {"merge_base_commit": {"sha": merge_base}}
            case ["GET", "pulls", "1", "files"]:
                patches = self._patches(self.head).items()
                return [{"filename": name, **({"patch": p} if p else {})} for name, p in patches]
            case ["GET", "pulls", "1", "comments"]:
                return [self.as_listed(each) for each in self.comments]
            case ["GET", "pulls", "1", "reviews"]:
                return self.reviews
            case ["GET", "issues", "1", "comments"]:
                return self.issue_comments
            case ["POST", "pulls", "1", "reviews"]:
                return self._create_review(**body)
            case ["POST", "issues", "1", "comments"]:
                return self.record(self.issue_comments, BOT, body=_sized(body["body"]))
            case ["PATCH", "issues", "comments", id_]:
                return _edited(_find(self.issue_comments, id_), **body)
            case ["PATCH", "pulls", "comments", id_]:
                return _edited(_find(self.comments, id_), **body)
            case ["DELETE", "issues", "comments", id_]:
                return self.issue_comments.remove(_find(self.issue_comments, id_))
            case ["DELETE", "pulls", "comments", id_]:
                return self.comments.remove(_find(self.comments, id_))
            case ["DELETE", "pulls", "1", "reviews", id_]:
                draft = _find(self.reviews, id_)
                _require(draft["state"] == "PENDING", "Not a pending review")
                self.reviews.remove(draft)
                return draft
        raise Refusal(404, "Not Found")

    def _pull(self):
        base = self.stale_base or self.origin.git("rev-parse", "main")
        return {
            "number": 1,
            "state": self.state,
            "base": {"sha": base, "ref": "main", "repo": {"full_name": self.name}},
            "head": {"sha": self.head, "repo": {"full_name": self.head_repository}},
        }

    def _graphql(self, query, variables):
        if re.fullmatch(r"query \{ viewer \{ login \} \}", query):
            return {"data": {"viewer": {"login": BOT}}}
        names = re.findall(r"deletePullRequestReviewComment\(input: \{id: \$(\w+)\}\)", query)
        if not names or not self.can_write:
            return {"errors": [{"type": "FORBIDDEN", "message": "Resource not accessible"}]}
        doomed = {variables[name] for name in names}
        missing = doomed - {each["node_id"] for each in self.comments}
        self.comments[:] = [each for each in self.comments if each["node_id"] not in doomed]
        errors = [{"type": "NOT_FOUND", "message": f"No node {each}"} for each in missing]
        data = {e: None if variables[e] in missing else {"clientMutationId": None} for e in names}
        return {"data": data, **({"errors": errors} if errors else {})}

    def _create_review(self, commit_id, event, body, comments):
        _require(event == "COMMENT" and _sized(body), "A comment review needs a body")
        in_pull = self.origin.git("rev-list", f"main..{self.head}").split()
        _require(commit_id in in_pull, "The commitOID is not part of the pull request")
        drafts = [r for r in self.reviews if (r["state"], r["user"]["login"]) == ("PENDING", BOT)]
        _require(not drafts, "User can only have one pending review per pull request")
        patches = self._patches(commit_id)
        for comment in comments:
            _check_comment(comment, patches.get(comment["path"]))
        for comment in comments:
            place = {"original_line": comment["line"], "original_commit_id": commit_id}
            self.record(self.comments, BOT, **comment, **place)
        return self.record(self.reviews, BOT, state="COMMENTED", body=body)

    def _patches(self, head):
        """Each changed file's hunks, by its name at `head`."""
        diff = ("diff", "--find-renames", f"main...{head}")
        names = self.origin.git(*diff, "--name-only", "-z").split("\0")[:-1]
        parts = re.split(r"(?m)^diff --git ", self._git_text(*diff))[1:]
        return {
            name: "" if name in self.files_with_huge_diff else "".join(part.partition("@@ -")[1:])
            for name, part in zip(names, parts, strict=True)
        }

    def takes_comment(self, path, line):
        comment = {"path": path, "line": line, "side": "RIGHT", "body": "Here?"}
        with suppress(Refusal):
            _check_comment(comment, self._patches(self.head).get(path))
            return True
        return False

    def as_listed(self, comment):
        """Where it is now. An outdated one has no lines."""
        last = self.line_now(comment, comment.get("original_line"))
        first = comment.get("start_line") and self.line_now(comment, comment["start_line"])
        if last is None or ("start_line" in comment and first is None):
            first = last = None
        return {**comment, "start_line": first, "line": last}

    def line_now(self, comment, line):
        """None once the line has been edited, or its file renamed."""
        commits = comment["original_commit_id"], self.head
        diff = self._fixed_text("diff", "-U0", *commits, "--", f":(literal){comment['path']}")
        shifted = line
        for start, old, new in re.findall(r"(?m)^@@ -(\d+),?(\d*) \+\d+,?(\d*) @@", diff):
            start, old, new = int(start), int(old or 1), int(new or 1)
            if start <= line < start + old:
                return None
            shifted += (new - old) * (start < line)
        return shifted

    def _git_text(self, *arguments):
        output = subprocess.check_output(["git", *arguments], cwd=self.origin.root)
        return output.decode(errors="replace")

    def serve_git(self, verb, url, headers, body):
        """The repository is private, and takes exactly one Authorization header."""
        secret = b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        if headers.get_all("Authorization") != [f"basic {secret}"]:
            return 401, {}, b""
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.origin.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": verb,
            "PATH_INFO": "/.git" + urlsplit(url).path.removeprefix(f"/{REPOSITORY}"),
            "QUERY_STRING": urlsplit(url).query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], env=environment, input=body)
        head, _, content = output.partition(b"\r\n\r\n")
        return 200, dict(line.split(": ", 1) for line in head.decode().splitlines()), content


def _check_comment(comment, patch):
    known = {"path", "body", "line", "side", "start_line", "start_side"}
    _require(comment.keys() <= known and _sized(comment["body"]), "Unknown key")
    _require(("start_line" in comment) == ("start_side" in comment), "start_side is missing")
    _require({comment["side"], comment.get("start_side", "RIGHT")} == {"RIGHT"}, "Wrong side")
    _require(comment.get("start_line", 0) < comment["line"], "start_line must precede line")
    first, last = comment.get("start_line", comment["line"]), comment["line"]
    for hunk in re.split(r"(?m)^@@ -[\d,]+ \+", patch or "")[1:]:
        header, *rows = hunk.split("\n")
        numbers = itertools.count(int(re.match(r"\d+", header)[0]))
        lines = [None if r[0] == "-" else next(numbers) for r in rows if r and r[0] != "\\"]
        if first in lines and last in lines:
            spans_deletion = None in lines[lines.index(first) : lines.index(last)]
            is_suggestion = re.search(r"(?m)^```+suggestion$", comment["body"])
            return _require(not (spans_deletion and is_suggestion), "Suggestion on deleted lines")
    return _require(False, "Pull request review thread line must be part of the diff")


def _require(condition, complaint):
    if not condition:
        raise Refusal(422, "Unprocessable Entity", complaint)


def _sized(body):
    _require(len(body.encode()) <= 65536, "Body is too long (maximum is 65536 characters)")
    return body


def _edited(comment, body):
    comment["body"] = _sized(body)
    return comment


def _find(items, id_):
    for item in items:
        if item["id"] == int(id_):
            return item
    raise Refusal(404, "Not Found")


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = self.command, self.path, self.headers
        if self.path.startswith(f"/{REPOSITORY}/"):
            status, headers, content = self.github.serve_git(*request, body)
        else:
            status, data, headers = self.github.answer(*request, json.loads(body or "null"))
            status, data = (204, b"") if data is None else (status, data)
            content = data if isinstance(data, bytes) else json.dumps(data).encode()
            # Without it, `requests` guesses the encoding, and now and then takes Shift JIS.
            headers = {"Content-Type": "application/json; charset=utf-8", **headers}
        try:
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:  # The client gave up.
            pass

    do_GET = do_POST = do_PATCH = do_DELETE = respond

    def log_message(self, *arguments):
        pass
