"""Telling an exception that shows broken code (it does not import, or a name is unbound) from a test's finding."""

from __future__ import annotations

import os
import sys

from .channel import emit, is_within, settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType, TracebackType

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


def note(kind: str, path: str, error: BaseException, name: str = "") -> None:
    """Report a break in the file at `path`, if that is the project's."""
    path = os.path.realpath(path)
    if is_within(path, settings.tree) and os.path.isfile(path):
        emit("break", kind, path[len(settings.tree) + 1 :], type(error).__name__, describe(error)[:500], name)


def examine(error: BaseException | None, seen: set[int] | None = None) -> None:
    """Report the breaks in an exception, in those that it was raised from, and in the members of a group."""
    seen = set() if seen is None else seen
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    stack = [frame for frame, _ in frames(error.__traceback__)]
    for frame in stack:
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
            note("import", frame.f_code.co_filename, error)
    if stack:
        _examine_name(error, stack[-1].f_code.co_filename)
    members = vars(type(error)).get("exceptions") or "ExceptionGroup" in type(error).__name__
    for other in (error.__cause__, error.__context__, *(getattr(error, "exceptions", ()) if members else ())):
        if isinstance(other, BaseException):
            examine(other, seen)


def _examine_name(error: BaseException, path: str) -> None:
    """A missing attribute or import is a break only if the edit made it so, which falsify decides from the name."""
    text = describe(error)
    if isinstance(error, NameError):
        if any(phrase in text for phrase in _UNBOUND):
            note("unbound", path, error)
        return
    if isinstance(error, AttributeError) and getattr(error, "obj", None) is not None:
        name, owner = str(error.name), error.obj
    elif isinstance(error, ImportError) and text.count("'") >= 2:
        name, owner = text.split("'")[1].rpartition(".")[2], sys.modules.get(error.name or "")
    else:
        return
    for frame, _ in frames(error.__traceback__):
        note("uses", frame.f_code.co_filename, error, name)
    if isinstance(owner, type(sys)) and isinstance(vars(owner).get("__file__"), str):
        note("lacks", vars(owner)["__file__"], error, name)
