"""Copying and removing, without ever passing through a link."""

import os
import shutil
import stat

from falsify.probe.channel import is_within as is_within
from falsify.probe.outside import is_under as is_under
from falsify.scratch.listing import Entry
from falsify.system.files import copy_file


def create(entry: Entry, source: str, target: str) -> None:
    """Make `target`, which must not exist, as `entry` describes it."""
    if entry.kind == "folder":
        os.mkdir(target, entry.mode | stat.S_IRWXU)
    elif entry.kind == "link":
        os.symlink(entry.target, target)
    else:
        copy_file(source, target, entry.mode, entry.mtime_ns)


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
