"""What the user's own builds left in the project, and how to keep a scratch build from trusting it."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from falsify.scratch import disk
from falsify.scratch.layers import Layers
from falsify.scratch.tree import Contents, Tree
from falsify.system import git

_FOLDER_MARKS = ("CMakeCache.txt", "build.ninja", "config.status")
_SOURCE_MARKS = ("CMakeLists.txt", "meson.build", "configure")
_BUILD_FILE = re.compile(
    r"(?:^|/)(?:CMakeFiles/.*|CMakeCache\.txt|(?:GNUm|M|m)akefile|config\.status|libtool|\.depend"
    r"|DartConfiguration\.tcl|[^/]*\.(?:cmake|d|dep|la|make|mk|ninja|Plo|Po))$"
)
_NINJA_STATE = (".ninja_deps", ".ninja_log")
_COMPILED_SUFFIXES = (".a", ".class", ".dylib", ".gch", ".jar", ".o", ".obj", ".pch", ".rlib", ".so", ".wasm")
_PROGRAM_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class Leftovers:
    """No one can list a build's outputs for sure. So what looks like one is kept, but made older than every source."""

    def __init__(self, tree: Tree, layers: Layers) -> None:
        self._tree = tree
        self._layers = layers
        self._snapshot = snapshot = tree.snapshot
        self._root = str(snapshot.project.root)
        self._files = [path for path in snapshot.listing.files() if "node_modules" not in path.split("/")]
        self.compiled = frozenset(filter(self._is_compiled, self._files))
        """The programs, libraries and objects that came with the project."""
        oldest = min((snapshot.listing.entries[path].mtime_ns for path in self._files), default=0)
        self._long_ago = max(1, min(oldest, time.time_ns()) // 10**9 - 2) * 10**9
        self._folders = tuple(self._build_folders())
        self._ignored = set(
            git.paths(snapshot.listing.folder, "ls-files", "--others", "--ignored", "--exclude-standard", "-z")
        )
        # make and ninja each have their own way to write a space.
        roots = {root.replace(" ", space) for root in self._old_roots() for space in (" ", "\\ ", "$ ")}
        names = "|".join(map(re.escape, sorted(roots, key=len, reverse=True)))
        uncopied = "".join(f"(?!/{re.escape(folder)}/)" for folder in snapshot.listing.environments)
        self._old_root = re.compile(os.fsencode(rf"(?:(?<![\w./-])|(?<=-[A-Z]))(?:{names})(?![\w.-]){uncopied}"))

    def invalidate_outputs(self, removed: frozenset[str] = frozenset()) -> float:
        """Backdate the copied build outputs, and point the absolute paths in build files at the copy.

        Returns the time of its newest file.
        """
        entries, now = self._snapshot.listing.entries, time.time_ns()
        files: dict[str, bytes | None] = dict.fromkeys(self._links_to_builds())
        mtimes = {}
        for path in self._files:
            place, is_in_build = f"{self._root}/{path}", path.startswith(self._folders)
            if path in removed or path.endswith(_NINJA_STATE) or (is_in_build and path in self.compiled):
                files[place] = None
                continue
            if is_in_build or path in self.compiled or path in self._ignored:
                mtimes[place] = self._long_ago
            elif entries[path].mtime_ns > now:  # it would look newer than any mutant
                mtimes[place] = now
            if self._may_lead_back(path):
                data = (self._snapshot.root / path).read_bytes()
                if (moved := self._relocate(data)) != data:
                    files[place] = None if b"\0" in data else moved
        self._layers.amend(files, mtimes)
        return min(now, max((entries[path].mtime_ns for path in self._files), default=0)) / 1e9

    def relocated(self, contents: Contents) -> Contents:
        """A mutant's files, with the same change of paths that their originals had."""
        return {
            path: self._relocate(data) if data and self._may_lead_back(path) else data
            for path, data in contents.items()
        }

    def is_intact(self, path: str) -> bool:
        """Whether the file in the tree is still the user's, and was not built again."""
        with suppress(OSError):
            return (self._tree.root / path).stat().st_mtime_ns == self._long_ago
        return False

    def _may_lead_back(self, path: str) -> bool:
        return path.startswith(self._folders) or bool(_BUILD_FILE.search(path))

    def _relocate(self, data: bytes) -> bytes:
        def move(match: re.Match[bytes]) -> bytes:
            space = next((space for space in (b"\\ ", b"$ ") if space in match[0]), b" ")
            return os.fsencode(self._tree.root).replace(b" ", space)

        return self._old_root.sub(move, data)

    def _is_compiled(self, path: str) -> bool:
        if path.endswith(_COMPILED_SUFFIXES):
            return True
        if not self._snapshot.listing.entries[path].mode & 0o100:
            return False
        with open(self._snapshot.root / path, "rb", buffering=0) as file:
            return file.read(4) in _PROGRAM_MAGIC

    def _build_folders(self) -> Iterator[str]:
        """Folders that hold nothing but a build. One that was made among the sources is not such a folder."""
        entries = self._snapshot.listing.entries
        for path in self._files:
            folder, _, name = path.rpartition("/")
            if folder and name in _FOLDER_MARKS and not any(f"{folder}/{mark}" in entries for mark in _SOURCE_MARKS):
                yield f"{folder}/"

    def _old_roots(self) -> Iterator[str]:
        """CMake records the path as it was typed, which may run through a link, or be from before a move."""
        yield self._root
        for path in map(PurePosixPath, self._files):
            if path.name == "CMakeCache.txt":
                was = _cached(self._snapshot.root / path, "CMAKE_CACHEFILE_DIR")
                tail = f"/{path.parent}" if path.parent.name else ""
                if was.endswith(tail) and len(was) > len(tail) + 1:
                    yield was.removesuffix(tail)

    def _links_to_builds(self) -> Iterator[str]:
        """Links to a build of this project that is not copied: building there would compile the user's files."""
        for path, entry in self._snapshot.entries.items():
            if entry.kind == "link" and os.path.isabs(entry.target):
                source = _cached(Path(entry.target, "CMakeCache.txt"), "CMAKE_HOME_DIRECTORY")
                if source and disk.is_within(os.path.realpath(source), self._root):
                    yield path


def _cached(cache: Path, key: str) -> str:
    with suppress(OSError):
        if found := re.search(rf"^{key}:INTERNAL=(.*)$", os.fsdecode(cache.read_bytes()), re.MULTILINE):
            return found[1]
    return ""
