"""Setting the probe up, from `sitecustomize`, before any of the project's code runs."""

from __future__ import annotations

import builtins
import os
import sys

from . import audit, breaks, inquiries, redirect
from .channel import emit, read_job, settings

marked: set[str] = set()


def install(values: dict[str, object]) -> None:
    vars(settings).update(values)
    # When falsify checks a project whose tests run falsify, only the innermost probe is wanted.
    sys.path[:] = [entry for entry in sys.path if not os.path.isdir(os.path.join(entry, "_falsify_probe"))]
    audit.install()
    inquiries.install()
    redirect.install()
    vars(builtins).update(__falsify_guard__=_guard, __falsify_reached__=_reached)
    sys.dont_write_bytecode = False
    emit("process")
    breaks.watch(read_job().get("watch", []))
    _run_next_sitecustomize()


def _run_next_sitecustomize() -> None:
    """Ours hides the one that the interpreter or the project may have."""
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


def _mark(what: str) -> None:
    if what not in marked:
        marked.add(what)
        emit("mark", what)


def _guard(condition: object) -> bool:
    """Stands around a guard's condition in the run that tells what kind of survivor a mutant is."""
    fired = bool(condition)
    _mark("fired" if fired else "passed")
    return fired


def _reached() -> None:
    _mark("fired")
