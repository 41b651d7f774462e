"""One worker's scratch tree: a clone of the snapshot that is mutated, run in, and put back."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from falsify.model.contents import Contents as Contents
from falsify.model.contents import WithMode
from falsify.probe.outside import UNMUTATED
from falsify.scratch import disk
from falsify.scratch.listing import TOOL_CACHES, Entry, unreadable
from falsify.scratch.snapshot import Snapshot
from falsify.system.watcher import Watcher

BYTECODE = "__pycache__"


class Activity(NamedTuple):
    """What processes did in a tree."""

    opened: frozenset[str] | None
    """The files that were opened, by their path from the project root. None where that is unknown."""
    left_state: bool


class State(NamedTuple):
    """What a tree is put back to."""

    entries: Mapping[str, Entry]
    sources: Mapping[str, str]
    """Where each file that is not the snapshot's is stored."""
    is_mutated: bool = False
    """It holds a mutant, or what was built from one."""


class Tree:
    """A worker's copy of the project. `prepare` resets it to the snapshot, or to the state given to `set_state`.

    Inside this class, a path is the real absolute path that an entry stands for.
    """

    def __init__(self, snapshot: Snapshot, home: Path) -> None:
        self.snapshot = snapshot
        self.home = home
        self.mirror = str(home / "fs")
        self.root = Path(self.mirror + str(snapshot.project.root))
        self.temp = home / "tmp"
        self._prefix = f"{snapshot.project.root}/"
        self.state = State(snapshot.entries, {})
        self.is_mutated = False
        """Whether the last `prepare` left other code in it than the snapshot's."""
        self._stamps: dict[str, tuple[int, ...]] = {}
        self.dirty: set[str] = set()
        """The paths that may differ from the state."""
        self.temp.mkdir()
        os.mkdir(self.mirror)
        self._watcher = Watcher(self.mirror)
        self._clone(self.state.entries)
        self._watcher.watch("")
        self._watcher.drain()

    def prepare(self, contents: Contents) -> None:
        """Undo all that earlier runs did, empty the temp folder, and write `contents`.

        Under a mutant, the runs that follow may change only those outside files that unmutated runs have changed.
        """
        self.is_mutated = bool(contents) or self.state.is_mutated
        if self.is_mutated:
            (self.home / UNMUTATED).unlink(missing_ok=True)
        else:
            (self.home / UNMUTATED).touch()
        self._reset()
        for relative, data in contents.items():
            self._write(self._prefix + relative, data)
        self._watcher.drain()

    def activity(self) -> Activity:
        """What has happened since `prepare`. Call it once the run's processes have ended or are idle."""
        seen = self._watcher.drain()
        changed = set(self._scan()) if seen is None else seen.changed
        self.dirty |= changed
        left_state = any(self._is_state(path) for path in changed) or not self.temp.is_dir() or any(self.temp.iterdir())
        if seen is None:
            return Activity(None, left_state)
        opened = frozenset(path.removeprefix(self._prefix) for path in seen.opened if path in self.state.entries)
        return Activity(opened, left_state)

    def close(self) -> None:
        self._watcher.close()

    def set_state(self, state: State, changed: Iterable[str]) -> None:
        """Go to `state` from the next `prepare` on. It differs from the last one at the paths in `changed`."""
        self.state = state
        self.dirty.update(changed)

    def mark_clean(self, paths: frozenset[str]) -> None:
        """Declare that these paths already match the state, so that the next reset leaves them alone."""
        for path in paths:
            self._forget_bytecode(path)
        self.dirty -= paths
        self._watcher.drain()

    def track(self, path: str) -> Entry | None:
        """Describe what is now at a path, and start to track it."""
        if not os.path.lexists(self.mirror + path):
            return None
        info = os.lstat(self.mirror + path)
        mode, is_folder = stat.S_IMODE(info.st_mode), stat.S_ISDIR(info.st_mode)
        self._stamps[path] = _stamp(info, is_folder)
        if is_folder:
            self._watcher.watch(path)
            return Entry("folder", mode)
        if stat.S_ISLNK(info.st_mode):
            return Entry("link", target=os.readlink(self.mirror + path))
        return Entry("file", mode, info.st_size, info.st_mtime_ns) if stat.S_ISREG(info.st_mode) else None

    def _is_state(self, path: str) -> bool:
        """Whether a changed path could affect a later run. A tool's cache, or a file that is gone again, cannot."""
        if path in self.state.entries:
            return True
        return TOOL_CACHES.isdisjoint(path.split("/")) and os.path.lexists(self.mirror + path)

    def _clone(self, paths: Iterable[str]) -> None:
        folders = []
        sources = self.state.sources
        for path in paths:
            entry = self.state.entries[path]
            try:
                disk.create(entry, sources.get(path) or self.snapshot.mirror + path, self.mirror + path)
            except OSError as error:
                raise unreadable(path.removeprefix(self._prefix), error) from error
            self._stamps[path] = _stamp(os.lstat(self.mirror + path), entry.kind == "folder")
            if entry.kind == "folder":
                folders.append(path)
        for folder in folders:
            self._watcher.watch(folder)

    def _write(self, path: str, data: bytes | None) -> None:
        target = self.mirror + path
        top = path
        while os.path.dirname(top) not in self.state.entries:
            top = os.path.dirname(top)
        if self.state.entries[os.path.dirname(top)].kind != "folder":
            raise unreadable(path.removeprefix(self._prefix), OSError(0, "it is not in a folder that is copied"))
        self.dirty.add(top)
        self._forget_bytecode(path)
        disk.remove(target)
        if data is not None:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with open(target, "xb") as file:
                file.write(data)
                if isinstance(data, WithMode):
                    os.fchmod(file.fileno(), data.mode)
                elif path in self.state.entries and self.state.entries[path].kind == "file":
                    os.fchmod(file.fileno(), self.state.entries[path].mode)

    def _reset(self) -> None:
        """Empty the temp folder, and restore each path that may differ from the state."""
        if self.temp.is_symlink() or not self.temp.is_dir():
            disk.remove(str(self.temp))
            self.temp.mkdir()
        disk.empty(str(self.temp))
        # A folder comes before its contents, so a folder that became a link is restored before anything is done in it.
        cleared: set[str] = set()
        for path in sorted(self.dirty, key=lambda path: path.split("/")):
            if not disk.is_under(path, cleared) and self._is_real_folder(os.path.dirname(path)):
                self._clear(path, cleared)
        has_folder = any(self.state.entries[path].kind == "folder" for path in cleared)
        self._clone([path for path in self.state.entries if disk.is_under(path, cleared)] if has_folder else cleared)
        self.dirty.clear()

    def _is_real_folder(self, path: str) -> bool:
        if path != "/" and os.path.basename(path) != BYTECODE:
            return path in self.state.entries and self.state.entries[path].kind == "folder"
        return os.path.isdir(self.mirror + path) and not os.path.islink(self.mirror + path)

    def _clear(self, path: str, cleared: set[str]) -> None:
        """Remove what a run left at `path`. If the state has something there, add the path to `cleared`."""
        folder, name = os.path.split(path)
        if name == BYTECODE and self._is_real_folder(path):
            self._watcher.watch(path)
            for inner in os.listdir(self.mirror + path):
                self._clear(f"{path}/{inner}", cleared)
        elif os.path.basename(folder) != BYTECODE or not self._is_reusable_bytecode(path):
            disk.remove(self.mirror + path)
            self._forget_bytecode(path)
            if path in self.state.entries:
                cleared.add(path)

    def _is_reusable_bytecode(self, path: str) -> bool:
        """Bytecode that runs wrote for an untouched source is kept, since compiling is much of a run's start."""
        folder, name = os.path.split(path)
        source = f"{os.path.dirname(folder)}/{name.partition('.')[0]}.py"
        is_plain_source = source in self.state.entries and self.state.entries[source].kind == "file"
        return name.endswith(".pyc") and is_plain_source and source not in self.dirty

    def _forget_bytecode(self, path: str) -> None:
        """Python would trust it for an edit of the same size that lands within the same second."""
        folder, name = os.path.split(path)
        cache = f"{folder}/{BYTECODE}"
        if name.endswith(".py") and self._is_real_folder(cache):
            for other in os.listdir(self.mirror + cache):
                if other.startswith(name[:-2]):
                    disk.remove(f"{self.mirror}{cache}/{other}")

    def _scan(self) -> Iterator[str]:
        """Find changes by comparing every entry, for when the watcher cannot say."""
        unseen = set(self.state.entries)
        pending = [""]
        while pending:
            with os.scandir(self.mirror + pending.pop()) as scan:
                for item in scan:
                    path = item.path[len(self.mirror) :]
                    is_folder = item.is_dir(follow_symlinks=False)
                    stamp = _stamp(item.stat(follow_symlinks=False), is_folder)
                    if path not in self.state.entries or self._stamps.get(path) != stamp:
                        yield path
                    elif is_folder:
                        self._watcher.watch(path)
                        pending.append(path)
                    unseen.discard(path)
        yield from unseen


def _stamp(info: os.stat_result, is_folder: bool) -> tuple[int, ...]:
    identity = (info.st_ino, info.st_mode)
    return identity if is_folder else (*identity, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
