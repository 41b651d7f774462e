"""Copying and removing, without ever passing through a link."""

import os
import shutil
import stat
import sys
from contextlib import suppress

from falsify.scratch.listing import Entry


def create(entry: Entry, source: str, target: str) -> None:
    """Make `target`, which must not exist, as `entry` describes it."""
    if entry.kind == "folder":
        os.mkdir(target, entry.mode | stat.S_IRWXU)
    elif entry.kind == "link":
        os.symlink(entry.target, target)
    else:
        _copy_file(entry, source, target)


def _copy_file(entry: Entry, source: str, target: str) -> None:
    with (
        open(source, "rb", buffering=0) as reader,
        open(target, "xb", buffering=0) as writer,
    ):
        if not _copy_in_kernel(reader.fileno(), writer.fileno()):
            with open(writer.fileno(), "wb", closefd=False) as buffered:
                shutil.copyfileobj(reader, buffered)
        os.fchmod(writer.fileno(), entry.mode)
        os.utime(writer.fileno(), ns=(entry.mtime_ns, entry.mtime_ns))


def _copy_in_kernel(reader: int, writer: int) -> bool:
    """copy_file_range makes a reflink where the file system has them. It refuses to cross file systems."""
    if sys.platform == "linux" and hasattr(os, "copy_file_range"):
        with suppress(OSError):
            while os.copy_file_range(reader, writer, 1 << 30):
                pass
            return True
    return False


def remove(path: str) -> None:
    """Remove a file, link or folder, also one that a test has made read-only. A missing one is fine."""
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return
    if not stat.S_ISDIR(mode):
        os.unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):
        os.chmod(path, stat.S_IRWXU)
        empty(path)
        os.rmdir(path)


def empty(folder: str) -> None:
    for name in os.listdir(folder):
        remove(os.path.join(folder, name))


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
