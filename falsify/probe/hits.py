"""The runtime of the coverage probes in Python. It appends to the log that `coverage/log.py` reads.

A probe is the expression `__falsify_hit__[slot]`, whose value is None. The log exists only during a coverage run.
"""

from __future__ import annotations

import builtins
import os
import sys

from .channel import settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

# Held in a tuple, out of reach of tests that patch `os` or fake the file system.
_SYSTEM = (os.open, os.write, os.close, os.getpid, os._exit)
_APPEND = os.O_WRONLY | os.O_APPEND
_bootstrap: Any = sys.modules["_frozen_importlib"]
_load = _bootstrap._load_unlocked


class _Hits(dict[int, None]):
    """The slots that have been logged since the last test began or ended. Looking one up again runs no Python code."""

    shared_depth = 0
    """How many imports and shared fixtures are under way."""
    is_active = False
    unwritten: list[int] | None = None
    """While it collects or runs a test, a process saves its hits up, since each write is slow."""

    def __missing__(self, slot: int) -> None:
        self[slot] = None
        if self.unwritten is None:
            _write("s" if self.shared_depth else "h", slot)
        else:
            self.unwritten.append(slot)

    def flush(self) -> None:
        """Write the hits that were saved up. Another thread may add more meanwhile."""
        if self.unwritten and (slots := self.unwritten[:]):
            del self.unwritten[: len(slots)]
            _write("s" if self.shared_depth else "h", " ".join(map(str, slots)))

    def mark(self, kind: str, value: str = "") -> None:
        """Write a record after the hits so far, and then log each slot anew."""
        self.flush()
        _write(kind, value.replace("\n", " "))
        self.clear()

    def share(self, step: int) -> None:
        self.flush()
        self.shared_depth += step
        self.clear()

    def after_fork(self) -> None:
        self.unwritten = None
        self.clear()


_hits = _Hits()


def install() -> None:
    vars(builtins)["__falsify_hit__"] = _hits
    _activate()


def start(test: str) -> None:
    """Credit hits to this test, until `end`."""
    if _activate():
        _hits.mark("+", test)
        _hits.unwritten = _hits.unwritten or []


def end(test: str) -> None:
    if _hits.is_active:
        _hits.mark("-", test)
        _hits.unwritten = None  # after the last test, it may be killed


def follow_pytest(plugins: Any, id_of: Callable[[Any], str]) -> None:
    """In a coverage run, register a plugin that tells when each test and each shared fixture runs."""
    if not _activate():
        return
    import pytest

    _hits.unwritten = _hits.unwritten or []

    class Boundaries:
        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, Any]:
            start(id_of(item))
            try:
                return (yield)
            finally:
                end(id_of(item))

        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_fixture_setup(self, request: Any) -> Generator[None, Any, Any]:
            if request.scope == "function":
                return (yield)
            _hits.share(1)
            _hits.mark("(")
            try:
                return (yield)
            finally:
                _hits.share(-1)
                _hits.mark(")")

    plugins.register(Boundaries(), "falsify-coverage")


def _activate() -> bool:
    """Start to follow imports, forks and the exit, if this is a coverage run. Return whether it is."""
    if not _hits.is_active and _write("p", ""):
        import atexit

        _hits.is_active = True
        # Warnings pass over the import system's frames, which they know by this file name.
        _load_shared.__code__ = _load_shared.__code__.replace(co_filename="<frozen importlib._bootstrap_falsify>")
        _bootstrap._load_unlocked = _load_shared
        os.register_at_fork(before=_hits.flush, after_in_child=_hits.after_fork)
        atexit.register(_finish)
        vars(os)["_exit"] = _exit
    return _hits.is_active


def _load_shared(spec: Any) -> Any:
    _hits.share(1)
    try:
        return _load(spec)
    finally:
        _hits.share(-1)


def _finish() -> None:
    _hits.mark("x")
    _hits.unwritten = None  # other exit handlers may yet run


def _exit(status: int) -> None:
    _finish()
    _SYSTEM[-1](status)


def _write(kind: str, value: object) -> bool:
    """Append a record in one write, so that it survives a crash. Return whether there is a log."""
    open_file, write, close, getpid, _ = _SYSTEM
    try:
        descriptor = open_file(settings.home + "/hits", _APPEND)
    except FileNotFoundError:
        return False  # any other error is raised: a test that fails is noticed, and a lost hit would not be
    try:
        write(descriptor, f"{getpid()} {kind} {value}\n".encode(errors="replace"))
    finally:
        close(descriptor)
    return True
