"""What a process must be like for its forks to be independent of each other, and how to own their descendants."""

from __future__ import annotations

import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_SET_CHILD_SUBREAPER = 36
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def adopt_orphans(wanted: bool = True) -> None:
    """Have descendants that lose their parent become our children, even those in a session of their own."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, int(wanted), 0, 0, 0)


def keep_memory() -> None:
    """Stop malloc from handing memory back between bursts, as compiling makes it do: each page would fault again."""
    import ctypes

    tune = getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)
    tune(_TRIM_THRESHOLD, 1 << 26)
    tune(_MMAP_THRESHOLD, 1 << 24)


def has_children() -> bool:
    """Reap the children that have ended, and say whether any is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def shared_state(own: int = -1) -> set[object]:
    """The open files and shared memory that every fork would share, and could change for the next."""
    files = (info for descriptor, info in _open_files() if descriptor != own and not stat.S_ISCHR(info.st_mode))
    found: set[object] = {(info.st_dev, info.st_ino) for info in files}
    with open("/proc/self/maps", "rb") as maps:
        return found | {line.split()[0] for line in maps if b" rw-s " in line}


def capture_files() -> list[int]:
    """The descriptors of the empty files with no name, in which pytest captures output."""
    regular = ((descriptor, info) for descriptor, info in _open_files() if stat.S_ISREG(info.st_mode))
    return [descriptor for descriptor, info in regular if not (info.st_nlink or info.st_size)]


def _open_files() -> Iterator[tuple[int, os.stat_result]]:
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        try:
            yield descriptor, os.fstat(descriptor)
        except OSError:  # that of the listing itself
            continue


def obstacle(known: set[object], link: int = -1) -> str:
    """Why forks of this process would not behave as it does, or nothing. `known` is shared state that is harmless."""
    import signal

    if has_children():
        return "a child process is alive"
    if shared_state(link) - known:
        return "a file, socket or shared memory is open"
    if signal.getitimer(signal.ITIMER_REAL)[0]:
        return "a timer is set"
    if len(sys._current_frames()) > 1:
        return "a thread is alive"
    if len(os.listdir("/proc/self/task")) > 1:
        # A native pool that is ready for forks, such as OpenBLAS's, stops its threads when one comes.
        os.waitpid(fork() or os._exit(0), 0)
        if len(os.listdir("/proc/self/task")) > 1:
            return "a native thread is alive"
    return ""


def fork() -> int:
    """Fork, and leave the child as the parent was: Python would reseed `random`, and may warn of threads."""
    import random
    import warnings

    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None:
            stream.flush()
    state = random.getstate()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pid = os.fork()
    if not pid:
        random.setstate(state)
    return pid
