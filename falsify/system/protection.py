"""Having the kernel refuse all changes to some folders, for one process and all that it starts. Linux only."""

import ctypes
import os
import re
import stat
import struct
from collections.abc import Iterable
from contextlib import suppress

from falsify.probe.channel import is_within

MOUNT, LANDLOCK = "read-only mount", "Landlock"

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _BIND, _RECURSIVE, _SLAVE = 0x1, 0x1000, 0x4000, 0x80000
_AT_CWD, _AT_RECURSIVE = -100, 0x8000
NO_NEW_PRIVILEGES = 38
# These calls have the same numbers on every common architecture, and older C libraries do not wrap them.
_MOUNT_SETATTR, _CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 442, 444, 445, 446
_WRITE, _REMOVE_MAKE_AND_MOVE, _TRUNCATE = 0x2, 0x3FF0, 0x4000


def restrict(method: str, protected: list[str], writable: list[str], spare: str) -> None:
    """Make `protected` read-only for this process, apart from `writable`. It raises OSError if the kernel refuses.

    Paths have their links resolved. `spare` is an empty folder. The process must have only one thread.
    """
    protected, writable = (sorted(filter(os.path.exists, paths)) for paths in (protected, writable))
    if method == MOUNT:
        _enter_namespace()
        _mount_read_only(protected, writable)
        _prevent_renames(parents_of(protected), spare)
    else:
        # Landlock lists what is allowed: here, all that lies beside the protected paths or beside a folder above them.
        parents = parents_of(protected)
        beside = {os.path.join(folder, name) for folder in parents for name in os.listdir(folder)}
        allow_only([*(beside - parents - set(protected)), *writable])


def parents_of(paths: list[str]) -> set[str]:
    """The folders above these paths, other than those that are within one of them."""
    above = {path[:end] or "/" for path in paths for end, letter in enumerate(path) if letter == "/"}
    return {folder for folder in above if not f"{folder}/".startswith(tuple(f"{path}/" for path in paths))}


def with_other_views(paths: list[str]) -> list[str]:
    """These folders, and each other place at which a mount shows one of them or a part of one."""
    with open("/proc/self/mountinfo", "rb") as file:
        rows = [line.split(b" ")[2:5] for line in file]
    mounts = [(device, _unescaped(root), _unescaped(point)) for device, root, point in rows]
    views = set(paths)
    for path in paths:
        for device, root, point in mounts:
            if is_within(path, point) or is_within(point, path):
                shown = max(path, point, key=len)
                source = _moved(shown, point, root)  # its path within its file system
                for _, other_root, other_point in (mount for mount in mounts if mount[0] == device):
                    if is_within(source, other_root) or is_within(other_root, source):
                        common = max(source, other_root, key=len)
                        view = _moved(common, other_root, other_point)
                        with suppress(OSError):  # a later mount may cover either
                            views.update([view] if os.path.samefile(view, _moved(common, source, shown)) else [])
    return sorted(view for view in views if view in paths or not any(is_within(view, path) for path in paths))


def _unescaped(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), field))


def _moved(path: str, old: str, new: str) -> str:
    return os.path.normpath(os.path.join(new, os.path.relpath(path, old)))


def call(function: str, *args: int | str | bytes | None) -> int:
    """Call a function of the C library, and raise OSError if it fails."""
    values = [ctypes.c_long(arg) if isinstance(arg, int) else arg and os.fsencode(arg) for arg in args]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*values)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def _enter_namespace() -> None:
    user, group = os.geteuid(), os.getegid()
    # An ordinary user needs a user namespace too. Root never takes one, as it would lose its power over others' files.
    call("unshare", _NEW_MOUNTS | (_NEW_USERS if user else 0))
    if user:
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            with open(f"/proc/self/{name}", "w", encoding="ascii") as file:
                file.write(text)
    call("mount", None, "/", None, _RECURSIVE | _SLAVE, None)  # so that no mount made here shows outside


def _mount_read_only(protected: list[str], writable: list[str]) -> None:
    inside = tuple(f"{path}/" for path in protected)
    exceptions = [path for path in writable if path.startswith(inside) and not os.statvfs(path).f_flag & os.ST_RDONLY]
    for paths, change, depth in ((protected, (_READ_ONLY, 0), _AT_RECURSIVE), (exceptions, (0, _READ_ONLY), 0)):
        for path in paths:
            call("mount", path, path, None, _BIND | _RECURSIVE, None)
            call("syscall", _MOUNT_SETATTR, _AT_CWD, path, depth, struct.pack("4Q", *change, 0, 0), 32)


def _prevent_renames(folders: set[str], spare: str) -> None:
    """Keep these folders from being renamed, which would carry the protected ones away.

    The kernel does not rename a mount point. Mounting on the folders themselves would make renames into them fail as
    "cross-device", so the mounts go on a second view of the file system, which is then covered.
    """
    call("mount", "/", spare, None, _BIND | _RECURSIVE, None)
    for folder in sorted(folders, reverse=True):  # the last is `/`, whose mount is the cover
        call("mount", "falsify", spare + folder, "tmpfs", _READ_ONLY, None)


def allow_only(paths: Iterable[str]) -> None:
    """Have Landlock refuse this process every change but those in `paths`."""
    version = call("syscall", _CREATE_RULESET, None, 0, 1)
    file_rights = _WRITE | (_TRUNCATE if version >= 3 else 0)
    rights = file_rights | _REMOVE_MAKE_AND_MOVE  # version 1, which would stop all moves, refuses these
    rules = call("syscall", _CREATE_RULESET, struct.pack("Q", rights), 8, 0)
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            allowed = rights if stat.S_ISDIR(os.fstat(handle).st_mode) else file_rights
            call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", allowed, handle), 0)
            os.close(handle)
    call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("syscall", _RESTRICT_SELF, rules, 0)
