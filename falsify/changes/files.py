"""The files that differ between a commit and the working tree."""

import os
import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from falsify import languages
from falsify.engine import selection
from falsify.scratch.listing import Listing
from falsify.spec.project import SPECS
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
