"""Having the kernel ask the supervisor before any descendant changes a file. Linux 5.5 or later, with no privilege.

This is seccomp's user notification: see `seccomp_unotify(2)`. A program could change a path after it has been looked
at, so it stops accidents and not attacks.
"""

import _thread
import ctypes
import errno
import os
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from falsify.probe.outside import CREATE, LINK, MODE, MOVE, OPEN, REMOVE, REPLACE, WRITE, Ledger, kind_of
from falsify.system.protection import NO_NEW_PRIVILEGES, call
from falsify.system.sharing import BIND, CONNECT, Sharing

UNKNOWN_PATH = "/(a path that falsify could not read)"
_RENAME, _TIMES = "rename", "times"
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_PROBE_EVENT = os.O_WRONLY | os.O_APPEND | os.O_ASYNC | os.O_CLOEXEC
"""The flags of `probe.channel.emit`, which opens its file too often to be asked about."""
_AT_CWD, _AT_NO_FOLLOW, _AT_FOLLOW, _EXCHANGE = -100, 0x100, 0x400, 0x2
_IO_URING_SETUP, _OPENAT2 = 425, 437
_SET_FILTER, _KEEP_SPECULATION, _NEW_LISTENER, _WAIT_KILLABLE = 1, 4, 8, 32
_RECEIVE, _SEND, _SET_FLAGS, _SAME_CPU, _CONTINUE = 0xC0502100, 0xC0182101, 0x40082104, 1, 1
_NOTICE = struct.Struct("=QIIiIQ6Q")


class _Call(NamedTuple):
    """A system call. `arguments` has a letter for each of its first arguments.

    `d` a folder's descriptor, `p` a path, `f` a file's descriptor, `o` the flags of `open`, `h` a pointer to those,
    `a` other flags, `s` a socket's address, `n` its length, `-` anything else.
    """

    action: str
    arguments: str
    x86_64: int | None
    aarch64: int | None
    follows_link: bool = False


_CALLS = {
    "open": _Call(OPEN, "po", 2, None, True),
    "creat": _Call(OPEN, "p", 85, None, True),
    "openat": _Call(OPEN, "dpo", 257, 56, True),
    "openat2": _Call(OPEN, "dph", _OPENAT2, _OPENAT2, True),
    "truncate": _Call(WRITE, "p", 76, 45, True),
    "mkdir": _Call(CREATE, "p", 83, None),
    "mkdirat": _Call(CREATE, "dp", 258, 34),
    "mknod": _Call(CREATE, "p", 133, None),
    "mknodat": _Call(CREATE, "dp", 259, 33),
    "symlink": _Call(CREATE, "-p", 88, None),
    "symlinkat": _Call(CREATE, "-dp", 266, 36),
    "link": _Call(LINK, "pp", 86, None),
    "linkat": _Call(LINK, "dpdpa", 265, 37),
    "rename": _Call(_RENAME, "pp", 82, None),
    "renameat": _Call(_RENAME, "dpdp", 264, 38),
    "renameat2": _Call(_RENAME, "dpdpa", 316, 276),
    "rmdir": _Call(REMOVE, "p", 84, None),
    "unlink": _Call(REMOVE, "p", 87, None),
    "unlinkat": _Call(REMOVE, "dp", 263, 35),
    "chmod": _Call(MODE, "p", 90, None, True),
    "fchmod": _Call(MODE, "f", 91, 52),
    "fchmodat": _Call(MODE, "dp", 268, 53, True),
    "fchmodat2": _Call(MODE, "dp-a", 452, 452, True),
    "chown": _Call(MODE, "p", 92, None, True),
    "fchown": _Call(MODE, "f", 93, 55),
    "lchown": _Call(MODE, "p", 94, None),
    "fchownat": _Call(MODE, "dp--a", 260, 54, True),
    "setxattr": _Call(MODE, "p", 188, 5, True),
    "lsetxattr": _Call(MODE, "p", 189, 6),
    "fsetxattr": _Call(MODE, "f", 190, 7),
    "removexattr": _Call(MODE, "p", 197, 14, True),
    "lremovexattr": _Call(MODE, "p", 198, 15),
    "fremovexattr": _Call(MODE, "f", 199, 16),
    "utime": _Call(_TIMES, "p", 132, None, True),
    "utimes": _Call(_TIMES, "p", 235, None, True),
    "futimesat": _Call(_TIMES, "dp", 261, None, True),
    "utimensat": _Call(_TIMES, "dp-a", 280, 88, True),
    "bind": _Call(BIND, "-sn", 49, 200),
    "connect": _Call(CONNECT, "-sn", 42, 203),
}
_MACHINES = {"x86_64": (0xC000003E, 317), "aarch64": (0xC00000B7, 277)}
"""The kernel's name for each architecture, and its number for the call `seccomp`."""


def watch(ledger: Ledger, worker: str) -> Callable[[], None]:
    """Put this thread, and all that it starts, under the ledger's rules. It raises OSError if the kernel refuses.

    Call the result after forking: it lets another thread begin to answer.
    """
    machine = os.uname().machine
    if machine not in _MACHINES:
        raise OSError(errno.ENOSYS, f"no table of system calls for {machine}")
    calls = {number: one for one in _CALLS.values() if (number := getattr(one, machine)) is not None}
    ready = _thread.allocate_lock()
    ready.acquire()

    def serve() -> None:
        ready.acquire()
        _serve(listener, calls, ledger, worker)

    _thread.start_new_thread(serve, ())  # first, since a thread that starts under the filter would wait for itself
    architecture, seccomp = _MACHINES[machine]
    listener = _install(seccomp, _program(architecture, calls))
    return ready.release


def _program(architecture: int, calls: dict[int, _Call]) -> bytes:
    """The filter, in classic BPF. A jump gives how many instructions to skip if its test holds, and if not."""
    load, equals, has_bits, answer = 0x20, 0x15, 0x45, 0x06
    allow, ask = (answer, 0, 0, 0x7FFF0000), (answer, 0, 0, 0x7FC00000)
    code = [(load, 0, 0, 4), (equals, 1, 0, architecture), allow, (load, 0, 0, 0)]
    # io_uring changes files with no system call. Its users fall back to plain calls, as they must in Docker.
    code += [(equals, 0, 1, _IO_URING_SETUP), (answer, 0, 0, 0x50000 | errno.ENOSYS)]
    for number, one in calls.items():
        body = [ask]
        if "o" in one.arguments:
            flags = (load, 0, 0, 16 + 8 * one.arguments.index("o"))
            body = [flags, (equals, 2, 0, _PROBE_EVENT), (has_bits, 0, 1, _WRITING), ask, allow]
        code += [(equals, 0, len(body), number), *body]
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in (*code, allow))


def _install(seccomp: int, code: bytes) -> int:
    """Install the filter, and return the descriptor on which the kernel will ask."""
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    flags = _NEW_LISTENER | _KEEP_SPECULATION | _WAIT_KILLABLE
    for _ in range(2):
        try:
            return call("syscall", seccomp, _SET_FILTER, flags, program)
        except PermissionError:  # only root can do without this
            call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        except OSError:  # before Linux 5.19
            flags &= ~_WAIT_KILLABLE
    return call("syscall", seccomp, _SET_FILTER, flags, program)


def _serve(listener: int, calls: dict[int, _Call], ledger: Ledger, worker: str) -> None:
    """Answer the kernel's questions for as long as the supervisor lives."""
    ioctl = ctypes.CDLL(None, use_errno=True).ioctl
    ioctl(listener, ctypes.c_ulong(_SET_FLAGS), ctypes.c_ulong(_SAME_CPU))  # only quicker, from Linux 6.6
    sharing = Sharing(worker)
    try:
        while True:
            notice = ctypes.create_string_buffer(_NOTICE.size)
            if ioctl(listener, ctypes.c_ulong(_RECEIVE), notice) < 0:
                continue  # the caller has been interrupted
            cookie, pid, _, number, _, _, *values = _NOTICE.unpack(notice.raw)
            try:
                error = _decide(ledger, worker, sharing, _Request(pid, calls[number], values))
            except OSError as failure:  # the ledger cannot be written, as when the disk is full
                error = failure.errno
            reply = struct.pack("=QqiI", cookie, 0, -(error or 0), _CONTINUE if error is None else 0)
            if ioctl(listener, ctypes.c_ulong(_SEND), reply) < 0 and ctypes.get_errno() == errno.EINVAL:
                return  # before Linux 5.5
    finally:
        os.close(listener)  # from now on every such call fails


def _decide(ledger: Ledger, worker: str, sharing: Sharing, request: "_Request") -> int | None:
    """None lets the call go on. A number is the error that it gives in place of that, or 0 for none."""
    try:
        if request.is_of_socket:
            sharing.note_address(*request.address())
            return None
        changes = list(request.changes())
    except _Unreadable:
        sharing.note_unknown()
        return None if request.is_of_socket or ledger.permits(worker, WRITE, UNKNOWN_PATH) else errno.EROFS
    except (OSError, OverflowError):
        return None  # the path leads nowhere, so the call will fail too
    for action, path, source in changes:
        if not _is_on_disk(path):
            continue
        is_free = ledger.is_free(path)
        sharing.note_change(request.pid, path, is_free)
        if is_free and action != MOVE:
            continue
        if action == _TIMES:  # caches mark what they use in this way, so it is skipped rather than refused
            return None if ledger.may_touch(worker, path) else 0
        if (kind := kind_of(action, path)) and not ledger.permits(worker, kind, path, source):
            return errno.EROFS
    return None


def _is_on_disk(path: str) -> bool:
    """A descriptor may be of a pipe or a socket, or of a file that has no name."""
    return path.startswith("/") and (not path.endswith(" (deleted)") or os.path.lexists(path))


class _Unreadable(Exception):
    """The caller cannot be looked into, as when a program that holds keys has asked for that."""


class _Request:
    """One system call of the thread `pid`, which waits for the answer."""

    def __init__(self, pid: int, kind: _Call, values: list[int]) -> None:
        self._process, self._call = f"/proc/{pid}", kind
        self._arguments = list(zip(kind.arguments, values, strict=False))
        self.pid, self.is_of_socket = pid, "s" in kind.arguments

    def address(self) -> tuple[str, bytes]:
        """The action of a call on a socket, and the address that it names."""
        named = dict(self._arguments)
        return self._call.action, self._read(named["s"], min(named["n"] & 0xFFFFFFFF, 128))

    def changes(self) -> Iterator[tuple[str, str, str]]:
        """What it would do, as the action, the path, and the path from which that is renamed."""
        action, named = self._call.action, dict(self._arguments)
        follows = self._call.follows_link and not named.get("a", 0) & _AT_NO_FOLLOW
        if action == OPEN:
            flags = int.from_bytes(self._read(named["h"], 8), "little") if "h" in named else named.get("o", os.O_CREAT)
            if not flags & _WRITING:
                return
            action = WRITE if not flags & os.O_CREAT else CREATE if flags & os.O_EXCL else OPEN
            follows = action != CREATE and not flags & os.O_NOFOLLOW
        first, *others = self._paths()
        path = self._resolve(first, follows or (action == LINK and bool(named.get("a", 0) & _AT_FOLLOW)))
        if not others:
            yield action, path, ""
        elif action == LINK:  # a second name would let the file be changed from a temp folder
            yield LINK, path, ""
            yield CREATE, self._resolve(others[0], False), path
        elif os.path.lexists(path):
            target = self._resolve(others[0], False)
            yield MOVE, path, ""
            yield MOVE if named.get("a", 0) & _EXCHANGE else REPLACE, target, path

    def _paths(self) -> Iterator[tuple[str, str]]:
        """Each path as its starting folder, in /proc, and its text. That is empty where a descriptor is meant."""
        start = f"{self._process}/cwd"
        for letter, value in self._arguments:
            if letter in "df":
                number = ctypes.c_int(value).value
                start = f"{self._process}/cwd" if number == _AT_CWD else f"{self._process}/fd/{number}"
            if letter == "f" or (letter == "p" and not value):
                yield start, ""
            elif letter == "p":
                yield start, os.fsdecode(self._read(value, 4096).partition(b"\0")[0])

    def _read(self, address: int, size: int) -> bytes:
        try:
            memory = os.open(f"{self._process}/mem", os.O_RDONLY)
        except OSError as error:
            raise _Unreadable from error
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)

    def _resolve(self, place: tuple[str, str], follows_link: bool) -> str:
        start, text = place
        if not text:
            return os.readlink(start)
        for own, theirs in (("/proc/self/", "/"), ("/proc/thread-self/", "/"), ("/dev/fd/", "/fd/")):
            if text.startswith(own):
                text = self._process + theirs + text.removeprefix(own)
        folder, name = os.path.split(os.path.join(start, text).rstrip("/") or "/")
        handle = os.open(folder, os.O_PATH | os.O_DIRECTORY)  # one call, where `realpath` makes one for each folder
        try:
            path = os.path.normpath(os.path.join(os.readlink(f"/proc/self/fd/{handle}"), name))
        finally:
            os.close(handle)
        return os.path.realpath(path) if (follows_link or text.endswith("/")) and os.path.islink(path) else path
