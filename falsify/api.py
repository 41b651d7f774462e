"""The Python API, which the package exports."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from falsify import report, spec
from falsify.commands import check as engine
from falsify.model import Config, Mutant, stored
from falsify.model.errors import FalsifyError
from falsify.model.receipt import Receipt, Row
from falsify.version import __version__

__all__ = ["FalsifyError", "Mutant", "Receipt", "Row", "__version__", "check", "load", "read_receipt", "render"]


def load(folder: str | os.PathLike[str] = ".") -> list[Mutant]:
    """The mutants of the project that `folder` is in. A bad spec or configuration raises FalsifyError."""
    return spec.load(spec.open_project(Path(folder)))


def check(
    folder: str | os.PathLike[str] = ".",
    ids: Iterable[str] = (),
    *,
    python: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    cache: bool = True,
) -> Receipt:
    """Judge the mutants with those ids or in those specs, or all. It prints nothing, and writes only `.falsify/`."""
    names = [ids] if isinstance(ids, str) else list(ids)
    settings = {"python": python and os.fspath(python), "jobs": jobs, "timeout": timeout}
    try:
        msgspec.convert({key: value for key, value in settings.items() if value is not None}, Config)
    except msgspec.ValidationError as error:
        raise FalsifyError(str(error)) from error
    receipt = engine.check(engine.Request(Path(folder), names, settings, cache, command=["falsify", "check", *names]))
    if not receipt.complete:
        raise KeyboardInterrupt
    return receipt


def read_receipt(path: str | os.PathLike[str]) -> Receipt:
    """A stored receipt. One that is damaged, or from a newer falsify, raises FalsifyError."""
    return stored.read_receipt(Path(path))


def render(receipt: Receipt, format: str = "markdown") -> str:
    """The receipt as `text`, `markdown`, `json`, `junit`, `stryker`, `github` or `html`."""
    return report.render(receipt, format)
