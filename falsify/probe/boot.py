"""Setting the probe up, from `sitecustomize`, before any of the project's code runs."""

from __future__ import annotations

import builtins
import os
import sys

from . import audit, breaks, compiling, hits, inquiries, redirect
from .channel import emit, read_job, settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

marked: set[tuple[int, str]] = set()


def install(values: dict[str, Any]) -> None:
    vars(settings).update(values)
    # When falsify checks a project whose tests run falsify, only the innermost probe is wanted.
    sys.path[:] = [entry for entry in sys.path if not os.path.isdir(os.path.join(entry, "_falsify_probe"))]
    audit.install(values["outside"])
    inquiries.install()
    redirect.install()
    compiling.install()
    hits.install()
    vars(builtins).update(__falsify_guard__=_Guard, __falsify_reached__=_Reached().__getitem__)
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


def _mark(site: int, what: str) -> None:
    if (site, what) not in marked:
        marked.add((site, what))
        emit("mark", site, what)


class _Guard:
    """Stands around one evaluation of a guard's condition, as `__falsify_guard__(site)(condition)`."""

    def __init__(self, site: int) -> None:
        self.site, self.has_ended = site, False

    def __call__(self, condition: object) -> bool:
        fired = self.has_ended = True
        try:
            fired = bool(condition)
        finally:
            _mark(self.site, "fired" if fired else "passed")
        return fired

    def __del__(self) -> None:
        # A condition that raises never makes the call. Deleting it makes a difference, so that counts as firing.
        if not self.has_ended:
            _mark(self.site, "fired")


class _Reached(dict[int, None]):
    """A look-up marks the site. Only the first runs any Python code, which matters in a hot loop."""

    def __missing__(self, site: int) -> None:
        self[site] = None
        _mark(site, "fired")
