"""The files that differ between a commit and the working tree."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from falsify import languages
from falsify.languages.diff import quoted_path
from falsify.scratch.listing import OWN_OUTPUT, TOOL_CACHES, Listing
from falsify.system import git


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


def changed_since(folder: Path, revision: str) -> set[str]:
    """The paths that differ from where this branch left `revision`, uncommitted and untracked ones included.

    They are from `folder`, so those elsewhere in the repository begin with `../`. A submodule is one path.
    """
    fork = git.merge_base(folder, revision)
    top, prefix = git.top_of(folder) or folder, git.ask(folder, "rev-parse", "--show-prefix")
    tracked = git.paths(top, "diff", "--name-only", "--no-renames", "--ignore-submodules=none", "-z", fork, "--")
    untracked = git.paths(top, "ls-files", "--others", "--exclude-standard", "-z")
    changed = {os.path.relpath(f"/{path}", f"/{prefix}") for path in (*tracked, *untracked)} - OWN_OUTPUT
    return {path for path in changed if TOOL_CACHES.isdisjoint(path.split("/"))}


def changed_files(listing: Listing, sources: languages.Sources, commit: str) -> list[File]:
    """The project's regular files that differ between `commit` and the working tree."""
    files = []
    for path in sorted(changed_since(listing.folder, commit)):
        is_file = path in listing.entries and listing.entries[path].kind == "file"
        if not path.startswith("../") and (is_file or not os.path.lexists(listing.folder / path)):
            files.append(File(path, git.show(listing.folder, commit, path), sources.read(path)))
    return sorted(_with_renames([file for file in files if file.before != file.after]), key=lambda file: file.path)


def added_lines(folder: Path, commit: str, paths: Collection[str]) -> dict[str, set[int]]:
    """The lines that git's diff shows as added, which are those that a reviewer sees. Untracked files are absent."""
    options = ["--no-ext-diff", "--no-color", "--no-renames", "--relative", "--dst-prefix=b/", "--inter-hunk-context=0"]
    command = ["-c", "core.quotepath=off", "--literal-pathspecs", "diff", "-U0", *options, commit, "--", *paths]
    by_header = {quoted_path(f"b/{path}"): path for path in paths}
    found = {}
    for part in os.fsdecode(git.output(folder, *command) if paths else b"").split("\ndiff --git "):
        header = re.search(r"^\+\+\+ ([^\t\n]+)", part, re.MULTILINE)
        if header and header[1] in by_header:
            hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))?", part, re.MULTILINE)
            found[by_header[header[1]]] = {int(first) + n for first, count in hunks for n in range(int(count or 1))}
    return found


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
