"""Setting the probe up, from `sitecustomize`, before any of the project's code runs."""

from __future__ import annotations

import os
import sys

from . import audit, breaks, compiling, hits, inquiries, redirect
from .channel import emit, read_job, settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(values: dict[str, Any]) -> None:
    vars(settings).update(values)
    # When falsify checks a project whose tests run falsify, only the innermost probe is wanted.
    sys.path[:] = [entry for entry in sys.path if not os.path.isdir(os.path.join(entry, "_falsify_probe"))]
    audit.install(values["outside"])
    inquiries.install()
    redirect.install()
    compiling.install()
    hits.install()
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
