"""Progress on standard error, which leaves standard output to the document."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from falsify.model.words import one_line

if TYPE_CHECKING:
    import rich.progress

FIRST_SILENCE = 3.0
LONGEST_SILENCE = 20.0
"""The seconds without a line after which `heartbeat` prints one: at a command's start, and from then on."""


class _Status:
    """What this process has told standard error. `phases` has each `Progress` that is open, the innermost last."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.phases: list[Progress] = []
        self.bars: rich.progress.Progress | None = None
        self.next_line_due = 0.0
        self.finished = threading.Event()

    def write(self, line: str) -> None:
        with self.lock:
            self.put_off_heartbeat()
            print(one_line(line), file=sys.stderr, flush=True)

    def put_off_heartbeat(self) -> None:
        self.next_line_due = time.monotonic() + LONGEST_SILENCE


_status = _Status()


class Progress:
    """One phase of a command: a bar that vanishes at the end on a terminal, and elsewhere one plain line a result.

    A `total` of 0 means that it is not known.
    """

    def __init__(self, total: int, label: str = "judging") -> None:
        self._total = total
        self._label = label
        self._done = 0

    def __enter__(self) -> "Progress":
        with _status.lock:
            if not _status.phases and sys.stderr.isatty():
                _status.bars = _bars()
                _status.bars.start()
            if _status.bars:
                self._task = _status.bars.add_task(one_line(self._label), total=self._total or None, latest="")
            _status.phases.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        with _status.lock:
            _status.phases.remove(self)
            if _status.bars and _status.phases:
                _status.bars.remove_task(self._task)
            elif _status.bars:
                _status.bars.stop()
                _status.bars = None
                _status.put_off_heartbeat()

    def advance(self, name: str, verdict: str) -> None:
        """Count one result. Any thread may call this."""
        latest = one_line(f"{name}: {verdict}")
        with _status.lock:
            self._done += 1
            if _status.bars and self in _status.phases:
                _status.bars.update(self._task, completed=self._done, latest=latest)
            else:
                _status.write(f"[{self._count()}] {latest}")

    def say(self, sentence: str) -> None:
        """Print a line that stays, such as a finding. Any thread may call this."""
        _status.write(sentence)

    def _count(self) -> str:
        return f"{self._done}/{self._total}" if self._done <= self._total else str(self._done)

    def __str__(self) -> str:
        return f"{self._label}, {self._count()} done" if self._total or self._done else self._label


@contextmanager
def heartbeat() -> Iterator[None]:
    """Print a line whenever a command has been silent for long, so that no one takes a slow run for a hung one."""
    start, finished = time.monotonic(), threading.Event()
    _status.next_line_due, _status.finished = start + FIRST_SILENCE, finished

    def beat() -> None:
        while not finished.wait(_status.next_line_due - time.monotonic()):
            with _status.lock, suppress(OSError):  # the reader of standard error may have gone
                now = time.monotonic()
                if _status.bars:  # a bar has its own clock
                    _status.put_off_heartbeat()
                elif now >= _status.next_line_due and not finished.is_set():
                    doing = _status.phases[-1] if _status.phases else "working"
                    _status.write(f"falsify: {doing} ({now - start:.0f} s)")

    threading.Thread(target=beat, name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        stop_heartbeat()


def stop_heartbeat() -> None:
    """For when the result is about to be printed, and a pager may hold it up."""
    with _status.lock:
        _status.finished.set()


def _bars() -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[latest]}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        console=Console(stderr=True),
        transient=True,
        expand=True,
        redirect_stdout=False,  # rich would send it to standard error
    )
