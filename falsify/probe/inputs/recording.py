"""Noting the calls that tests make into some files, and how the objects in them were made."""

from __future__ import annotations

import inspect
import sys
from collections import Counter
from collections.abc import Mapping
from types import CodeType, FrameType
from typing import Any, NamedTuple

from ..channel import settings
from . import freezing
from .source import Source
from .values import is_projects

MOST_CALLS = 24
"""Of one function in one test."""
MOST_COPIES = 1200
"""In one test."""
MOST_STEPS = 16
_RESUMES = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Invocation(NamedTuple):
    """`values` is the frozen dict of the parameters. A constructor's or a step's leaves out the object itself."""

    code: CodeType
    values: bytes


History = tuple[Invocation, ...]
"""An object's constructor call, and the calls of its methods since. It is the note on a frozen object."""


class Call(NamedTuple):
    """`name` is the dotted name in `module` of a function, or of a class that is called."""

    module: str
    name: str
    invocation: Invocation
    test: str
    is_inner: bool
    """The module called a private function of its own, which may rely on what its callers have checked."""


class Recorder:
    """A profile function. `sources` are the files of interest, by their absolute paths."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._sources = sources
        self.calls: dict[str, dict[Invocation, Call]] = {path: {} for path in sources}
        self._histories: dict[int, tuple[object, History]] = {}
        self._running: dict[FrameType, tuple[object, Invocation | None]] = {}
        """The outermost method of each object that is in one."""
        self._busy: set[int] = set()
        self._test = ""
        self._copies: Counter[CodeType] = Counter()

    def start(self, test: str) -> None:
        self._test, self._copies = test, Counter()
        sys.setprofile(self._on_event)

    def stop(self) -> None:
        sys.setprofile(None)
        self._running.clear()
        self._busy.clear()

    def _on_event(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            code = frame.f_code
            if code.co_filename.startswith(settings.tree) or code.co_name == "__init__":
                try:
                    self._on_call(frame, code)
                except Exception:  # a value that cannot be copied must not fail the test
                    return
        elif event == "return" and frame in self._running:
            owner, invocation = self._running.pop(frame)
            self._busy.discard(id(owner))
            history = self._history_of(owner)
            if invocation and len(history) <= MOST_STEPS:
                self._histories[id(owner)] = owner, (*history, invocation)

    def _on_call(self, frame: FrameType, code: CodeType) -> None:
        if code.co_flags & _RESUMES and frame.f_lineno != code.co_firstlineno:
            return
        first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        is_outermost = id(first) not in self._busy
        if code.co_name == "__init__":
            if is_projects(type(first)) and is_outermost:
                self._on_constructor(frame, first)
            return
        source = self._sources.get(code.co_filename)
        name = source and source.names.get((code.co_firstlineno, code.co_name))
        is_being_made = not (is_outermost or self._history_of(first))
        if name and not is_being_made and self._copies[code] < MOST_CALLS:
            self._add(code.co_filename, frame, frame.f_globals["__name__"], name, self._invocation(frame))
        if is_outermost and self._history_of(first) and hasattr(type(first), code.co_name):
            self._enter(frame, first, self._invocation(frame, skip=1))

    def _on_constructor(self, frame: FrameType, owner: object) -> None:
        self._histories.pop(id(owner), None)
        self._enter(frame, owner, invocation := self._invocation(frame, skip=1))
        kind = type(owner)
        paths = {getattr(sys.modules.get(base.__module__), "__file__", "") for base in kind.__mro__}
        if freezing.name_of(kind) and self._copies[frame.f_code] <= MOST_CALLS:
            for path in paths & self._sources.keys():
                self._add(path, frame, kind.__module__, kind.__qualname__, invocation)

    def _enter(self, frame: FrameType, owner: object, invocation: Invocation) -> None:
        self._running[frame] = owner, invocation
        self._busy.add(id(owner))

    def _add(self, path: str, frame: FrameType, module: str, name: str, invocation: Invocation) -> None:
        is_private = any(part.startswith("_") and not part.endswith("__") for part in name.split("."))
        is_inner = is_private and frame.f_back is not None and frame.f_back.f_globals.get("__name__") == module
        self.calls[path].setdefault(invocation, Call(module, name, invocation, self._test, is_inner))

    def _invocation(self, frame: FrameType, skip: int = 0) -> Invocation:
        code, variables = frame.f_code, frame.f_locals
        self._copies[code] += 1
        if self._copies.total() >= MOST_COPIES:
            sys.setprofile(None)
        names, *starred = inspect.getargs(code)
        values = {name: variables[name] for name in (*names[skip:], *filter(None, starred))}
        return Invocation(code, freezing.freeze(values, self._history_of))

    def _history_of(self, value: Any) -> History:
        return self._histories.get(id(value), (None, ()))[1]
