"""Starting processes under a supervisor, and waiting for them within limits of time, memory and output."""

import os
import selectors
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from falsify.probe import channel
from falsify.system.launcher import launcher
from falsify.system.supervisor import end_descendants

TICK = 0.05
LOOK_SECONDS = 0.4  # between looks at memory; the kernel reports a peak that falls between two
KEPT_BYTES = 128 << 10
LINGER_SECONDS = 3.0
Cause = Literal["exit", "timeout", "memory"]


class Cancelled(Exception):
    """The engine is stopping."""


class Limits(NamedTuple):
    seconds: float
    memory: int
    stop: threading.Event


class OutsideRules(NamedTuple):
    """The arguments of `probe.outside.Ledger`. Its file lies beside the workers' folders."""

    ledger: str
    free: list[str]
    guarded: list[str]
    home: str


class Restriction(NamedTuple):
    """What a supervised process may not write to.

    The first four fields are the arguments of `protection.restrict`, which is not called if `method` is empty.
    """

    method: str
    protected: list[str]
    writable: list[str]
    spare: str
    watched: OutsideRules | None = None
    """The rules by which the supervisor is to answer for each change to a file."""
    allowed: Sequence[str] = ()
    """If there are any, Landlock refuses all changes elsewhere."""


restrictions: list[Restriction] = []
"""Every supervised process starts under these. They are kept here so that no caller can forget to pass them."""


class End(NamedTuple):
    """How a process ended. `status` is negative for a signal, and None if it is not known."""

    cause: Cause
    status: int | None
    output: str
    seconds: float

    def __str__(self) -> str:
        if self.status is None:
            return "it was killed"
        return f"exit status {self.status}" if self.status >= 0 else signal.strsignal(-self.status) or "a signal"


class Output:
    """Reads a pipe, and keeps only the start and the end of a long output. `listener` is given all of it."""

    def __init__(self, pipe: int, listener: Callable[[bytes], None] | None = None) -> None:
        os.set_blocking(pipe, False)
        self.pipe = pipe
        self._listener = listener
        self._kept = bytearray()
        self._dropped = 0

    def read(self) -> bool:
        """Take in what is waiting, and say whether more can come."""
        for _ in range(32):  # bounded, so that a flood cannot keep the limits from being checked
            try:
                data = os.read(self.pipe, 1 << 16)
            except BlockingIOError:
                return True
            if not data:
                return False
            if self._listener:
                self._listener(data)
            self._kept += data
            if (excess := len(self._kept) - 2 * KEPT_BYTES) > 0:
                del self._kept[KEPT_BYTES : KEPT_BYTES + excess]
                self._dropped += excess
        return True

    def take(self) -> str:
        self.read()
        if self._dropped:
            self._kept[KEPT_BYTES:KEPT_BYTES] = f"\n[{self._dropped:,} bytes left out]\n".encode()
        text = self._kept.decode(errors="replace")
        self._kept, self._dropped = bytearray(), 0
        return text


class Parent:
    """A process of ours, a supervisor or a fork server, whose descendants are the current run."""

    def __init__(self, pid: int, link: socket.socket, output: Output) -> None:
        self.pid = pid
        self.link = link
        self.output = output

    def send(self, message: object) -> None:
        with suppress(OSError):  # if it has died, the wait for its answer finds that out
            channel.send(self.link.fileno(), message)

    def answer(self, limits: Limits, is_done: Callable[[], bool] = bool) -> tuple[Cause, Any]:
        """Wait for the process's next message. That is None if it dies or passes a limit.

        Once `is_done()` is true, it has only `LINGER_SECONDS` left.
        """
        now = time.monotonic()
        deadline, next_check = now + limits.seconds, now + LOOK_SECONDS
        with selectors.PollSelector() as selector:
            selector.register(self.link, selectors.EVENT_READ)
            selector.register(self.output.pipe, selectors.EVENT_READ)
            while not limits.stop.is_set():
                for key, _ in selector.select(TICK):
                    if key.fileobj is self.link:
                        return "exit", channel.receive(self.link.fileno())
                    if not self.output.read():
                        selector.unregister(self.output.pipe)
                if (now := time.monotonic()) > deadline:
                    return "timeout", None
                if now > next_check:
                    if _uses_more(self.pid, limits.memory):
                        return "memory", None
                    if is_done():
                        deadline = min(deadline, now + LINGER_SECONDS)
                    next_check = now + max(LOOK_SECONDS, 20 * (time.monotonic() - now))
        raise Cancelled

    def finish(self, limits: Limits, is_done: Callable[[], bool] = bool) -> End:
        """Wait for the current run, and end whatever is left of it."""
        started = time.monotonic()
        cause, message = self.answer(limits, is_done)
        seconds = time.monotonic() - started
        if cause != "exit":
            end_descendants(self.pid)
            message = self.answer(limits._replace(seconds=5))[1]
        status, peak, has_strays = message or (None, 0, False)
        if has_strays:
            end_descendants(self.pid)
        return End("memory" if peak > limits.memory else cause, status, self.output.take(), seconds)

    def close(self) -> None:
        self.link.close()
        os.close(self.output.pipe)


class Supervisor(Parent):
    """A command that runs under `supervisor.py`, and so under the current `restrictions`."""

    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        hand_over: Sequence[int] = (),
        listener: Callable[[bytes], None] | None = None,
        restricted: Sequence[Restriction] = restrictions,
    ) -> None:
        """Start `argv` with empty standard input. It inherits the descriptors in `hand_over`."""
        ours, theirs = socket.socketpair()
        reader, writer = os.pipe()
        with theirs, open(writer, "wb"), launcher.held_on_success():
            pid = launcher.start(theirs.fileno(), writer, hand_over)
        super().__init__(pid, ours, Output(reader, listener))
        self.send((list(argv), dict(env), str(cwd), list(hand_over), *_combined(restricted, argv, env, cwd)))

    def close(self) -> None:
        """End the command and all its descendants."""
        with suppress(OSError):
            self.link.shutdown(socket.SHUT_WR)
        while channel.receive(self.link.fileno()) is not None:  # its end of the link closes when it has done that
            pass
        super().close()
        launcher.reap(self.pid)
        launcher.release()


def execute(
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: Path,
    limits: Limits,
    is_done: Callable[[], bool] = bool,
    listener: Callable[[bytes], None] | None = None,
) -> End:
    """Run a command to its end or to a limit, and end all that it started."""
    supervisor = Supervisor(argv, env, cwd, listener=listener)
    try:
        return supervisor.finish(limits, is_done)
    finally:
        supervisor.close()


def works(restriction: Restriction) -> bool:
    """Whether the kernel lets a process start under this restriction."""
    supervisor = Supervisor([], {}, Path("/"), restricted=[restriction])
    try:
        return supervisor.finish(Limits(60, sys.maxsize, threading.Event())).status == 0
    finally:
        supervisor.close()


def _combined(
    restricted: Sequence[Restriction], argv: Sequence[str], env: Mapping[str, str], cwd: Path
) -> tuple[object, list[str], object]:
    """Merge the restrictions for one supervisor. There are several when two revisions are open at once.

    Returns the arguments of `restrict`, those of `allow_only`, and those of the seccomp filter. Each may be empty.
    """
    if not restricted:
        return (), [], ()
    last = restricted[-1]
    protected = {path for one in restricted for path in one.protected}
    writable = {path for one in restricted for path in one.writable}
    read_only = (last.method, list(protected), list(writable), last.spare) if last.method else ()
    allowed = [path for one in restricted for path in one.allowed] if all(one.allowed for one in restricted) else []
    for rules in filter(None, (one.watched for one in restricted)):
        # Only a worker's folder can hold a mutant. With no command, the filter is being tried out.
        space = os.path.dirname(rules.ledger)
        for place in (env.get("TMPDIR", ""), str(cwd), os.path.realpath(cwd)) if argv else [last.spare]:
            if place.startswith(f"{space}/"):
                return read_only, allowed, (tuple(rules), f"{space}/{Path(place).relative_to(space).parts[0]}")
    return read_only, allowed, ()


def default_memory_limit(jobs: int) -> int:
    """An equal share of three quarters of the machine's memory, and at least 2 GB."""
    return max(2 << 30, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") * 3 // 4 // jobs)


def _uses_more(pid: int, limit: int) -> bool:
    """Whether the descendants of `pid` together use more memory than `limit`."""
    import psutil  # quick runs end before the first look

    def total(measure: Callable[[psutil.Process], int]) -> int:
        sizes = []
        with suppress(psutil.Error):
            for process in psutil.Process(pid).children(recursive=True) if pid else ():
                with suppress(psutil.Error):
                    sizes.append(measure(process))
        return sum(sizes)

    def share(process: psutil.Process) -> int:
        """Its own pages, and on Linux its part of those that it shares."""
        with suppress(psutil.AccessDenied):
            memory = process.memory_full_info()
            return int(getattr(memory, "pss", memory.uss))
        return process.memory_info().rss

    # The resident size is quick to read, but counts a page that forks share once for each of them.
    return total(lambda process: process.memory_info().rss) > limit and total(share) > limit
