"""Watching what a process loads, reads and touches, through Python's audit events.

It also refuses changes to the user's tree, which a test can reach by an absolute path. Where the kernel protects
that tree too, this is what tells falsify of the attempt. Where the kernel cannot guard the user's other files, this
holds Python to the rules in `outside`.
"""

from __future__ import annotations

import errno
import os
import sys

from . import breaks
from .channel import emit, is_within, settings
from .outside import CREATE, LINK, MODE, MOVE, OPEN, REMOVE, REPLACE, WRITE, Ledger, kind_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
# Compiled code can use a port, a lock or a file with no audit event. That of these packages is taken not to.
_ONLY_COMPUTE = ("numpy", "scipy", "pandas", "matplotlib", "coverage", "markupsafe", "yaml", "pydantic_core", "tomli")
_MACHINERY = (
    "<frozen importlib",
    "importlib/metadata",
    "/importlib_metadata/",
    "/_pytest/",
    "/unittest/loader.py",
    "/_falsify_probe/",
)
_GET_PATH = 50  # fcntl's F_GETPATH, on macOS
_reported: set[tuple[object, ...]] = set()
_ledgers: list[Ledger] = []  # one, if the kernel does not watch this process

# What `swap` must know of the time before a fork.
loads: dict[str, int] = {}  # how often each scratch file has been run
on_load: list[Callable[[str, CodeType], None]] = []
read_as_data: set[str] = set()
code_taken_from: list[Any] = []
threads_started: list[bool] = []

before_project: list[Callable[[], None]] = []
"""What to call, once, before any of the project's code runs."""


class Refused(PermissionError):
    """A change to the user's tree, or a use of bytecode that falsify cannot keep current."""


def install(outside_rules: tuple[Any, ...]) -> None:
    if outside_rules:
        _ledgers.append(Ledger(*outside_rules))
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


def enter_project() -> None:
    """Say that the project's code is about to run."""
    while before_project:
        before_project.pop(0)()


def stop_listening() -> None:
    on_load.clear()


def _report(*event: object) -> None:
    if event not in _reported:
        _reported.add(event)
        emit(*event)


def _caller() -> FrameType | None:
    """The frame that caused the event. None if the interpreter itself did, as when it prints a last traceback."""
    return sys._getframe(2).f_back  # this function, the handler and the hook lie between


def _module_of(frame: FrameType | None) -> str | None:
    return frame.f_globals.get("__name__") if frame else None


def _absolute(path: Any, folder: int | None = None) -> str:
    """`path` may be a descriptor. `folder` is a `dir_fd`, for which audit events have -1 if there is none."""
    if isinstance(path, int):
        return _path_of(path)
    text = str(os.fsdecode(path))
    if text.startswith("/"):
        return text
    return f"{os.getcwd() if folder is None or folder < 0 else _path_of(folder)}/{text}"


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, _GET_PATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _on_open(path: Any, mode: str | None, flags: int) -> None:
    if isinstance(path, int) or path == settings.home + "/events" or (_ledgers and path == _ledgers[0].path):
        return
    path = _absolute(path)
    if ".pyc" in path and settings.mirror in path[1:]:
        raise Refused(path)  # under `sys.pycache_prefix`, one mutant's bytecode would answer for the next
    if flags & _WRITING:
        action = WRITE if not flags & os.O_CREAT else CREATE if flags & os.O_EXCL else OPEN
        _on_change(action, os.path.realpath(path))
        return
    caller = _caller()
    if path.startswith(settings.mirror) and caller and _reads_as_data(caller):
        read_as_data.add(os.path.realpath(path))
        if path.rpartition("/")[2] in settings.targets and _wants_the_text(caller):
            _report("read_as_text", os.path.realpath(path))
    _report("read", path)


def _reads_as_data(frame: FrameType) -> bool:
    """Hypothesis reads every module for its literals. They only steer its random choices, as a seed does."""
    while frame.f_back and str(_module_of(frame)).startswith("pathlib"):
        frame = frame.f_back
    is_import = frame.f_code.co_filename.startswith("<frozen importlib")
    return not is_import and _module_of(frame) != "hypothesis.internal.constants_ast"


def _wants_the_text(frame: FrameType) -> bool:
    """Whether the project reads a source file for its own ends, and not to print a line in a warning or traceback."""
    while frame.f_back and frame.f_globals.get("__name__") in ("tokenize", "linecache"):
        frame = frame.f_back
    return frame.f_globals.get("__name__") not in ("warnings", "_py_warnings", "traceback") and is_for_project(frame)


def _on_change(action: str, path: str, source: str = "") -> None:
    """Judge a change to `path`, whose folders are resolved. `source` is what is renamed or linked to it."""
    if is_within(path, settings.home) or (path.startswith(("/dev/", "/proc/")) and not path.startswith("/dev/shm/")):
        return
    is_users = any(is_within(path, folder) for folder in settings.protected)
    if "/__pycache__" in path:
        if is_users or not settings.write_bytecode:
            raise Refused(path)  # importers do without
    elif is_users and not any(is_within(path, folder) for folder in settings.writable):
        _refuse(path, "which is in your working tree")
    elif os.path.dirname(path) in settings.closed and not os.path.lexists(path):
        _refuse(path, "which would be new in a folder above your working tree")
    else:
        _ask_ledger(action, path, source)
        _report("resource", path)


def _ask_ledger(action: str, path: str, source: str = "") -> None:
    for ledger in _ledgers:
        if (kind := kind_of(action, path)) and not ledger.permits(settings.home, kind, path, source):
            raise Refused(errno.EROFS, os.strerror(errno.EROFS), path)


def _refuse(path: str, why: str) -> None:
    _report("escape", path)
    raise Refused(f"falsify keeps tests from changing {path}, {why}")


def _entry(path: Any, folder: int | None) -> str:
    """The real path of a folder's entry, without following a link in the last place."""
    parent, name = os.path.split(_absolute(path, folder).rstrip("/"))
    return os.path.normpath(os.path.join(os.path.realpath(parent or "/"), name))


def _on_entry(action: str, path: Any, folder: int | None = None) -> None:
    _on_change(action, _entry(path, folder))


def _on_content(action: str, path: Any, folder: int | None = None) -> None:
    place = _absolute(path, folder)
    if not isinstance(path, int) or os.path.lexists(place):  # a descriptor may be of a pipe, or a removed file
        _on_change(action, os.path.realpath(place))


def _on_whole_folder(action: str, path: Any, folder: int | None = None) -> None:
    """A removal or a move, which takes all that is below `path` with it."""
    top = _entry(path, folder)
    if any(is_within(place, top) for place in settings.protected):
        _refuse(top, "which holds your working tree")
    _on_change(action, top)


def _on_mkdir(path: Any, mode: int, folder: int | None) -> None:
    place = _entry(path, folder)
    bytecode = f"{sys.pycache_prefix}{settings.mirror}"
    if place.startswith(f"{sys.pycache_prefix}/") and (is_within(bytecode, place) or is_within(place, bytecode)):
        raise Refused(place)  # it is for bytecode that `_on_open` refuses
    if not os.path.isdir(place):
        _on_change(CREATE, place)


def _on_rename(source: Any, target: Any, source_folder: int, target_folder: int) -> None:
    _on_whole_folder(MOVE, source, source_folder)
    _on_change(REPLACE, _entry(target, target_folder), _entry(source, source_folder))


def _on_link(source: Any, target: Any, source_folder: int, target_folder: int) -> None:
    _ask_ledger(LINK, _entry(source, source_folder))
    _on_change(CREATE, _entry(target, target_folder), _entry(source, source_folder))


def _on_sqlite(database: Any) -> None:
    name = os.fsdecode(database)
    if name and ":memory:" not in name and "mode=memory" not in name:
        path = name.removeprefix("file:").partition("?")[0]
        if "mode=ro" in name:
            _report("read", _absolute(path))
        else:
            _on_content(OPEN, path)


def _on_list(path: Any) -> None:
    _report("list", _absolute("." if path is None else path), is_for_project(_caller()))


def note_inquiry(path: Any, folder: int | None = None) -> None:
    try:
        # Resolving a path asks about each folder above it. The scratch folder is a new one for every command.
        if not isinstance(path, int) and (place := _absolute(path, folder)) != settings.home.rpartition("/")[0]:
            _report("inquiry", place)
    except Exception:
        _report("unseen")


def note_open_at(path: Any, flags: int, folder: int) -> None:
    """The audit event of `os.open` leaves out its `dir_fd`, so `inquiries` reports that call."""
    try:
        place = _absolute(path, folder)
    except Exception:
        _report("unseen")
    else:
        sys.audit("open", place, None, flags)


def is_for_project(frame: FrameType | None) -> bool:
    """Whether the project or a library asked, as against a test loader, the import system or the probe."""
    while frame is not None:
        name = frame.f_code.co_filename
        if any(part in name for part in _MACHINERY):
            return False
        if not name.startswith(("<", _STANDARD_LIBRARY)) or "-packages/" in name:
            return True
        frame = frame.f_back
    return False


def _on_exec(code: Any) -> None:
    name = str(getattr(code, "co_filename", "<"))
    if name.startswith("<"):
        return
    if name.startswith(settings.mirror) or name.rpartition("/")[2] in settings.targets or not name.startswith("/"):
        path = os.path.realpath(name)
        if path.startswith(settings.mirror):
            enter_project()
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
    frame = _caller()
    while frame is not None and "importlib" not in frame.f_code.co_filename:  # a library's import may load one idly
        if frame.f_code.co_filename.startswith(settings.tree):
            _report("native")
        frame = frame.f_back


def _on_attribute(owner: Any, name: str, *_: object) -> None:
    # `inspect` reads only the signature and flags, which a swap must keep.
    if on_load and name == "__code__" and _module_of(_caller()) != "inspect":
        code_taken_from.append(owner)


def _on_bind(socket: object, address: Any) -> None:
    if isinstance(address, tuple):
        if address[1]:
            _report("resource", f"port {address[1]}")
    elif os.fsdecode(address).startswith("\0"):
        _report("resource", f"socket {address!r}")
    else:
        _on_entry(CREATE, address)


def _on_spawn(*_: object) -> None:
    if _module_of(_caller()) != "subprocess":  # `children` looks at those
        _report("unseen")


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _on_open,
    "exec": _on_exec,
    "import": _on_import,
    "os.listdir": _on_list,
    "os.scandir": _on_list,
    "os.mkdir": _on_mkdir,
    "os.remove": lambda path, folder: _on_entry(REMOVE, path, folder),
    "os.rmdir": lambda path, folder: _on_entry(REMOVE, path, folder),
    "shutil.rmtree": lambda path, folder=None: _on_whole_folder(REMOVE, path, folder),
    "os.rename": _on_rename,
    "os.link": _on_link,
    "os.symlink": lambda source, target, folder: _on_entry(CREATE, target, folder),
    "os.truncate": lambda path, length: _on_content(WRITE, path),
    "os.chmod": lambda path, mode, folder: _on_content(MODE, path, folder),
    "os.chown": lambda path, user, group, folder: _on_content(MODE, path, folder),
    "os.utime": lambda path, times, nanoseconds, folder: _on_content(MODE, path, folder),
    "sqlite3.connect": _on_sqlite,
    "socket.bind": _on_bind,
    "socket.connect": lambda *_: _report("network"),
    "socket.sendto": lambda *_: _report("network"),
    "ctypes.dlopen": _on_dlopen,
    "fcntl.flock": lambda *_: _report("lock"),
    "fcntl.lockf": lambda *_: _report("lock"),
    "os.system": _on_spawn,
    "os.exec": _on_spawn,
    "os.posix_spawn": _on_spawn,
    "object.__getattr__": _on_attribute,
    "_thread.start_new_thread": lambda *_: threads_started.append(True),
    "_thread.start_joinable_thread": lambda *_: threads_started.append(True),
    "sys.excepthook": lambda hook, kind, error, traceback: breaks.examine(error),
}
