"""What goes into an edit, what comes out, and the two ways in which it fails."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from falsify.model.receipt import Site

Span = tuple[int, int]
"""Offsets in a decoded text. The end is exclusive."""


class Sources(Protocol):
    """The project's files, by their paths from its root. None means that there is no such file."""

    def read(self, path: str) -> bytes | None: ...

    def at_revision(self, revision: str, path: str) -> bytes | None: ...


class FileChange(NamedTuple):
    """A file's bytes, or None where it is absent."""

    before: bytes | None
    after: bytes | None


@dataclass(frozen=True)
class Mutation:
    """What a mutant's edits come to.

    `sites` are positioned in the original files and do not overlap: edits of the same text share one. `defect` says
    why the mutant cannot run, where that is plain without running it.
    """

    files: dict[str, FileChange]
    sites: tuple[Site, ...]
    diff: str
    defect: str | None


class Stale(Exception):
    """The edit cannot be made. `missing` is true where it finds nothing, and false where it finds the wrong thing."""

    def __init__(self, cause: str, fix: str = "", excerpt: str = "", missing: bool = False) -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix
        self.excerpt = excerpt
        self.missing = missing


class BadSnippet(Exception):
    """A snippet is not in its file's language, or not of a form that its edit takes."""
