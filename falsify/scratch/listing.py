"""Which of a project's files belong in a scratch tree."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal, NamedTuple

from falsify.model import Config
from falsify.model.contents import Contents
from falsify.model.errors import FalsifyError
from falsify.model.patterns import matcher

TOOL_CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".falsify"}
)
OWN_OUTPUT = frozenset({"reports/falsify.md", "reports/falsify.json", "reports/falsify.patch"})
# A `node_modules` with one of these files was made by npm, pnpm or yarn. The stores hold what its links lead to.
_INSTALL_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin")
_PACKAGE_STORES, _PACKAGE_CACHES = (".pnpm", ".store", ".bun", ".deno"), (".cache", ".vite", ".vite-temp")
MAX_ENTRIES = 500_000
MEGABYTE = 1 << 20


class Entry(NamedTuple):
    kind: Literal["folder", "file", "link"]
    mode: int = 0o755
    size: int = 0
    mtime_ns: int = 0
    target: str = ""


class Listing:
    """The entries under `folder`, by POSIX path, each folder before its contents. Links are not followed."""

    def __init__(self, folder: Path, config: Config, skip: str = "", unshared: Collection[str] = ()) -> None:
        """`skip` is an absolute path to leave out. `unshared` is as for `unshare`."""
        self.folder = folder
        self.entries: dict[str, Entry] = {}
        self.repositories: list[str] = []
        """Folders that hold a `.git`, which needs more care than a copy."""
        self.environments: list[str] = []
        self.left_out: list[str] = []
        """The environments, the folders of caches, and what the configuration has under `exclude`."""
        self.linked: list[str] = []
        """What the configuration has under `link`."""
        self.shared: list[str] = []
        """Installed JavaScript packages. The copy links to them, and runs may only read them."""
        self._package_folders: set[str] = set()
        self._config = config
        self._skip = skip
        self._is_excluded: Callable[[str], bool] = matcher(config.exclude)
        self._is_linked: Callable[[str], bool] = matcher(config.link)
        self._size = 0
        self._read_all([""])
        self.unshare(unshared)

    def unshare(self, files: Collection[str]) -> None:
        """List, like any other folder, each shared package that holds one of these files, so that it can be mutated."""
        for package in [package for package in self.shared if any(file.startswith(f"{package}/") for file in files)]:
            self.shared.remove(package)
            self.entries[package] = Entry("folder")
            self._read_all([package])

    def _read_all(self, pending: list[str]) -> None:
        while pending:
            pending += self._read(pending.pop())

    def files(self) -> list[str]:
        return [path for path, entry in self.entries.items() if entry.kind == "file"]

    def only_edits(self, contents: Contents) -> bool:
        """Whether laying these files over the tree would neither add nor remove one."""
        return all(data is not None and path in self.entries for path, data in contents.items())

    def _read(self, relative: str) -> list[str]:
        """Record one folder, and return the folders in it."""
        try:
            with os.scandir(self.folder / relative) as scan:
                found = {item.name: item for item in scan}
        except FileNotFoundError:
            return []
        except OSError as error:
            raise unreadable(relative, error) from error
        if relative and self._is_disposable(relative, found):
            del self.entries[relative]
            self.left_out.append(relative)
            return []
        if os.path.basename(relative) == "node_modules" and not found.keys().isdisjoint(_INSTALL_RECORDS):
            self._package_folders.add(relative)
        folders = []
        for name, item in sorted(found.items()):
            path = f"{relative}/{name}" if relative else name
            if name == ".git":
                self.repositories.append(relative)
            elif not (name.endswith(".pyc") and name[:-1] in found) and self._is_wanted(name, path, item):
                is_taken = relative in self._package_folders and self._share(name, path, item)
                if not is_taken and self._add(path, item):
                    folders.append(path)
        if self._size > self._config.copy_limit * MEGABYTE or len(self.entries) > MAX_ENTRIES:
            raise self._too_large()
        return folders

    def _is_disposable(self, relative: str, found: dict[str, os.DirEntry[str]]) -> bool:
        """Whether a folder is a virtual environment or a tagged cache, which the copy does without."""
        if "conda-meta" in found or ("pyvenv.cfg" in found and ("bin" in found or "Scripts" in found)):
            self.environments.append(relative)
            return True
        return "CACHEDIR.TAG" in found

    def _is_wanted(self, name: str, path: str, item: os.DirEntry[str]) -> bool:
        if name in TOOL_CACHES or path in OWN_OUTPUT or name.endswith(".falsify-draft") or item.path == self._skip:
            self.left_out += [path] if name in (".tox", ".nox") else []  # they hold environments
            return False
        if self._is_linked(path):
            self.linked.append(path)
            return False
        if self._is_excluded(path):
            self.left_out.append(path)
            return False
        return True

    def _share(self, name: str, path: str, item: os.DirEntry[str]) -> bool:
        """Sort an entry of `node_modules`, or of a scope in it. False means that it is to be copied."""
        if not item.is_dir(follow_symlinks=False):
            return False
        if name.startswith("@"):
            self._package_folders.add(path)
        elif name in _PACKAGE_STORES or not name.startswith("."):
            self.shared.append(path)
            return True
        return name in _PACKAGE_CACHES

    def _add(self, path: str, item: os.DirEntry[str]) -> bool:
        """Record one entry, and say whether it is a folder. Sockets, pipes and devices are passed over."""
        try:
            info = item.stat(follow_symlinks=False)
            if stat.S_ISLNK(info.st_mode):
                self.entries[path] = Entry("link", target=os.readlink(item.path))
        except FileNotFoundError:
            return False
        if stat.S_ISREG(info.st_mode):
            self.entries[path] = Entry("file", stat.S_IMODE(info.st_mode), info.st_size, info.st_mtime_ns)
            self._size += info.st_size
        elif stat.S_ISDIR(info.st_mode):
            self.entries[path] = Entry("folder", stat.S_IMODE(info.st_mode))
        return stat.S_ISDIR(info.st_mode)

    def _too_large(self) -> FalsifyError:
        sizes: Counter[str] = Counter()
        counts: Counter[str] = Counter()
        for path, entry in self.entries.items():
            top = path.partition("/")[0]
            sizes[top] += entry.size
            counts[top] += 1
        crowded = len(self.entries) > MAX_ENTRIES
        limit = f"{MAX_ENTRIES:,} files" if crowded else f"{self._config.copy_limit:,} MB (`copy_limit`)"
        largest = ", ".join(
            f"{top} ({sizes[top] / MEGABYTE:,.0f} MB, {counts[top]:,} entries)"
            for top, _ in (counts if crowded else sizes).most_common(3)
        )
        return FalsifyError(
            f"The tree to copy is over the limit of {limit}. The largest parts so far: {largest}. In [tool.falsify], "
            "put what the tests do not need under `exclude`, and what they only read under `link`."
        )


def unreadable(path: str, error: OSError) -> FalsifyError:
    return FalsifyError(
        f"Cannot copy {path} to the scratch tree: {error.strerror}. If the tests do not need it, add it to `exclude` "
        "in [tool.falsify]. Scratch trees are made in the temp folder, which TMPDIR moves."
    )
