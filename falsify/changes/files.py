"""The change: the base that a branch left, and the files that differ from it."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from falsify import languages
from falsify.engine import selection
from falsify.model.errors import FalsifyError
from falsify.model.receipt import Base
from falsify.scratch.listing import Listing
from falsify.spec.project import SPECS
from falsify.system import git

_PULL_REQUEST_BASES = (
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "CHANGE_TARGET",
)


class File(NamedTuple):
    """A changed file, with None for the version in which it is absent. A renamed file's `before` is its `origin`'s."""

    path: str
    before: bytes | None
    after: bytes | None
    origin: str = ""

    @property
    def as_on_base(self) -> dict[str, bytes | None]:
        """The contents that take this file back to the base."""
        return {self.path: None, self.origin: self.before} if self.origin else {self.path: self.before}


def find_base(root: Path, typed: str | None) -> Base:
    """The base by its name, with the commit at which the branch left it."""
    if git.top_of(root) is None:
        raise FalsifyError(f"`prove` compares a branch with its base, and {root} is not in a git repository.")
    name = typed or _default_base(root)
    return Base(name, git.merge_base(root, name))


def _default_base(root: Path) -> str:
    remotes = sorted((git.ask(root, "remote") or "").split(), key=lambda remote: remote != "origin")
    if target := next(filter(None, map(os.environ.get, _PULL_REQUEST_BASES)), "").removeprefix("refs/heads/"):
        return _first_known(root, [f"{remote}/{target}" for remote in remotes]) or target
    heads = [git.ask(root, "symbolic-ref", "--quiet", "--short", f"refs/remotes/{remote}/HEAD") for remote in remotes]
    usual = [f"{prefix}{name}" for prefix in ("", *(f"{each}/" for each in remotes)) for name in ("main", "master")]
    if found := _first_known(root, [*filter(None, heads), *usual]):
        return found
    raise FalsifyError(
        "There is no default branch, `main` or `master` to compare with. Name the base, as in `falsify prove develop`."
    )


def _first_known(root: Path, names: Iterable[str]) -> str | None:
    known = (name for name in names if git.ask(root, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}"))
    return next(known, None)


def changed_files(listing: Listing, sources: languages.Sources, commit: str) -> list[File]:
    """What differs in the project between `commit` and the working tree, apart from links and falsify's own files."""
    files = []
    for path in sorted(selection.changed_since(listing.folder, commit)):
        is_file = path in listing.entries and listing.entries[path].kind == "file"
        if not _is_left_out(path) and (is_file or not os.path.lexists(listing.folder / path)):
            files.append(File(path, git.show(listing.folder, commit, path), sources.read(path)))
    return sorted(_with_renames([file for file in files if file.before != file.after]), key=lambda file: file.path)


def _is_left_out(path: str) -> bool:
    return path.startswith(("../", f"{SPECS}/")) or path == "falsify.toml"


def _with_renames(files: list[File]) -> Iterator[File]:
    """Join each new file to a deleted one that has most of its lines. git does that only for files that it tracks."""
    deleted = {file: _lines(file.before) for file in files if file.after is None}
    for file in files:
        if file.before is None and deleted:
            lines, suffix = _lines(file.after), posixpath.splitext(file.path)[1]
            likeness = {old: len(lines & had) / (len(lines | had) or 1) for old, had in deleted.items()}
            origin = max(likeness, key=likeness.__getitem__)
            if likeness[origin] > 0.5 and origin.path.endswith(suffix):
                del deleted[origin]
                file = file._replace(before=origin.before, origin=origin.path)
        if file.after is not None:
            yield file
    yield from deleted


def _lines(data: bytes | None) -> set[bytes]:
    return {line.strip() for line in (data or b"").splitlines()} - {b""}
