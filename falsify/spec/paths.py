"""Paths as people type them, turned into POSIX paths that stay inside the project."""

import os
import posixpath
from collections.abc import Callable
from itertools import accumulate

from falsify.model import Project
from falsify.model.errors import FalsifyError
from falsify.model.patterns import matcher
from falsify.spec.quoting import quoted


class Paths:
    """The paths of one project. Each method raises FalsifyError for a path that cannot be used."""

    def __init__(self, project: Project) -> None:
        self.root = project.root
        self._prefix = os.path.join(project.root, "")
        self._uncopied = {"exclude": matcher(project.config.exclude), "link": matcher(project.config.link)}
        self._copied: dict[tuple[str, str], str] = {}

    def copied(self, typed: str, folder: str = "") -> str:
        """The real path of something that the scratch tree must have its own copy of. It need not exist."""
        if (folder, typed) not in self._copied:
            path = self._real(typed, folder)
            self._refuse_under("exclude", path)
            self._refuse_under("link", path)
            self._copied[folder, typed] = path
        return self._copied[folder, typed]

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self._prefix + path)

    def output(self, typed: str) -> str:
        """The path of a file that a run writes, which must never be one of the user's own."""
        if _is_absolute(typed.replace("\\", "/")):
            raise FalsifyError(f"{quoted(typed)} is absolute, so runs would share it. Give a path from the root.")
        path = self._relative(typed)
        if not _within(self._uncopied["exclude"], path):
            self._refuse_under("link", self._real(typed, ""))
        self._refuse_under("link", path)
        return path

    def test_id(self, typed: str) -> str:
        """An id that starts with a path, with that part tidied. After that part, every character counts."""
        file, separator, rest = typed.partition("::")
        if file.startswith("-"):
            raise FalsifyError(f"{quoted(typed)} is not a test id. Options for the runner go in `suite`.")
        if not file or ("[" in file and (not separator or "*" in file)):
            return typed
        return self._relative(file) + separator + rest

    def argument(self, typed: str, is_paths: bool) -> str:
        """An item of `suite`. A path in it must lead into the scratch tree, and not back to the user's.

        `is_paths` is the runner's `Framework.suite_is_paths`.
        """
        if typed.startswith("-"):
            option, _, value = typed.partition("=")
            file, separator, rest = value.partition("::")
            inside = self._inside(file) if file.startswith("/") else None
            return typed if inside is None else f"{option}={inside}{separator}{rest}"
        file, separator, rest = typed.partition("::")
        slashed = file.replace("\\", "/") if is_paths else file
        if file != os.devnull and (_is_absolute(slashed) or ".." in slashed.split("/")):
            return self._relative(slashed) + separator + rest
        # The value of an option such as -k must stay as typed, and only its existence shows that this is a path.
        if is_paths and ("\\" in file or file.startswith("./")) and os.path.exists(self._prefix + slashed):
            return self._relative(slashed) + separator + rest
        return typed

    def _inside(self, path: str) -> str | None:
        """`path` from the root. Links are followed only to see whether it is another spelling of the root."""
        if _has_drive(path):
            return None
        whole = posixpath.join(self._prefix, path)
        return self._from_root(posixpath.normpath(whole)) or self._from_root(os.path.realpath(whole))

    def _from_root(self, absolute: str) -> str | None:
        if not f"{absolute}/".startswith(self._prefix):
            return None
        return absolute[len(self._prefix) :] or "."

    def _relative(self, typed: str) -> str:
        path = self._inside(typed.replace("\\", "/"))
        if path is None:
            raise FalsifyError(f"{quoted(typed)} is outside the project. Give a path under {self.root}.")
        return path

    def _real(self, typed: str, folder: str) -> str:
        slashed = typed.replace("\\", "/")
        real = os.path.realpath(posixpath.join(self._prefix, folder, slashed))
        path = self._from_root(real)
        if path is None or _has_drive(slashed):
            where = "is" if _is_absolute(slashed) else f"leads to {real},"
            raise FalsifyError(f"{quoted(typed)} {where} outside the project. Give a path under {self.root}.")
        if ".git" in path.lower().split("/"):
            raise FalsifyError(f"{quoted(typed)} is one of git's own files, which falsify leaves alone.")
        return path

    def _refuse_under(self, key: str, path: str) -> None:
        if found := _within(self._uncopied[key], path):
            raise FalsifyError(
                f"the scratch tree has no copy of {quoted(path)}, because `{key}` in the configuration matches "
                f"{quoted(found)}. Narrow that pattern."
            )


def _within(matches: Callable[[str], bool], path: str) -> str | None:
    """The outermost of `path` and its folders that matches."""
    return next(filter(matches, accumulate(path.split("/"), "{}/{}".format)), None) if path != "." else None


def _has_drive(path: str) -> bool:
    return path[1:3] == ":/"


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or _has_drive(path)
