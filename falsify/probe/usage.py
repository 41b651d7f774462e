"""Knowing which code objects have run, at no cost to the code that runs.

A profiler would tell, but it doubles the time that collection takes. From 3.12, `sys.monitoring` can watch single code
objects. Before that, CPython counts a code object's first runs in the object itself, so its bytes change.
"""

from __future__ import annotations

import ctypes
import sys
from types import CodeType

_TOOL = 4  # of the six ids, one that no kind of tool has a claim on
_HEADER = object.__basicsize__


def inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is CodeType]


def walk(module: CodeType) -> list[CodeType]:
    found = [module]
    for code in found:
        found += inner(code)
    return found


class Usage:
    def __init__(self) -> None:
        self._watched: list[tuple[CodeType, bytes]] = []
        self._started: set[int] = set()
        if sys.version_info >= (3, 12):
            sys.monitoring.use_tool_id(_TOOL, "falsify")
            sys.monitoring.register_callback(_TOOL, sys.monitoring.events.PY_START, self._on_start)

    def watch(self, code: CodeType) -> None:
        """Call this before the code can run."""
        self._watched.append((code, _state(code)))
        if sys.version_info >= (3, 12):
            sys.monitoring.set_local_events(_TOOL, code, sys.monitoring.events.PY_START)

    def unused(self) -> set[int]:
        """The ids of the watched code objects that have certainly not run."""
        # On an interpreter where a call leaves no trace, nothing is certain.
        control = eval("lambda: None")
        self.watch(control.__code__)
        control()
        unused = {id(code) for code, state in self._watched if state == _state(code)} - self._started
        return set() if id(control.__code__) in unused else unused

    def close(self) -> None:
        if sys.version_info >= (3, 12):
            for code, _ in self._watched:
                sys.monitoring.set_local_events(_TOOL, code, 0)
            sys.monitoring.free_tool_id(_TOOL)

    if sys.version_info >= (3, 12):

        def _on_start(self, code: CodeType, offset: int) -> object:
            self._started.add(id(code))
            return sys.monitoring.DISABLE


def _state(code: CodeType) -> bytes:
    if sys.version_info >= (3, 12) or sys.implementation.name != "cpython":
        return b""
    return ctypes.string_at(id(code) + _HEADER, CodeType.__basicsize__ - _HEADER)
