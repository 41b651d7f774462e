"""Finding the base of a branch: the commit against which its change is measured."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from falsify.model.errors import FalsifyError
from falsify.model.receipt import Base
from falsify.model.words import code
from falsify.system import git

_TARGET_BRANCH_VARIABLES = (
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",  # GitLab
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",  # Azure Pipelines
    "CHANGE_TARGET",  # Jenkins
)
_TARGET_COMMIT_VARIABLES = (
    "CI_MERGE_REQUEST_TARGET_BRANCH_SHA",  # GitLab's merged results and merge trains
    "CI_MERGE_REQUEST_DIFF_BASE_SHA",
    "BITBUCKET_PR_DESTINATION_COMMIT",
)


class _Target(NamedTuple):
    """What a CI system says of the branch that a change is to be merged into."""

    branch: str
    commits: list[str]


class _Commit(Struct):
    sha: str = ""


class _PullRequest(Struct):
    base: _Commit


class _MergeGroup(Struct):
    base_ref: str
    base_sha: str


class _Repository(Struct):
    default_branch: str = ""


class _GitHubEvent(Struct):
    """The parts of a GitHub Actions event that name a base."""

    pull_request: _PullRequest | None = None
    merge_group: _MergeGroup | None = None
    repository: _Repository | None = None
    before: str = ""


def find_base(root: Path, typed: str | None) -> Base:
    """The base by its name, with the commit at which the branch left it."""
    if git.top_of(root) is None:
        raise FalsifyError(f"`prove` compares a branch with its base, and {root} is not in a git repository.")
    if typed:
        return Base(typed, git.merge_base(root, typed))
    if target := _target_in_ci():
        return _base_of_target(root, target)
    name = _default_branch(root)
    return Base(name, git.merge_base(root, name))


def refuse_own_branch(root: Path, base: Base, typed: str | None) -> None:
    """For a change that is empty: raise FalsifyError if that is only because the base is the branch itself."""
    branch = _current_branch(root)
    is_itself = base.revision in (branch, _own_copy(root, branch)) if branch else not typed
    if is_itself and base.commit == git.commit(root, "HEAD"):
        raise FalsifyError(
            f"The base {code(base.revision)} is what is checked out, so there is no change to judge. "
            "Name the base, as in `falsify prove origin/main` or `falsify prove HEAD~1`."
        )


def _target_in_ci() -> _Target | None:
    event, variables = _github_event(), os.environ
    if event.merge_group:
        return _Target(event.merge_group.base_ref.removeprefix("refs/heads/"), [event.merge_group.base_sha])
    branch = next(filter(None, map(variables.get, _TARGET_BRANCH_VARIABLES)), "").removeprefix("refs/heads/")
    commits = [*map(variables.get, _TARGET_COMMIT_VARIABLES), event.pull_request and event.pull_request.base.sha]
    if branch or any(commits):
        return _Target(branch, [commit for commit in commits if commit])
    # A push to the default branch has no target. Its change is what was pushed.
    pushed = variables.get("GITHUB_REF_NAME") or variables.get("CI_COMMIT_BRANCH")
    before = event.before or variables.get("CI_COMMIT_BEFORE_SHA", "")
    return _Target("", [before]) if pushed and pushed == _default_in_ci() and before.strip("0") else None


def _default_in_ci() -> str:
    repository = _github_event().repository
    return repository.default_branch if repository else os.environ.get("CI_DEFAULT_BRANCH", "")


def _github_event() -> _GitHubEvent:
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return _GitHubEvent()
    try:
        return msgspec.json.decode(Path(path).read_bytes(), type=_GitHubEvent)
    except (OSError, msgspec.MsgspecError) as error:
        raise FalsifyError(f"The event in `GITHUB_EVENT_PATH` cannot be read ({error}). Name the base.") from None


def _base_of_target(root: Path, target: _Target) -> Base:
    """The latest commit that the branch shares with its target.

    A clone may have the target's commit and no ref for it, and either can be out of date.
    """
    names = [*(f"{remote}/{target.branch}" for remote in _remotes(root) if target.branch), *target.commits]
    forks: dict[str, str] = {}
    for name in names:
        with suppress(FalsifyError):  # this clone does not have it, or is too shallow
            forks.setdefault(git.merge_base(root, name), name)
    if not forks:
        name = target.branch or target.commits[0]
        return Base(name, git.merge_base(root, name))
    head = git.commit(root, "HEAD")
    earlier = [fork for fork in forks if fork != head] or [head]  # a ref may have taken the branch in since
    latest = (git.ask(root, "merge-base", "--independent", *earlier) or head).split()[0]
    name = forks[latest]
    return Base(target.branch or name[:7] if name in target.commits else name, latest)


def _default_branch(root: Path) -> str:
    remotes, own_copy = _remotes(root), _own_copy(root, _current_branch(root))
    names = [git.ask(root, "symbolic-ref", "--quiet", "--short", f"refs/remotes/{remote}/HEAD") for remote in remotes]
    names += [f"{remote}/{_default_in_ci()}" for remote in remotes if _default_in_ci()]
    names += [prefix + name for prefix in ("", *(f"{remote}/" for remote in remotes)) for name in ("main", "master")]
    for name in names:
        if name and name != own_copy and git.ask(root, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}"):
            return name
    raise FalsifyError(
        "There is no default branch, `main` or `master` to compare with. Name the base, as in `falsify prove develop`."
    )


def _remotes(root: Path) -> list[str]:
    return sorted((git.ask(root, "remote") or "").split(), key=lambda remote: remote != "origin")


def _current_branch(root: Path) -> str | None:
    return git.ask(root, "symbolic-ref", "--quiet", "--short", "HEAD")


def _own_copy(root: Path, branch: str | None) -> str | None:
    """The name of the branch's own copy on the remote."""
    return branch and f"{git.ask(root, 'config', f'branch.{branch}.remote') or 'origin'}/{branch}"
