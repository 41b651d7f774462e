"""The process from which supervisors are forked, so that none of them has to start an interpreter.

It answers two requests on its socket, and ends when that is closed:

    ("start", numbers)   fork a supervisor with the descriptors that follow; the answer is its pid
    ("reap", pid)        let go of one that has ended; until then no other process can get its pid
"""

import fcntl
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from falsify.probe.channel import receive, send
from falsify.system.supervisor import supervise

_ENTRY = "import sys; sys.path[0] = sys.argv[2]; from falsify.system.launcher import serve; serve()"
_PACKAGE_HOME = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


class Launcher:
    """falsify's end of it. The process is started on demand, and lasts until each of its holders has released it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    @contextmanager
    def held_on_success(self) -> Iterator[None]:
        """Keep the process from now until `release`, unless the block raises."""
        with self._lock:
            self._holders += 1
        try:
            yield
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._stop()

    def start(self, link: int, output: int, handed: Sequence[int]) -> int:
        """Start a supervisor, and return its pid. Its command will have the `handed` descriptors by their numbers."""
        with self._lock:
            for _ in range(2):  # a test may have killed the launcher
                self._running = self._running or _spawn()
                channel = self._running[1]
                with suppress(OSError):
                    send(channel.fileno(), ("start", list(handed)))
                    socket.send_fds(channel, [b"."], [link, output, *handed])
                    if pid := receive(channel.fileno()):
                        return int(pid)
                self._stop()
        raise OSError("cannot start a process to supervise the run")

    def reap(self, pid: int) -> None:
        with self._lock, suppress(OSError):
            if self._running:
                send(self._running[1].fileno(), ("reap", pid))

    def _stop(self) -> None:
        if self._running:
            (process, channel), self._running = self._running, None
            channel.close()
            process.wait()


launcher = Launcher()


def _spawn() -> tuple[subprocess.Popen[bytes], socket.socket]:
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-B", "-c", _ENTRY, str(theirs.fileno()), _PACKAGE_HOME],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONSAFEPATH": ""},
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
    return process, ours


def serve() -> NoReturn:
    """The launcher's own end."""
    channel = socket.socket(fileno=int(sys.argv[1]))
    while (request := receive(channel.fileno())) is not None:
        kind, value = request
        if kind == "reap":
            with suppress(ChildProcessError):  # an earlier launcher started it
                os.waitpid(value, 0)
            continue
        descriptors = socket.recv_fds(channel, 1, 2 + len(value))[1]
        if not (pid := os.fork()):
            channel.close()
            os.setsid()
            supervise(_arrange(descriptors, value))
        for descriptor in descriptors:
            os.close(descriptor)
        send(channel.fileno(), pid)
    os._exit(0)


def _arrange(descriptors: list[int], numbers: list[int]) -> int:
    """Move the output and the handed descriptors to their numbers. Return the supervisor's link."""
    link, output, *handed = (fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, max([2, *numbers]) + 1) for each in descriptors)
    for descriptor in descriptors:
        os.close(descriptor)
    for descriptor, number in zip([output, output, *handed], [1, 2, *numbers], strict=True):
        os.dup2(descriptor, number)
    for descriptor in (output, *handed):
        os.close(descriptor)
    return link
