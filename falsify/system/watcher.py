"""Learning from the kernel which files any process opened or changed, so that a reset need not scan the tree."""

import threading
from contextlib import suppress
from typing import NamedTuple

from falsify.system.platform import IS_LINUX

if IS_LINUX:
    from inotify_simple import INotify, flags, masks  # type: ignore[import-untyped]

    _CHANGES = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | masks.MOVE | flags.CREATE | flags.DELETE
    _WATCHED = _CHANGES | flags.OPEN | flags.DONT_FOLLOW | flags.EXCL_UNLINK
    _IS_FOLDER, _OVERFLOW = int(flags.ISDIR), int(flags.Q_OVERFLOW)

# The kernel's queue holds 16,384 events, which a test that walks a large tree would fill.
READ_SECONDS = 0.03


class Seen(NamedTuple):
    """The files that were opened and the entries that were changed, by their paths below the watched folder."""

    opened: set[str]
    changed: set[str]


class Watcher:
    """inotify, on Linux. Elsewhere, or once the kernel refuses a watch, it knows nothing and says so."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._folders: dict[int, str] = {}
        self._seen: Seen | None = Seen(set(), set())
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._inotify: INotify | None = None
        if IS_LINUX:
            with suppress(OSError):
                self._inotify = INotify()
                threading.Thread(target=self._keep_reading, daemon=True).start()

    def watch(self, folder: str) -> None:
        """Watch the entries of one folder, given by its path below the top."""
        with self._lock:
            try:
                if self._inotify:
                    self._folders[self._inotify.add_watch(self._top + folder, _WATCHED)] = folder
            except OSError:
                self.close()

    def drain(self) -> Seen | None:
        """The files opened and the entries changed since the last call, or None if some may have been missed."""
        with self._lock:
            self._read()
            seen, self._seen = self._seen, Seen(set(), set())
            return seen if self._inotify else None

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            if self._inotify:
                self._inotify.close()
            self._inotify = None

    def _keep_reading(self) -> None:
        while not self._closed.wait(READ_SECONDS):
            with self._lock:
                self._read()

    def _read(self) -> None:
        for number, mask, _, name in self._inotify.read(timeout=0) if self._inotify else ():
            if mask & _OVERFLOW:
                self._seen = None
            elif name and self._seen:
                if mask & _CHANGES:
                    self._seen.changed.add(f"{self._folders[number]}/{name}")
                elif not mask & _IS_FOLDER:
                    self._seen.opened.add(f"{self._folders[number]}/{name}")
