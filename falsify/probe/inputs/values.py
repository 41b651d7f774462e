"""Calls and values as immutable trees, which can be compared, varied, and built again under any version of the code."""

from __future__ import annotations

import io
import re
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from itertools import islice
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

from ..channel import settings
from . import freezing

ATOMS = {kind.__name__: kind for kind in (type(None), bool, int, float, str, bytes)}
COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, dict)}
ARGUMENTS = ("positional", "keyword", "default")
MOST_PARTS = 600
"""How much of a value is described. The rest is not compared."""
_ATOM_TYPES = frozenset(ATOMS.values())
_ADDRESS = re.compile(r"(?<=at )0x[0-9a-fA-F]{6,}")


class Node(NamedTuple):
    """`kind` is the name of a type in `ATOMS` or `COLLECTIONS`, or one of these.

    pair        an item of a dict
    name        what can be imported; `head` is its module and its dotted name there
    call        the first part is called with the others; `head` names the function
    attribute   the attribute `head` of its part
    positional, keyword, default
                the argument for the parameter `head`; a `default` is not passed
    steps       an object: the first part makes it, and each `step` then calls its method `head`
    word        text that must not be varied
    frozen      an object that cannot be written as code; `head` is its class's name and its frozen copy

    Only descriptions have these:

    state       an object of the class `head`: its `field`s, and its `contents` if it is a collection too
    repr        an object that is known by its `repr`
    opaque      an object of which only the class is known
    """

    kind: str
    head: Any = None
    parts: tuple[Node, ...] = ()

    def having(self, parts: Iterable[Node]) -> Node:
        return Node(self.kind, self.head, tuple(parts))


def atom(value: object) -> Node:
    return Node(type(value).__name__, value)


def is_atom(value: object) -> bool:
    return type(value) in _ATOM_TYPES and value == value  # NaN would make equal trees unequal


def is_literal(node: Node) -> bool:
    """Whether it can be written as code whose value equals the original."""
    if node.kind in COLLECTIONS or node.kind == "pair":
        return all(map(is_literal, node.parts))
    return node.kind in ATOMS or node.kind == "name"


def size(node: Node) -> int:
    return 1 + sum(map(size, node.parts))


def is_projects(kind: type) -> bool:
    return str(getattr(sys.modules.get(kind.__module__), "__file__", "")).startswith(settings.tree)


def build(node: Node) -> Any:
    """A new value. It runs the project's code, so it belongs in the sandbox."""
    kind, head, parts = node
    if kind in ATOMS or kind == "word":
        return head
    if kind in COLLECTIONS:
        return COLLECTIONS[kind](map(build, parts))
    if kind == "pair":
        return tuple(map(build, parts))
    if kind == "name":
        return freezing.look_up(*head)
    if kind == "frozen":
        return freezing.thaw(head[1])[0]
    value = build(parts[0])
    if kind == "attribute":
        return getattr(value, head)
    if kind == "call":
        return apply(value, parts[1:], map(build, parts[1:]))
    for step in parts[1:]:
        apply(getattr(value, step.head), step.parts, map(build, step.parts))
    return value


def apply(function: Any, arguments: Iterable[Node], values: Iterable[Any]) -> Any:
    passed = list(zip(arguments, values, strict=True))
    keywords = {argument.head: value for argument, value in passed if argument.kind == "keyword"}
    return function(*(value for argument, value in passed if argument.kind == "positional"), **keywords)


def describe(value: object) -> Node:
    """All that can be seen of a value, without its address."""
    return _Describer().of(value)


class _Describer:
    def __init__(self) -> None:
        self._left = MOST_PARTS
        self._seen: dict[int, object] = {}

    def of(self, value: Any) -> Node:
        kind: Any = type(value)
        if kind is str and "0x" in value:
            return atom(_ADDRESS.sub("0x", value))
        if is_atom(value):
            return atom(value)
        self._left -= 1
        if self._left < 0 or id(value) in self._seen:
            return Node("opaque", kind.__name__)
        if COLLECTIONS.get(kind.__name__) is kind:
            self._seen[id(value)] = value
            node = self._collection(value)
            del self._seen[id(value)]  # only a cycle counts: whether equal lists are one list is no difference
            return node
        if issubclass(kind, type | FunctionType | BuiltinFunctionType | MethodType | ModuleType | Enum):
            name = freezing.name_of(value)
            return Node("name", name) if name else Node("repr", _repr(value))
        is_collection = issubclass(kind, (*COLLECTIONS.values(), deque, io.StringIO, io.BytesIO))
        if is_collection or kind.__repr__ is object.__repr__ or is_projects(kind) or issubclass(kind, BaseException):
            self._seen[id(value)] = value
            return Node("state", kind.__name__, tuple(self._state(value)))
        return Node("repr", _repr(value))

    def _collection(self, value: Any) -> Node:
        kind = type(value).__name__
        if kind == "dict":
            parts = [Node("pair", None, (self.of(key), self.of(value[key]))) for key in islice(value, MOST_PARTS)]
        else:
            parts = [self.of(item) for item in islice(value, MOST_PARTS)]
        parts += [Node("opaque", len(value))] if len(value) > MOST_PARTS else []
        if kind in ("set", "frozenset", "dict"):
            parts.sort(key=lambda part: repr(part.parts[0] if kind == "dict" else part))
        return Node(kind, None, tuple(parts))

    def _state(self, value: Any) -> Iterable[Node]:
        kind = type(value)
        for base in (*COLLECTIONS.values(), *ATOMS.values(), deque):
            if issubclass(kind, base):
                plain: Any = list if base is deque else base
                yield Node("contents", f"{plain.__name__}(§)", (self.of(plain(value)),))
        if issubclass(kind, io.StringIO | io.BytesIO) and not value.closed:
            yield Node("contents", "§.getvalue()", (atom(value.getvalue()),))
        fields = dict(getattr(value, "__dict__", ()))
        slots = [slot for base in kind.__mro__ if "__slots__" in vars(base) for slot in vars(base).values()]
        for slot in slots:
            if type(slot) is MemberDescriptorType:
                with suppress(AttributeError):
                    fields[slot.__name__] = slot.__get__(value)
        for name in sorted(fields, key=lambda name: (str(name).startswith("_"), str(name))):
            yield Node("field", name, (self.of(fields[name]),))


def _repr(value: object) -> str:
    try:
        return _ADDRESS.sub("0x", repr(value))
    except Exception:
        return f"<{type(value).__name__}>"
