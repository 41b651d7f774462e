"""Telling an exception that shows broken code (it does not import, or a name is unbound) from a test's finding."""

from __future__ import annotations

import sys

from .channel import emit, settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType, TracebackType
    from typing import Any

real_gettrace = sys.gettrace
_noted: set[tuple[object, ...]] = set()
_UNBOUND = ("is not defined", "referenced before assignment", "not associated with a value")


def describe(error: BaseException) -> str:
    try:
        return str.__str__(str(error))
    except Exception:
        return "<its message cannot be printed>"


def frames(traceback: TracebackType | None) -> Iterator[tuple[FrameType, TracebackType]]:
    while traceback is not None:
        yield traceback.tb_frame, traceback
        traceback = traceback.tb_next


def note(kind: str, path: str, error: BaseException, name: str = "", line: int = 0) -> None:
    """Report a break in the file at `path`. Nothing here may rely on `os`, which the test may have mocked."""
    if path.startswith(settings.mirror) or not path.startswith(("/", "<")):
        event = (kind, path, type(error).__name__, describe(error)[:500], name, line)
        if event not in _noted:
            _noted.add(event)
            emit("break", *event)


def start_over() -> None:
    """Stop watching, and report each break anew."""
    _noted.clear()
    if sys.gettrace() is None:  # it is hidden, so it is ours
        sys.settrace(None)


def examine(error: BaseException | None, seen: set[int] | None = None) -> None:
    """Report the breaks in an exception, in those that it was raised from, and in the members of a group."""
    seen = set() if seen is None else seen
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    for frame, _ in frames(error.__traceback__):
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
            note("import", frame.f_code.co_filename, error)
    _examine_name(error, error.__traceback__)
    members = getattr(error, "exceptions", ()) if "ExceptionGroup" in type(error).__name__ else ()
    for other in (error.__cause__, error.__context__, *members):
        if isinstance(other, BaseException):
            examine(other, seen)


def watch(files: list[str]) -> None:
    """Examine each exception as it passes through these files, since the code may catch it before a test sees it."""
    if not files:
        return
    names = {file.rpartition("/")[2] for file in files}

    def on_call(frame: FrameType, event: str, arg: object) -> Any:
        if frame.f_code.co_filename.rpartition("/")[2] not in names:
            return None
        frame.f_trace_lines = False
        return on_event

    def on_event(frame: FrameType, event: str, arg: Any) -> Any:
        if event == "exception":
            _examine_name(arg[1], arg[2])
        return on_event

    trace_unseen(on_call)


def trace_unseen(tracer: Any) -> None:
    """Trace this thread and new ones. `sys.gettrace` hides it, since code may act otherwise under a debugger."""
    sys.gettrace = lambda: None if (current := real_gettrace()) == tracer else current
    __import__("threading").settrace(tracer)
    sys.settrace(tracer)


def _examine_name(error: BaseException, traceback: TracebackType | None) -> None:
    """A missing attribute or import is a break only if the edit made it so, which falsify decides from the name."""
    if not isinstance(error, (NameError, AttributeError, ImportError)):
        return
    text = describe(error)
    places = [(frame.f_code.co_filename, entry.tb_lineno) for frame, entry in frames(traceback)]
    if isinstance(error, NameError):
        if places and any(phrase in text for phrase in _UNBOUND):
            note("unbound", places[-1][0], error)
        return
    if isinstance(error, AttributeError) and error.obj is not None:
        name, owner = str(error.name), error.obj
    elif isinstance(error, ImportError) and text.count("'") >= 2:
        name, owner = text.split("'")[1].rpartition(".")[2], sys.modules.get(error.name or "")
    else:
        return
    is_module = type(owner) is type(sys)
    for path, line in places:
        note("imports" if is_module or isinstance(error, ImportError) else "uses", path, error, name, line)
    if is_module and isinstance(vars(owner).get("__file__"), str):
        note("lacks", vars(owner)["__file__"], error, name)
