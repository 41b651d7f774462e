"""Copies of live values, as pickles. What cannot be pickled, such as a closure or a lock, is shared with the copy."""

from __future__ import annotations

import io
import pickle
import sys
from collections.abc import Callable
from enum import Enum
from functools import reduce
from importlib import import_module
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

MOST_BYTES = 1 << 17
_PROTOCOL = 4
_shared: dict[int, object] = {}


def look_up(module: str, name: str) -> Any:
    return reduce(getattr, filter(None, name.split(".")), sys.modules.get(module) or import_module(module))


def name_of(value: Any) -> tuple[str, str] | None:
    """The module and dotted name by which a class, function, module or member of an enum can be imported."""
    try:
        if isinstance(value, ModuleType):
            module, name = value.__name__, ""
        elif isinstance(value, Enum):
            module, name = type(value).__module__, f"{type(value).__qualname__}.{value.name}"
        else:
            module, name = value.__module__, value.__qualname__
        return (module, name) if module in sys.modules and look_up(module, name) is value else None
    except Exception:
        return None


def freeze(value: object, note_on: Callable[[object], object] = lambda _: None) -> bytes:
    """`note_on` may give a note for each object within the value. It raises if the value is too large."""
    pickler = _Freezer(file := _BoundedFile(), note_on)
    pickler.dump(value)
    pickler.dump(pickler.notes.copy())
    return file.getvalue()


def thaw(frozen: bytes) -> tuple[Any, dict[int, Any]]:
    """A new copy, and the notes by the `id` of the objects in it."""
    unpickler = pickle.Unpickler(io.BytesIO(frozen))
    value = unpickler.load()
    return value, {id(owner): _shared[key] for owner, key in unpickler.load()}


def _share(value: object) -> int:
    _shared[id(value)] = value
    return id(value)


def _fetch(key: int, name: tuple[str, str] | None = None) -> object:
    """By name if it has one, since the project may have been imported anew."""
    return look_up(*name) if name else _shared[key]


class _BoundedFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + len(data) > MOST_BYTES:
            raise OverflowError("too large to copy")
        return super().write(data)


class _Freezer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, note_on: Callable[[object], object]) -> None:
        super().__init__(file, _PROTOCOL)
        self._note_on = note_on
        self.notes: list[tuple[object, int]] = []

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if value is _fetch:
            return NotImplemented
        if issubclass(kind, type | FunctionType | BuiltinFunctionType | ModuleType | Enum):
            return _fetch, (_share(value), name_of(value))
        try:
            reduced = value.__reduce_ex__(_PROTOCOL)
        except Exception:
            reduced = ""
        if note := self._note_on(value):
            self.notes.append((value, _share(note)))
        # An object with no state may be a sentinel, which is known by its identity.
        if isinstance(reduced, str) or (reduced[1] == (kind,) and not any(reduced[2:])):
            return _fetch, (_share(value),)
        return reduced
