"""One worker's scratch tree: a clone of the snapshot that is mutated, run in, and put back."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from falsify.scratch import disk
from falsify.scratch.listing import TOOL_CACHES, Entry, unreadable
from falsify.scratch.snapshot import Snapshot
from falsify.scratch.watcher import Watcher

BYTECODE = "__pycache__"
Contents = Mapping[str, bytes | None]
"""Files by their path from the project root. None stands for a file that is removed."""


class Activity(NamedTuple):
    """What processes did in a tree."""

    opened: dict[str, int] | None
    """How often each file was opened, by its path from the project root. None where that is unknown."""
    left_state: bool


class _Layer(NamedTuple):
    """A state that the tree is put back to. `changed` has the paths at which it differs from the layer below."""

    entries: dict[str, Entry]
    sources: dict[str, str]
    """Where each file that is not the snapshot's is stored."""
    changed: frozenset[str]


class Tree:
    """Inside this class, a path is the real absolute path that an entry stands for.

    `prepare` goes back to the snapshot, or to the last state that `amend` or `save` laid over it.
    """

    def __init__(self, snapshot: Snapshot, home: Path) -> None:
        self.snapshot = snapshot
        self.home = home
        self.mirror = str(home / "fs")
        self.root = Path(self.mirror + str(snapshot.project.root))
        self.temp = home / "tmp"
        self._prefix = f"{snapshot.project.root}/"
        self._layers = [_Layer(snapshot.entries, {}, frozenset())]
        self._entries = snapshot.entries
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._dirty: set[str] = set()
        self.temp.mkdir()
        os.mkdir(self.mirror)
        self._watcher = Watcher(self.mirror)
        self._clone(self._entries)
        self._watcher.watch("")
        self._watcher.drain()

    def prepare(self, contents: Contents) -> None:
        """Undo all that earlier runs did, empty the temp folder, and write `contents`."""
        self._reset()
        for relative, data in contents.items():
            self._write(self._prefix + relative, data)
        self._watcher.drain()

    def activity(self) -> Activity:
        """What has happened since `prepare`. Call it once the run's processes have ended or are idle."""
        seen = self._watcher.drain()
        changed = set(self._scan()) if seen is None else seen[1]
        self._dirty |= changed
        left_state = any(self._is_state(path) for path in changed) or not self.temp.is_dir() or any(self.temp.iterdir())
        if seen is None:
            return Activity(None, left_state)
        opened = {path.removeprefix(self._prefix): times for path, times in seen[0].items() if path in self._entries}
        return Activity(opened, left_state)

    @property
    def depth(self) -> int:
        """How many states lie over the snapshot."""
        return len(self._layers) - 1

    def amend(self, files: Mapping[str, bytes | None], mtimes: Mapping[str, int]) -> None:
        """Lay other contents and times over the snapshot's files, which are named as in `Snapshot.entries`."""
        entries, sources = dict(self._entries), dict(self._layers[-1].sources)
        for path, data in files.items():
            if data is None:
                entries.pop(path, None)
            else:
                sources[path] = self._store(len(sources))
                Path(sources[path]).write_bytes(data)
        for path in mtimes.keys() & entries.keys():
            entries[path] = entries[path]._replace(mtime_ns=mtimes[path])
        self._dirty.update(files, mtimes)
        self._push(_Layer(entries, sources, frozenset({*files, *mtimes})))

    def save(self) -> frozenset[str]:
        """Keep the tree as the last `activity` found it. Returns the files that this adds or changes, from the root."""
        changed = frozenset(path for path in self._dirty if BYTECODE not in path.split("/"))
        entries = {path: entry for path, entry in self._entries.items() if not _is_under(path, changed)}
        sources = dict(self._layers[-1].sources)
        pending = [path for path in changed if not _is_under(os.path.dirname(path), changed)]
        files: list[str] = []
        while pending:
            path = pending.pop()
            if (entry := self._adopt(path)) is None:
                continue
            entries[path] = entry
            if entry.kind == "folder":
                pending += [f"{path}/{name}" for name in os.listdir(self.mirror + path) if name != BYTECODE]
            elif entry.kind == "file":
                sources[path] = self._store(len(files))
                disk.create(entry, self.mirror + path, sources[path])
                files.append(path)
        for path in changed:
            self._forget_bytecode(path)
        self._dirty -= changed
        self._push(_Layer(entries, sources, changed))
        self._watcher.drain()
        return frozenset(path.removeprefix(self._prefix) for path in files)

    def revisit(self, depth: int) -> None:
        """Lay the state at `depth` on top again, without losing those between."""
        changed = frozenset(path for layer in self._layers[depth + 1 :] for path in layer.changed)
        self._dirty |= changed
        self._push(self._layers[depth]._replace(changed=changed))

    def rewind(self, depth: int) -> None:
        """Drop the states above `depth`. The files follow at the next `prepare`."""
        while self.depth > depth:
            self._dirty |= self._layers.pop().changed
            disk.remove(f"{self.home}/layers/{len(self._layers)}")
        self._entries = self._layers[-1].entries

    def close(self) -> None:
        self._watcher.close()

    def _push(self, layer: _Layer) -> None:
        self._layers.append(layer)
        self._entries = layer.entries

    def _store(self, number: int) -> str:
        folder = f"{self.home}/layers/{len(self._layers)}"
        os.makedirs(folder, exist_ok=True)
        return f"{folder}/{number}"

    def _adopt(self, path: str) -> Entry | None:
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
        if path in self._entries:
            return True
        return TOOL_CACHES.isdisjoint(path.split("/")) and os.path.lexists(self.mirror + path)

    def _clone(self, paths: Iterable[str]) -> None:
        folders = []
        sources = self._layers[-1].sources
        for path in paths:
            entry = self._entries[path]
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
        while os.path.dirname(top) not in self._entries:
            top = os.path.dirname(top)
        if self._entries[os.path.dirname(top)].kind != "folder":
            raise unreadable(path.removeprefix(self._prefix), OSError(0, "it is not in a folder that is copied"))
        self._dirty.add(top)
        self._forget_bytecode(path)
        disk.remove(target)
        if data is not None:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with open(target, "xb") as file:
                file.write(data)
                if path in self._entries and self._entries[path].kind == "file":
                    os.fchmod(file.fileno(), self._entries[path].mode)

    def _reset(self) -> None:
        if self.temp.is_symlink() or not self.temp.is_dir():
            disk.remove(str(self.temp))
            self.temp.mkdir()
        disk.empty(str(self.temp))
        # A folder comes before its contents, so a folder that became a link is mended before anything is done in it.
        for path in sorted(self._dirty, key=lambda path: path.split("/")):
            if self._is_real_folder(os.path.dirname(path)):
                self._restore(path)
        self._dirty.clear()

    def _is_real_folder(self, path: str) -> bool:
        if path != "/" and os.path.basename(path) != BYTECODE:
            return path in self._entries and self._entries[path].kind == "folder"
        return os.path.isdir(self.mirror + path) and not os.path.islink(self.mirror + path)

    def _restore(self, path: str) -> None:
        folder, name = os.path.split(path)
        if name == BYTECODE and self._is_real_folder(path):
            self._watcher.watch(path)
            for inner in os.listdir(self.mirror + path):
                self._restore(f"{path}/{inner}")
        elif os.path.basename(folder) != BYTECODE or not self._is_reusable_bytecode(path):
            disk.remove(self.mirror + path)
            self._forget_bytecode(path)
            if path in self._entries:
                is_folder = self._entries[path].kind == "folder"
                self._clone([inner for inner in self._entries if disk.is_within(inner, path)] if is_folder else [path])

    def _is_reusable_bytecode(self, path: str) -> bool:
        """Bytecode that runs wrote for an untouched source is kept, since compiling is much of a run's start."""
        folder, name = os.path.split(path)
        source = f"{os.path.dirname(folder)}/{name.partition('.')[0]}.py"
        is_plain_source = source in self._entries and self._entries[source].kind == "file"
        return name.endswith(".pyc") and is_plain_source and source not in self._dirty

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
        unseen = set(self._entries)
        pending = [""]
        while pending:
            with os.scandir(self.mirror + pending.pop()) as scan:
                for item in scan:
                    path = item.path[len(self.mirror) :]
                    is_folder = item.is_dir(follow_symlinks=False)
                    stamp = _stamp(item.stat(follow_symlinks=False), is_folder)
                    if path not in self._entries or self._stamps.get(path) != stamp:
                        yield path
                    elif is_folder:
                        self._watcher.watch(path)
                        pending.append(path)
                    unseen.discard(path)
        yield from unseen


def _is_under(path: str, tops: frozenset[str]) -> bool:
    while path and path not in tops:
        path = path.rpartition("/")[0]
    return bool(path)


def _stamp(info: os.stat_result, is_folder: bool) -> tuple[int, ...]:
    identity = (info.st_ino, info.st_mode)
    return identity if is_folder else (*identity, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
