"""Making this process one in which a made-up call can do no harm. There is no way back, so it must be a fork.

It can then compute, and read the project and the libraries. It cannot write a file, use the network, start a program,
send a signal, sleep, or use a descriptor that was open before. The kernel enforces that where `kernel` can ask it to,
and Python's audit events do everywhere. Where there are only those, no call is made if it might get past them.
"""

from __future__ import annotations

import errno
import faulthandler
import gc
import os
import resource
import signal
import stat
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, NoReturn, TypeVar

from .. import channel
from ..channel import is_within, settings
from . import kernel

T = TypeVar("T")
CALL_SECONDS = 0.2
"""Of processor time. A call may wait ten times as long."""
MEMORY = 1 << 29
"""On top of what the process has."""
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_REFUSED = """
    os.chdir os.chflags os.chmod os.chown os.exec os.fork os.forkpty os.kill os.killpg os.link os.lockf os.mkdir
    os.posix_spawn os.remove os.removexattr os.rename os.rmdir os.setxattr os.spawn os.symlink os.system os.truncate
    os.utime subprocess.Popen signal.pthread_kill socket.bind socket.connect socket.getaddrinfo socket.gethostbyaddr
    socket.gethostbyname socket.getnameinfo socket.sendmsg socket.sendto socket.sethostname syslog.syslog fcntl.flock
    fcntl.lockf resource.setrlimit resource.prlimit
"""
Reason = Literal["effect", "limit"]
_stops: list[Reason] = []
_waits_before = 0


class Stopped(BaseException):
    """A call tried to have an effect, or passed a limit."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


def enter(answers: int, uses_kernel: bool, has_native_code: bool) -> bool:
    """`answers` is the one descriptor that stays usable. False if a call could have an effect that nothing sees."""
    channel.mute()
    faulthandler.disable()
    gc.freeze()  # or the tests' garbage would be finalized during some call
    warnings.simplefilter("ignore")
    sys.dont_write_bytecode = True
    signal.signal(signal.SIGPROF, lambda *_: _stop("limit"))
    # On a busy machine, time also passes for a call that waits for nothing.
    signal.signal(signal.SIGALRM, lambda *_: _stop("limit") if _waits() > _waits_before else None)
    signal.signal(signal.SIGSYS, lambda *_: _stop("effect"))
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
    _limit_memory()
    forbidden = _replace_descriptors(answers)
    if not (uses_kernel and kernel.restrict(forbidden)):
        if forbidden or has_native_code:  # neither gives audit events
            return False
        sys.addaudithook(_refuse_native_code)
    sys.addaudithook(_audit_hook())
    return True


def run(work: Callable[[], T], seconds: float = CALL_SECONDS) -> T:
    """Do some work within the limits. It raises Stopped, even if the work swallowed that."""
    global _waits_before
    _waits_before = _waits()
    _stops.clear()
    try:
        try:
            signal.setitimer(signal.ITIMER_PROF, seconds, 0.05)
            signal.setitimer(signal.ITIMER_REAL, 10 * seconds, 0.05)
            return work()
        except BaseException as error:
            check(error)
            raise
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        if _stops:
            raise Stopped(_stops[0])


def check(error: BaseException) -> None:
    """Raise Stopped if this error comes from the sandbox, and not from the code."""
    if isinstance(error, MemoryError | RecursionError):
        _stop("limit")
    if isinstance(error, OSError) and error.errno in (errno.EBADF, errno.ENOTSOCK):
        _stop("effect")


def end_after(seconds: float) -> None:
    """End the process after this much more processor time, even if it is stuck in compiled code."""
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)


def _stop(reason: Reason) -> NoReturn:
    _stops.append(reason)
    raise Stopped(reason)


def _waits() -> int:
    """How often this process has given up the processor of its own accord."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def _limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError, ValueError), open("/proc/self/statm", "rb") as file:
        limit = int(file.read().split()[0]) * resource.getpagesize() + MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def _replace_descriptors(kept: int) -> list[int]:
    """Point each descriptor at nothing. Return those that a call may not use: all but the tests' output."""
    forbidden, standard = [], [os.fstat(descriptor) for descriptor in range(3)]
    for descriptor in sorted(set(map(int, os.listdir("/dev/fd"))) - {kept}):
        try:
            info = os.fstat(descriptor)
        except OSError:  # the listing's own
            continue
        is_captured = stat.S_ISREG(info.st_mode) and not info.st_nlink
        is_output = is_captured or any(os.path.samestat(info, each) for each in standard)
        nothing = os.open(os.devnull, os.O_RDWR if is_output else os.O_RDONLY)
        os.dup2(nothing, descriptor)
        os.close(nothing)
        forbidden += [] if is_output else [descriptor]
    return forbidden


def _audit_hook() -> Callable[[str, tuple[Any, ...]], None]:
    refused = frozenset(_REFUSED.split())
    libraries = (sys.prefix, sys.base_prefix, "/usr", *filter(None, sys.path))
    readable = [os.path.realpath(folder) for folder in (settings.home, os.devnull, "/dev/urandom", *libraries)]

    def may_read(path: Any) -> bool:
        """What a call reads may be shown in a report."""
        real = os.path.realpath(os.fsdecode(path))
        return any(is_within(real, folder) for folder in readable) or not os.path.exists(real)

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            is_refused = not isinstance(args[0], int) and (args[2] & _WRITING or not may_read(args[0]))
        else:
            is_refused = event in refused or (event == "sqlite3.connect" and args[0] != ":memory:")
        if is_refused:
            _stop("effect")

    return hook


def _refuse_native_code(event: str, _: object) -> None:
    if event.startswith("ctypes."):
        _stop("effect")
