"""Noticing, from the system calls that the seccomp filter reports, that a run uses something that others could too.

That is a fixed port, a service that it did not start, or a file outside its worker's folder. Two such runs could
disturb each other. What is seen stays noted for all the worker's later runs, since a server's calls serve several.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from falsify.probe.channel import is_within

BY_TESTS = "shares"
"""A file in a worker's folder, once such a use has been seen."""
BY_INSTALLED_PROGRAM = "shares-if-not-a-tool"
"""The same, for a write outside the temp folders by a program that was not built there. A compiler's cache is one."""
BIND, CONNECT = "bind", "connect"
_UNIX, _INTERNET = 1, (2, 10)  # Linux's numbers for the address families
_FIRST_CHOSEN_PORT = 32768


@contextmanager
def running_no_test(worker: str) -> Iterator[None]:
    """What installed programs write meanwhile, as npm does to its cache, says nothing of the tests."""
    sign = f"{worker}/{BY_INSTALLED_PROGRAM}"
    was_noted = os.path.exists(sign)
    yield
    if not was_noted and os.path.exists(sign):
        os.unlink(sign)


class Sharing:
    def __init__(self, worker: str) -> None:
        self._worker = worker
        self._noted: set[str] = set()
        self._has_own_server = False

    def note_change(self, pid: int, path: str, is_temporary: bool) -> None:
        """The process `pid` is about to change the file at `path`."""
        is_device = path.startswith(("/dev/", "/proc/")) and not path.startswith(("/dev/shm/", "/dev/mqueue/"))
        if not (is_device or is_within(path, self._worker) or BY_TESTS in self._noted):
            self._note(BY_TESTS if is_temporary or self._was_built_here(pid) else BY_INSTALLED_PROGRAM)

    def note_address(self, action: str, address: bytes) -> None:
        """A socket is about to be bound or connected to a `struct sockaddr`."""
        family, port = int.from_bytes(address[:2], sys.byteorder), int.from_bytes(address[2:4], "big")
        if family in _INTERNET and action == BIND and not port:  # the kernel chooses a free one
            self._has_own_server = True
            return
        is_own_server = action == CONNECT and self._has_own_server and port >= _FIRST_CHOSEN_PORT
        is_shared = self._is_shared_socket(action, address[2:]) if family == _UNIX else not is_own_server
        if is_shared and family in (_UNIX, *_INTERNET):
            self._note(BY_TESTS)

    def note_unknown(self) -> None:
        """A call could not be looked into."""
        self._note(BY_TESTS)

    def _is_shared_socket(self, action: str, name: bytes) -> bool:
        """A name that starts with a null byte is abstract, and all processes see it. A relative one is in the tree."""
        path = os.fsdecode(name.partition(b"\0")[0])
        is_outside = path.startswith("/") and not is_within(os.path.realpath(path), self._worker)
        return name.startswith(b"\0") or (is_outside and (action == BIND or os.path.exists(path)))

    def _was_built_here(self, pid: int) -> bool:
        try:
            return is_within(os.readlink(f"/proc/{pid}/exe"), self._worker)
        except OSError:
            return True

    def _note(self, name: str) -> None:
        if name not in self._noted:
            with suppress(OSError):
                os.close(os.open(f"{self._worker}/{name}", os.O_WRONLY | os.O_CREAT))
                self._noted.add(name)
