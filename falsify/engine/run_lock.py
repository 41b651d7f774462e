"""Letting runs go side by side, or one alone, and knowing afterwards which it was."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Hold:
    overlapped = False
    """Another run held the lock at some time during this one."""


class RunLock:
    """A readers-writer lock. An exclusive run blocks new runs, then waits for the current ones."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._holds: list[Hold] = []
        self._entry = threading.Lock()

    @contextmanager
    def take(self, alone: bool = False) -> Iterator[Hold]:
        hold = Hold()
        self._entry.acquire()
        with self._changed:
            self._changed.wait_for(lambda: not (alone and self._holds))
            self._holds.append(hold)
            for each in self._holds:
                each.overlapped |= len(self._holds) > 1
        if not alone:
            self._entry.release()
        try:
            yield hold
        finally:
            with self._changed:
                self._holds.remove(hold)
                self._changed.notify_all()
            if alone:
                self._entry.release()
