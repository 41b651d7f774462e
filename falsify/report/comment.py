"""One comment on a GitHub pull request, kept up to date from within GitHub Actions."""

import os
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import TypeVar
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import msgspec

from falsify.model.errors import FalsifyError
from falsify.model.receipt import Receipt
from falsify.report import gfm, markdown, summary

_T = TypeVar("_T")
_PAGE = 100
_SECONDS = 30


class _User(msgspec.Struct):
    login: str
    type: str


class _Comment(msgspec.Struct):
    id: int
    body: str = ""
    user: _User | None = None


class _Head(msgspec.Struct):
    sha: str


class _PullRequest(msgspec.Struct):
    number: int
    head: _Head


class _Event(msgspec.Struct):
    pull_request: _PullRequest | None = None


class _Forbidden(FalsifyError):
    """The token lacks the right, as it does on a pull request from a fork."""


def update(receipt: Receipt, name: str) -> str:
    """Put the table into the comment called `name`, adding it if need be. Return a sentence on what was done."""
    pull = _pull_request()
    if pull is None:
        return "No comment: this event has no pull request."
    repository = f"repos/{_variable('GITHUB_REPOSITORY')}"
    if _ask("GET", f"{repository}/pulls/{pull.number}", _PullRequest).head != pull.head:
        return "No comment: the pull request has a newer commit."
    marker = f"<!-- falsify:comment {quote(name, safe='')} -->\n\n"
    link = _link_to_the_run()
    body = marker + markdown.render(receipt, gfm.BODY_LIMIT - gfm.size(marker + link)) + link
    comments = f"{repository}/issues/{pull.number}/comments"
    if own := _find(comments, marker.strip()):
        if own.body.strip() == body.strip():
            return "The comment is up to date."
        _ask("PATCH", f"{repository}/issues/comments/{own.id}", _Comment, body)
        return "Updated the comment."
    if summary.standing(receipt) == "open":
        return "No comment: nothing was judged."
    _ask("POST", comments, _Comment, body)
    return "Added a comment."


def _link_to_the_run() -> str:
    if not (run := os.environ.get("GITHUB_RUN_ID")):
        return ""
    url = quote(f"{_variable('GITHUB_SERVER_URL')}/{_variable('GITHUB_REPOSITORY')}/actions/runs/{run}", safe=":/")
    return f"\n<sub>[The workflow's run]({url}) has the log, and any reports that it uploaded.</sub>\n"


def _pull_request() -> _PullRequest | None:
    path = _variable("GITHUB_EVENT_PATH")
    try:
        return msgspec.json.decode(Path(path).read_bytes(), type=_Event).pull_request
    except (OSError, msgspec.DecodeError) as error:
        raise FalsifyError(f"Cannot read the event in {path}: {error}.") from error


def _find(comments: str, marker: str) -> _Comment | None:
    """The first comment that starts with the marker and is the token's own. Anyone can copy a marker."""
    try:
        login = _ask("GET", "user", _User).login
    except _Forbidden:  # the token of a workflow or an app belongs to no user, and its comments are a bot's
        login = None
    for number in count(1):
        page = _ask("GET", f"{comments}?per_page={_PAGE}&page={number}", list[_Comment])
        for comment in page:
            is_own = comment.user and (comment.user.login == login if login else comment.user.type == "Bot")
            if is_own and comment.body.startswith(marker):
                return comment
        if len(page) < _PAGE:
            break
    return None


def _ask(method: str, path: str, answer: type[_T], body: str | None = None) -> _T:
    data = None if body is None else msgspec.json.encode({"body": body})
    headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json", "User-Agent": "falsify"}
    url, token = f"{_variable('GITHUB_API_URL')}/{path}", _variable("GITHUB_TOKEN")
    try:
        request = Request(url, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {token}")
        with urlopen(request, timeout=_SECONDS) as response:
            return msgspec.json.decode(response.read(), type=answer)
    except HTTPError as error:
        if error.code in (403, 404):
            raise _Forbidden(
                "GitHub did not let this token comment. The job needs the permission `pull-requests: write`, "
                "which a pull request from a fork is not given."
            ) from error
        raise FalsifyError(f"GitHub answered {method} /{path} with status {error.code}. Try again.") from error
    except (OSError, HTTPException, ValueError) as error:  # the text of a ValueError may quote the token
        cause = error if isinstance(error, OSError) else type(error).__name__
        raise FalsifyError(f"GitHub gave no usable answer to {method} /{path}: {cause}.") from None


def _variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise FalsifyError(f"`--comment` is for GitHub Actions, and needs the variable {name}.")
    return value
