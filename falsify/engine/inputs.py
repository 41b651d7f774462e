"""The project's files that a verdict rests on, and their digests.

Besides a file, an input can be the names in a folder (`data/*`), or the Python files below one (`tests/**/*.py`).
"""

import hashlib
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from falsify import git
from falsify.model import Mutant
from falsify.run import Footprint
from falsify.scratch.listing import Listing

PYTEST_FILES = (
    *("conftest.py", "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_of(lines: Iterable[str]) -> str:
    return digest(os.fsencode("\0".join(lines)))


def is_report(path: str) -> bool:
    return path.startswith("reports/") and not path.endswith(".py")


class Digests:
    """Digests of the inputs in a listing, whose files are read from `folder`."""

    def __init__(self, listing: Listing, folder: Path) -> None:
        self.listing = listing
        self._folder = folder
        self._known: dict[str, str | None] = {}

    def __getitem__(self, name: str) -> str | None:
        if name not in self._known:
            self._known[name] = self._compute(name)
        return self._known[name]

    def members(self, name: str) -> list[str]:
        """The paths that a folder's input stands for."""
        paths = (path for path in self.listing.entries if path != "reports" and not is_report(path))
        if name.endswith("**/*.py"):
            folder = name.removesuffix("**/*.py")
            return sorted(path for path in paths if path.startswith(folder) and path.endswith(".py"))
        return sorted(path for path in paths if os.path.dirname(path) == os.path.dirname(name))

    @cached_property
    def unignored(self) -> list[str]:
        """The files that belong to the project, as against those that git ignores and the reports."""
        known = git.paths(self.listing.folder, "ls-files", "--cached", "--others", "--exclude-standard", "-z")
        files = set(self.listing.files())
        return sorted(path for path in (files.intersection(known) or files) if not is_report(path))

    def _compute(self, name: str) -> str | None:
        entry = self.listing.entries.get(name)
        if entry is None:
            return digest_of(self.members(name)) if name.endswith(("*", "**/*.py")) else None
        if entry.kind != "file":
            return digest_of([entry.kind, entry.target])
        sha = hashlib.sha256()
        try:
            with open(self._folder / name, "rb", buffering=0) as file:
                while block := file.read(1 << 18):
                    sha.update(block)
        except OSError:
            return None
        return sha.hexdigest()


def suite_paths(mutant: Mutant) -> list[str]:
    """The suite's arguments that may be paths."""
    return [os.path.normpath(arg.partition("::")[0]) for arg in mutant.suite.args if not arg.startswith("-")]


def inputs_of(mutant: Mutant, edited: Iterable[str], footprints: Iterable[Footprint], digests: Digests) -> set[str]:
    """What the runs opened and listed, and the files that would change them by appearing."""
    entries = digests.listing.entries
    names = {*edited, *(edit.file or edit.args[0] for edit in mutant.edits)}
    for footprint in footprints:
        names.update(digests.unignored if footprint.opened is None else footprint.opened & entries.keys())
        names.update(os.path.normpath(f"{folder}/*") for folder in footprint.listed)
    if mutant.suite.runner == "pytest":
        paths = [path for path in suite_paths(mutant) if path in entries or path == "."] or ["."]
        folders = [path for path in paths if path == "." or entries[path].kind == "folder"]
        names.update(os.path.normpath(f"{folder}/**/*.py") for folder in folders)
        above = {*folders, *(str(parent) for path in paths for parent in PurePosixPath(path).parents)}
        names.update(os.path.normpath(f"{folder}/{name}") for folder in above for name in PYTEST_FILES)
    return {name for name in names if name not in entries or entries[name].kind != "folder"}
