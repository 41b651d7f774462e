"""How the probe and falsify talk: an append-only file of events, and framed messages on a socket."""

from __future__ import annotations

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FORMAT = 4  # the two ends may be different versions of Python
# Held in a tuple, out of reach of tests that patch `os` or fake the file system.
_SYSTEM = (os.open, os.write, os.close, marshal.dumps)
_is_muted = False


class Settings:
    """Set once, by `boot.install`. All paths are absolute, with links resolved."""

    root: str  # the user's project
    mirror: str  # the folder that stands for `/`
    tree: str  # the scratch copy of `root`
    home: str  # the worker's folder: the mirror, the temp folder and the probe's own files
    protected: list[str]  # `root`, and its git folders
    closed: list[str]  # folders in which the kernel refuses to add or remove an entry
    uncopied: list[str]  # paths in `root` that the scratch tree is meant to lack
    writable: list[str]  # folders in `root` that tests may write to
    source_roots: list[str]  # folders in `tree` that may hold packages which are also installed as copies
    bare_roots: list[str]  # those of them whose packages can be imported even if they are not installed
    trusted_roots: list[str]  # those of them that the user named
    distributions: list[str]  # the project's own names
    targets: list[str]  # base names of the files that are mutated
    write_bytecode: bool


settings = Settings()


def emit(*event: object) -> None:
    """Append an event, in one write, so that it survives a crash and never mixes with another process's."""
    if _is_muted:
        return
    open_file, write, close, dumps = _SYSTEM
    try:
        # O_ASYNC does nothing to a file. It tells the filter in `system/seccomp.py` to let this call pass unasked.
        descriptor = open_file(settings.home + "/events", os.O_WRONLY | os.O_APPEND | os.O_ASYNC)
        try:
            write(descriptor, dumps(event, _FORMAT))  # type: ignore[arg-type]
        finally:
            close(descriptor)
    except OSError:
        pass  # a missing result makes the run `crashed`, whereas an exception here would fail an innocent test


def mute() -> None:
    """Emit no more events, in a process whose doings are no part of the run."""
    global _is_muted
    _is_muted = True


def read_job() -> dict[str, Any]:
    """falsify's orders for the current run."""
    try:
        with open(settings.home + "/job", "rb") as file:
            job: dict[str, Any] = marshal.loads(file.read())
    except FileNotFoundError:  # a gate, or another runner
        return {}
    return job


def pack(message: object) -> bytes:
    return marshal.dumps(message, _FORMAT)  # type: ignore[arg-type]


def send(descriptor: int, message: object) -> None:
    data = pack(message)
    data = len(data).to_bytes(4, "big") + data
    while data:
        data = data[os.write(descriptor, data) :]


def receive(descriptor: int) -> Any:
    """The next message, or None if the other end has gone."""
    header = _read(descriptor, 4)
    body = header and _read(descriptor, int.from_bytes(header, "big"))
    return marshal.loads(body) if body else None


def _read(descriptor: int, size: int) -> bytes:
    data = b""
    while len(data) < size:
        try:
            part = os.read(descriptor, size - len(data))
        except ConnectionError:
            part = b""
        if not part:
            return b""
        data += part
    return data


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
