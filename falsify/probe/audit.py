"""Watching what a process loads, reads and touches, through Python's audit events.

It also refuses writes to the user's tree, which a test can reach by an absolute path.
"""

from __future__ import annotations

import os
import sys

from . import breaks
from .channel import emit, is_within, settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
# Compiled code could take a port or a lock unseen. That of these packages does not.
_ONLY_COMPUTE = ("numpy", "scipy", "pandas", "matplotlib", "coverage", "markupsafe", "yaml", "pydantic_core", "tomli")
_reported: set[tuple[object, ...]] = set()

# What `swap` and `ageing` must know of the time before a fork.
loads: dict[str, int] = {}  # how often each scratch file has been run
on_load: list[Callable[[str, CodeType], None]] = []
on_exec: list[Callable[[CodeType], None]] = []  # for every file, the outside ones too
read_as_data: set[str] = set()
code_taken_from: list[Any] = []
threads_started: list[bool] = []


class Refused(PermissionError):
    """A write to the user's tree."""


def install() -> None:
    handlers = _HANDLERS

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event in handlers:
            try:
                handlers[event](*args)
            except Refused:
                raise
            except Exception:  # a test has mocked something that the handler uses
                _report("unseen")

    sys.addaudithook(hook)


def stop_listening() -> None:
    on_load.clear()
    on_exec.clear()


def _report(*event: object) -> None:
    if event not in _reported:
        _reported.add(event)
        emit(*event)


def _caller() -> FrameType:
    return sys._getframe(3)  # this function, the handler and the hook lie between


def _absolute(path: Any) -> str:
    text = str(os.fsdecode(path))
    return text if text.startswith("/") else f"{os.getcwd()}/{text}"


def _on_open(path: Any, mode: str | None, flags: int) -> None:
    if isinstance(path, int) or path == settings.home + "/events":
        return
    path = _absolute(path)
    if flags & _WRITING:
        _on_change(os.path.realpath(path))
        return
    if path.startswith(settings.mirror) and not _caller().f_code.co_filename.startswith("<frozen importlib"):
        read_as_data.add(os.path.realpath(path))
    _report("read", path)


def _on_change(path: str) -> None:
    """Judge a change to `path`, whose folders are resolved."""
    if is_within(path, settings.home) or (path.startswith(("/dev/", "/proc/")) and not path.startswith("/dev/shm/")):
        return
    is_users = is_within(path, settings.root)
    if "/__pycache__" in path:
        if is_users or not settings.write_bytecode:
            raise Refused(path)  # importers do without
    elif is_users and not any(is_within(path, folder) for folder in settings.writable):
        _report("escape", path)
        raise Refused(f"falsify keeps tests from changing {path}, which is in your working tree")
    else:
        _report("resource", path)


def _on_entry(path: Any, *_: object) -> None:
    """A change to a folder's entry, which does not follow a link in the last place."""
    if not isinstance(path, int):
        folder, name = os.path.split(_absolute(path).rstrip("/"))
        _on_change(os.path.normpath(os.path.join(os.path.realpath(folder), name)))


def _on_content(path: Any, *_: object) -> None:
    if not isinstance(path, int):
        _on_change(os.path.realpath(_absolute(path)))


def _on_mkdir(path: Any, *_: object) -> None:
    if not os.path.isdir(path):
        _on_entry(path)


def _on_rename(source: Any, target: Any, *_: object) -> None:
    _on_entry(source)
    _on_entry(target)


def _on_link(source: Any, target: Any, *_: object) -> None:
    _on_entry(target)


def _on_sqlite(database: Any) -> None:
    name = os.fsdecode(database)
    if name and ":memory:" not in name and "mode=memory" not in name:
        path = name.removeprefix("file:").partition("?")[0]
        if "mode=ro" in name:
            _report("read", _absolute(path))
        else:
            _on_content(path)


def _on_list(path: Any) -> None:
    if not isinstance(path, int):
        _report("list", _absolute(path or "."), is_for_project(_caller()))


def note_inquiry(path: Any) -> None:
    try:
        if not isinstance(path, int):
            _report("inquiry", _absolute(path))
    except Exception:
        _report("unseen")


def is_for_project(frame: FrameType | None) -> bool:
    """Whether the project's code asked, as against pytest, the import system or the probe."""
    while frame is not None:
        name = frame.f_code.co_filename
        if "importlib" in name or "/_pytest/" in name or "/_falsify_probe/" in name:
            return False
        if name.startswith(settings.tree):
            return True
        frame = frame.f_back
    return False


def _on_exec(code: Any) -> None:
    name = str(getattr(code, "co_filename", "<"))
    if name.startswith("<"):
        return
    for watcher in on_exec:
        watcher(code)
    if name.startswith(settings.mirror) or name.rpartition("/")[2] in settings.targets or not name.startswith("/"):
        path = os.path.realpath(name)
        loads[path] = loads.get(path, 0) + 1
        for listener in on_load:
            listener(path, code)
        _report("load", path)


def _on_import(module: str, filename: str | None, *_: object) -> None:
    if filename:  # only given for an extension module
        _report("read", _absolute(filename))
        is_standard = filename.startswith(_STANDARD_LIBRARY) and "-packages/" not in filename
        if not is_standard and module.partition(".")[0] not in _ONLY_COMPUTE:
            _report("native")


def _on_dlopen(*_: object) -> None:
    if is_for_project(_caller()):
        _report("native")


def _on_attribute(owner: Any, name: str, *_: object) -> None:
    # `inspect` reads only the signature and flags, which a swap must keep.
    if on_load and name == "__code__" and _caller().f_globals.get("__name__") != "inspect":
        code_taken_from.append(owner)


def _on_bind(socket: object, address: Any) -> None:
    if isinstance(address, tuple):
        if address[1]:
            _report("resource", f"port {address[1]}")
    elif os.fsdecode(address).startswith("\0"):
        _report("resource", f"socket {address!r}")
    else:
        _on_entry(address)


def _on_spawn(*_: object) -> None:
    if _caller().f_globals.get("__name__") != "subprocess":  # `children` looks at those
        _report("unseen")


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _on_open,
    "exec": _on_exec,
    "import": _on_import,
    "os.listdir": _on_list,
    "os.scandir": _on_list,
    "os.mkdir": _on_mkdir,
    "os.remove": _on_entry,
    "os.rmdir": _on_entry,
    "shutil.rmtree": _on_entry,
    "os.rename": _on_rename,
    "os.link": _on_link,
    "os.symlink": _on_link,
    "os.truncate": _on_content,
    "os.chmod": _on_content,
    "sqlite3.connect": _on_sqlite,
    "socket.bind": _on_bind,
    "socket.connect": lambda *_: _report("network"),
    "socket.sendto": lambda *_: _report("network"),
    "ctypes.dlopen": _on_dlopen,
    "fcntl.flock": lambda *_: _report("native"),
    "fcntl.lockf": lambda *_: _report("native"),
    "os.system": _on_spawn,
    "os.exec": _on_spawn,
    "os.posix_spawn": _on_spawn,
    "object.__getattr__": _on_attribute,
    "_thread.start_new_thread": lambda *_: threads_started.append(True),
    "_thread.start_joinable_thread": lambda *_: threads_started.append(True),
    "sys.excepthook": lambda hook, kind, error, traceback: breaks.examine(error),
}
