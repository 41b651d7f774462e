"""Deciding which files outside the scratch tree a run may change: under a mutant, only what a baseline changed.

The supervisor asks the `Ledger` about each system call. Where the kernel cannot report those, the probe asks it about
Python's own. A *baseline* here is any run with no mutant.
All paths are absolute, with the links in their folders resolved.
"""

from __future__ import annotations

import io
import marshal
import os

from .channel import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator
    from typing import Any

# The kinds of change. A WRITE replaces a file's contents, and a MOVE takes a folder away with all that is in it.
CREATE, WRITE, MODE, REMOVE, MOVE, LINK = "create", "write", "mode", "remove", "move", "link"
OPEN, REPLACE = "open", "replace"
"""Actions that create an entry or write it: opening a file, and renaming something to its name."""
STORE = "store"
"""In the ledger: a folder, such as a compiler's cache, anywhere in which new entries may be made."""
UNMUTATED = "unmutated"
"""A file that is in a worker's folder while its tree holds no mutant. Removing it only takes rights away."""
REFUSALS = "refusals"
"""A file in a worker's folder, with a (path, is housekeeping) record for each change that was refused."""
_SHARED_LETTERS = 8


class Ledger:
    """The changes that one command's baselines have made, kept in the file `path`, which all its processes share.

    `free` are the folders in which any run may do anything, apart from those in them that are `guarded`.
    `home` is the user's home folder.
    """

    def __init__(self, path: str, free: list[str], guarded: list[str], home: str) -> None:
        self.path, self._home, self._guarded = path, home, guarded
        zones = dict.fromkeys(guarded, False) | dict.fromkeys(free, True)
        self._zones = sorted(((f"{top.rstrip('/')}/", is_free) for top, is_free in zones.items()), reverse=True)
        self._offset = 0
        self._changes: dict[str, set[str]] = {}
        """The kinds of change that baselines made to each path."""
        self._by_folder: dict[str, set[tuple[str, str]]] = {}
        """The same for each folder, as (kind, name)."""
        self._tagged_caches: set[str] = set()
        self._made: set[str] = set()
        """What did not exist until a run made it, and so holds nothing of the user's."""
        self.stores: set[str] = set()

    def is_free(self, path: str) -> bool:
        inside = f"{path}/"
        return next((is_free for top, is_free in self._zones if inside.startswith(top)), False)

    def permits(self, worker: str, kind: str, path: str, source: str = "") -> bool:
        """Whether the run in a worker's folder may make this change. It notes the change, or else the refusal.

        `source` is the entry that is being renamed to `path`.
        """
        if self.is_free(path) and not (kind == MOVE and any(is_within(top, path) for top in self._guarded)):
            return True
        if ("/__pycache__/" in path and ".pyc" in path) or (kind == CREATE and path.endswith("/__pycache__")):
            return True  # an import under a mutant may be the first of that module
        self.refresh()
        if is_under(path, self._made):
            return True
        is_unmutated = os.path.exists(f"{worker}/{UNMUTATED}")
        if not (is_unmutated or self._is_like_baseline(kind, path) or self._is_in_baselines_cache(path)):
            append(f"{worker}/{REFUSALS}", (path, self._is_housekeeping(kind, path)))
            return False
        # What is renamed from among the user's files is still the user's.
        is_new = kind == CREATE and (not source or self.is_free(source) or is_under(source, self._made))
        if is_new or (is_unmutated and kind not in self._changes.get(path, ())):
            append(self.path, (kind, path, is_unmutated, is_new))
        return True

    def may_touch(self, worker: str, path: str) -> bool:
        """Whether the run in a worker's folder may set the times of `path`."""
        self.refresh()
        is_own = is_under(path, self._made) or path in self._changes
        return is_own or os.path.exists(f"{worker}/{UNMUTATED}")

    def refresh(self) -> None:
        """Read the records that any process has added since the last call."""
        for end, (kind, path, is_unmutated, is_new) in read_records(self.path, self._offset):
            self._offset = end
            if kind == STORE:
                self.stores.add(path)
                continue
            if is_new and path not in self._changes:  # a folder that was moved aside may come back
                self._made.add(path)
            if is_unmutated:
                folder, name = os.path.split(path)
                self._changes.setdefault(path, set()).add(kind)
                self._by_folder.setdefault(folder, set()).add((kind, name))
                if (store := _above_shards(folder)) != folder and not is_within(self._home, store):
                    self.stores.add(store)

    @property
    def is_empty(self) -> bool:
        self.refresh()
        return not self._changes

    def _is_like_baseline(self, kind: str, path: str) -> bool:
        """Whether a baseline made this change too, or made a new entry in the same folder."""
        done = self._changes.get(path, set())
        if kind in done or (kind in (CREATE, WRITE, MODE) and done & {CREATE, WRITE, REMOVE}):
            return True
        if kind != CREATE:
            return False
        # A new entry destroys nothing, and its name may come from the time, from chance or from the mutated code.
        folder, name = os.path.split(path)
        made = [other for how, other in self._by_folder.get(folder, ()) if how == CREATE]
        if is_within(self._home, folder):  # every program keeps files there, so the name must look alike too
            made = [other for other in made if _look_like_temp_names(other, name) or _share_an_end(other, name)]
        return bool(made) or is_under(path, self.stores)

    def _is_in_baselines_cache(self, path: str) -> bool:
        """Whether the path is in a folder that a baseline wrote to and that has a `CACHEDIR.TAG`, as cargo's has.

        The tag declares that all in the folder can be made again. A rebuild may replace any of it.
        """
        folder = os.path.dirname(path)
        if is_under(folder, self._tagged_caches):
            return True
        while not any(is_within(top, folder) for top in (*self._guarded, "/")):
            is_cache = os.path.exists(f"{folder}/CACHEDIR.TAG") and not os.path.exists(f"{folder}/pyvenv.cfg")
            if is_cache and any(is_within(used, folder) for used in self._by_folder):
                self._tagged_caches.add(folder)
                return True
            folder = os.path.dirname(folder)
        return False

    def _is_housekeeping(self, kind: str, path: str) -> bool:
        """Whether a refused change looks like a tool's upkeep of its own files, such as dropping its oldest log."""
        folder, name = os.path.split(path)
        kinds = (CREATE, WRITE) if kind in (CREATE, WRITE) else (kind,)
        beside = self._by_folder.get(folder, ())
        return is_under(path, self.stores) or any(how in kinds and _share_an_end(name, other) for how, other in beside)


def kind_of(action: str, path: str) -> str | None:
    """The change that an action would make to `path` as it now is. None if it would fail, or change no file."""
    try:
        form = os.lstat(path).st_mode & 0o170000
    except OSError:
        return CREATE if action in (CREATE, OPEN, REPLACE) and os.path.isdir(os.path.dirname(path)) else None
    is_folder, is_stream = form == 0o040000, form in (0o010000, 0o020000, 0o140000)
    if action == REPLACE:
        return REMOVE if is_folder or is_stream else WRITE
    if action in (OPEN, WRITE):
        return None if is_folder or is_stream else WRITE
    if action == MOVE and not is_folder:
        return REMOVE
    return None if action == CREATE else action


def append(file: str, record: tuple[object, ...]) -> None:
    """Add a record in one write, so that it never mixes with another process's."""
    with open(file, "ab", buffering=0) as stream:
        stream.write(marshal.dumps(record, 4))  # type: ignore[arg-type]


def read_records(file: str, offset: int = 0) -> Iterator[tuple[int, Any]]:
    """The records from `offset` on, each with the offset of its end."""
    try:
        with open(file, "rb") as stream:
            stream.seek(offset)
            rest = io.BytesIO(stream.read())
        while True:
            record = marshal.load(rest)
            yield offset + rest.tell(), record
    except (OSError, EOFError, ValueError):
        return


def is_under(path: str, tops: Container[str]) -> bool:
    """Whether `path`, or a folder above it, is one of `tops`."""
    while path and path not in tops:
        path = path.rpartition("/")[0]
    return bool(path)


def _above_shards(folder: str) -> str:
    """The top of a cache whose subfolders are named by the first digits of a hash: `go-build` for `go-build/3f`."""
    parent, name = os.path.split(folder)
    return _above_shards(parent) if 0 < len(name) <= 2 and not name.strip("0123456789abcdef") else folder


def _look_like_temp_names(one: str, other: str) -> bool:
    """Whether these could be two random names of one pattern, as `tmpx81k` and `tmp0qq2` are."""
    return len(one) == len(other) and one[:3] == other[:3]


def _share_an_end(one: str, other: str) -> bool:
    """Whether two names start or end alike, as the logs `1-debug.log` and `2-debug.log` do."""
    return one[-_SHARED_LETTERS:] == other[-_SHARED_LETTERS:] or one[:_SHARED_LETTERS] == other[:_SHARED_LETTERS]
