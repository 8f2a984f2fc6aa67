"""Brings a pull request's commits into the job's clone, without checking anything out."""

from __future__ import annotations

import os
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

from reviewer.engine.last_parsed import mends_a_file
from reviewer.git import GitError, Repository
from reviewer.pulls.event import Event
from reviewer.pulls.remote import PullRequest
from reviewer.pulls.scope import Commits

# How much history to add to a shallow clone, to find the last version of a file that parsed.
_DEEPEN = "--deepen=50"


def job_clone() -> Repository:
    """In a container the workspace has another owner, so git must be told to trust it."""
    if workspace := os.environ.get("GITHUB_WORKSPACE"):
        here, top = Path.cwd(), Path(workspace).resolve()
        folders = [str(each) for each in (here, *here.parents) if each.is_relative_to(top)]
        os.environ.update(_config("safe.directory", *folders))
    try:
        return Repository.around(Path.cwd())
    except GitError as error:
        raise GitError(f"{error}. Run actions/checkout before this step") from None


def fetch_commits(repository: Repository, pull: PullRequest, event: Event) -> Commits:
    if repository.is_shallow():  # git cannot find a merge base there, or finds a wrong one.
        commits = Commits(pull.base, pull.merge_base(pull.base, pull.head), pull.head)
        _fetch(repository, event, *commits, options=["--depth=1"])
        if mends_a_file(repository, commits.merge_base, commits.head):
            with suppress(GitError):  # Without the history, the file's old findings are new.
                _fetch(repository, event, commits.merge_base, options=[_DEEPEN], again=True)
        return commits
    _fetch(repository, event, pull.base, pull.head, options=[])
    return Commits(pull.base, repository.merge_base(pull.base, pull.head), pull.head)


def _fetch(
    repository: Repository, event: Event, *commits: str, options: list[str], again: bool = False
) -> None:
    """Fetch from the base repository, which also serves the commits of forks."""
    missing = list(dict.fromkeys(commits))
    # Fetch the blobs now: git would later ask for each one separately, without the token.
    if repository.is_partial():
        options = [*options, "--refetch", "--no-filter", "--no-auto-gc"]
    elif not again:
        missing = [each for each in missing if not repository.has_commit(each)]
    if not missing:
        return
    command = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *options]
    try:
        repository.run(*command, "--", "origin", *missing, environment=_credentials(event))
    except GitError as error:
        # git quotes the server's answer, which may quote the request.
        cause = str(error).replace(_encoded_token(event), "***").replace(event.token, "***")
        advice = "The job needs `contents: read`, and no sign-in page in its way"
        raise GitError(f"{cause}. {advice}") from None


def _encoded_token(event: Event) -> str:
    return b64encode(f"x-access-token:{event.token}".encode()).decode()


def _credentials(event: Event) -> dict[str, str]:
    """Pass the token to git in the environment, so that it is in no command line and no file."""
    # The empty value drops a header that actions/checkout left: GitHub refuses two.
    values = "", f"Authorization: basic {_encoded_token(event)}"
    return {"GIT_TERMINAL_PROMPT": "0", **_config(f"http.{event.server_url}/.extraheader", *values)}


def _config(key: str, *values: str) -> dict[str, str]:
    """Variables that add to git's configuration."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {"GIT_CONFIG_COUNT": str(first + len(values))}
    for number, value in enumerate(values, first):
        environment[f"GIT_CONFIG_KEY_{number}"] = key
        environment[f"GIT_CONFIG_VALUE_{number}"] = value
    return environment
