"""The project's files, with some of them replaced in memory."""

from collections.abc import Mapping

from falsify import languages
from falsify.languages.workspace import mode_in
from falsify.scratch.sources import kept_copy


class Overlay:
    """`languages.Sources` that has `files` in place of those `below`. None stands for a file that is absent."""

    def __init__(self, below: languages.Sources, files: Mapping[str, bytes | None]) -> None:
        self._below, self._files = below, files

    def read(self, path: str) -> bytes | None:
        return self._files[path] if path in self._files else self._below.read(path)

    def at_revision(self, revision: str, path: str) -> bytes | None:
        return self._files.get(kept_copy(revision, path) or "") or self._below.at_revision(revision, path)

    def mode(self, path: str) -> int:
        return mode_in(self._below, path)
