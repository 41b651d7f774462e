"""The mistakes found in specs or configuration, gathered so that one run shows them together."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import msgspec

from falsify.model.errors import FalsifyError
from falsify.spec.document import Document, KeyPath
from falsify.spec.quoting import quoted, visible

SHOWN = 12

T = TypeVar("T")


class _TooManyProblems(FalsifyError):
    """Ends the search, so that a huge broken file is refused as quickly as a small one."""


class Problems:
    """Collects error messages, each with its file and line. `raise_any` raises them as one FalsifyError."""

    def __init__(self) -> None:
        # A dict, because a bad default is met once for each mutant and should be told once.
        self._found: dict[str, None] = {}

    def add(self, document: Document, path: KeyPath, message: str) -> None:
        self.add_line(f"{document.place(path)}: {_owner(document, path)}{message}")

    def add_line(self, line: str) -> None:
        self._found[visible(line)] = None
        if len(self._found) > SHOWN:
            raise _TooManyProblems("\n  ".join([f"the first {SHOWN} problems:", *list(self._found)[:SHOWN]]))

    @contextmanager
    def at(self, document: Document, path: KeyPath) -> Iterator[None]:
        """Record a FalsifyError from the block as a problem with that key, and go on after the block."""
        try:
            yield
        except _TooManyProblems:
            raise
        except FalsifyError as error:
            self.add(document, path, str(error))

    def convert(self, document: Document, path: KeyPath, value: Any, shape: type[T]) -> T | None:
        """`value` as that struct, or None once each way in which it does not fit is recorded."""
        try:
            return msgspec.convert(value, shape)
        except msgspec.ValidationError as error:
            from falsify.spec.validation_errors import mismatches  # only errors pay for this import

            for where, message in list(islice(mismatches(value, shape, path), SHOWN + 1)) or [(path, f"{error}.")]:
                self.add(document, where, message)
            return None

    def raise_any(self) -> None:
        if len(self._found) > 1:
            raise FalsifyError("\n  ".join([f"{len(self._found)} problems:", *self._found]))
        if self._found:
            raise FalsifyError(*self._found)


def _owner(document: Document, path: KeyPath) -> str:
    if len(path) < 2 or path[0] != "mutant":
        return ""
    table = document.data["mutant"][path[1]]
    name = table.get("id") if isinstance(table, dict) else None
    return f"mutant {quoted(name)}: " if isinstance(name, str) and name.strip() else ""
