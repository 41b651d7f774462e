"""Reading the project's files, now or at a git revision, for edits to be resolved against."""

import os
import re
from pathlib import Path

from falsify.model.errors import FalsifyError
from falsify.system import git

REVERTS = "mutants/reverts"


def is_commit_id(revision: str) -> bool:
    return re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", revision) is not None


def kept_copy(revision: str, path: str) -> str | None:
    """Where `add` keeps a file as it was at a commit, for clones that lack the commit. None for any other revision."""
    return f"{REVERTS}/{revision}/{path}.txt" if is_commit_id(revision) else None


class Folder:
    """Files under `tree`, and their past in the git repository that the folder `repository` is in."""

    def __init__(self, tree: Path, repository: Path) -> None:
        self._tree = Path(os.path.realpath(tree))
        self._repository = repository

    def read(self, path: str) -> bytes | None:
        file = self._tree / self._inside(path)
        if not os.path.isfile(file):
            return None
        try:
            return file.read_bytes()
        except OSError as error:
            raise FalsifyError(f"Cannot read {path}: {error.strerror}.") from error

    def mode(self, path: str) -> int:
        """A file's permission bits, or 0 if there is no such file."""
        file = self._tree / self._inside(path)
        return file.stat().st_mode & 0o777 if os.path.isfile(file) else 0

    def at_revision(self, revision: str, path: str) -> bytes | None:
        path = self._inside(path).as_posix()
        kept = self.read(copy) if (copy := kept_copy(revision, path)) else None
        return git.show(self._repository, revision, path) if kept is None else kept

    def _inside(self, path: str) -> Path:
        """The real path from the tree. Specs have been checked by now, but the paths within a patch have not."""
        if "\0" in path:
            raise FalsifyError(f"{path!r} is not a path.")
        real = Path(os.path.realpath(self._tree / path))
        if os.path.isabs(path) or os.path.normpath(path).split("/")[0] == ".." or not real.is_relative_to(self._tree):
            raise FalsifyError(f"`{path}` leads outside the project. An edit can change only the project's own files.")
        inside = real.relative_to(self._tree)
        if ".git" in f"{path}/{inside}".lower().split("/"):
            raise FalsifyError(f"`{path}` is one of git's own files, which falsify leaves alone.")
        return inside
