"""Making a call a little different, within the types that the tests pass; and making it simple again."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from random import Random
from typing import Any

from . import freezing
from .values import ARGUMENTS, ATOMS, COLLECTIONS, Node, atom

Path = tuple[int, ...]
_LARGEST = 10**15
_LONGEST = 300
_CHARACTERS = [*" \n\t.,-_/:=+*#%0159aZX\"'\\()[]{}<>@", "é", "\r\n", "  "]
_FIXED = ("NoneType", "word", "frozen", "pair", "attribute")


class Examples:
    """The values that the tests pass for each parameter, and the methods that they call on each class."""

    def __init__(self, calls: Iterable[Node]) -> None:
        found: defaultdict[object, dict[Node, None]] = defaultdict(dict)
        for call in calls:
            for _, parent, node in _walk(call):
                if node.kind in ("positional", "keyword"):
                    found[parent.head, node.head][node.parts[0]] = None
                elif node.kind == "step":
                    found[parent.parts[0].head][node] = None
        self.of = {key: list(values) for key, values in found.items()}


class Varier:
    """`hints` are lists of values that the code has or works with, the most telling first."""

    def __init__(self, random: Random, examples: Examples, hints: list[list[Any]]) -> None:
        self._random, self._examples = random, examples.of
        self._numbers = [numbers for group in hints if (numbers := _numbers_in(group))] + [[0, 1, 2, 10, 100]]
        self._texts = [texts for group in hints if (texts := _texts_in(group))] + [_CHARACTERS]

    def vary(self, call: Node) -> Node:
        for _ in range(self._random.choice((1, 1, 1, 2, 2, 3))):
            call = self._vary_within(call)
        return call

    def _vary_within(self, root: Node) -> Node:
        places = [(path, parent, node) for path, parent, node in _walk(root) if self._can_vary(parent, node)]
        if not places:
            return root
        weights = [(3 if node.kind in ATOMS else 1) / (len(path) + 1) for path, _, node in places]
        [(path, parent, node)] = self._random.choices(places, weights)
        return _replaced(root, path, self._varied(parent, node))

    def _can_vary(self, parent: Node, node: Node) -> bool:
        if node.kind in ARGUMENTS:
            others = len(self._examples.get((parent.head, node.head), ())) > (node.kind != "default")
            return others or (node.kind == "default" and node.parts[0].kind not in _FIXED)
        if node.kind in ("call", "step"):
            return any(map(_is_optional, node.parts))
        return node.kind not in _FIXED and (node.kind != "name" or bool(_siblings(node)))

    def _varied(self, parent: Node, node: Node) -> Node:
        kind, choose = node.kind, self._random.choice
        if kind == "bool":
            return atom(not node.head)
        if kind in ("int", "float"):
            return atom(self._number(node.head))
        if kind == "str":
            return atom(self._text(node.head))
        if kind == "bytes":
            return atom(self._text(node.head.decode("latin-1")).encode("latin-1", "replace"))
        if kind == "name":
            return choose(_siblings(node))
        if kind in COLLECTIONS:
            return node.having(self._items(node))
        if kind in ARGUMENTS:
            values = [*self._examples.get((parent.head, node.head), ()), self._vary_within(node.parts[0])]
            return Node("positional" if kind == "positional" else "keyword", node.head, (choose(values),))
        parts = list(node.parts)
        if kind == "steps":
            place, steps = self._random.randint(1, len(parts)), self._examples.get(parts[0].head)
            parts[place : place + choose((0, 1))] = choose(([], [choose(steps)])) if steps else []
        else:
            place = choose([place for place, part in enumerate(parts) if _is_optional(part)])
            is_repeatable = parts[place].kind == "positional"
            parts[place : place + 1] = choose(
                ([], [parts[place], self._vary_within(parts[place])][: 2 * is_repeatable])
            )
        return node.having(parts)

    def _hint(self, groups: list[list[Any]]) -> Any:
        group = next((group for group in groups if self._random.random() < 0.5), groups[-1])
        return self._random.choice(group)

    def _number(self, value: float) -> float:
        choose, hint = self._random.choice, self._hint(self._numbers)
        step = 1 if type(value) is int else choose((1, 0.5, 0.001))
        near = hint + choose((0, 0, step, -step))
        distance = hint - self._hint(self._numbers)  # moves what is worked out from the value onto a boundary
        choices = (
            near,
            near,
            near,
            near,
            -near,
            0,
            -1,
            value + step,
            value - step,
            -value,
            value * 2,
            value + distance,
        )
        chosen = choose((*choices, value * hint, value + hint, self._random.randint(-3, 12)))
        return type(value)(chosen) if abs(chosen) < _LARGEST else value

    def _length(self) -> int:
        return min(_LONGEST, max(0, int(self._hint(self._numbers)) + self._random.randint(-1, 1)))

    def _text(self, text: str) -> str:
        random, hint = self._random, self._hint(self._texts)
        words = [match.span() for match in re.finditer(r"\d+|[^\W\d]+|\W", text)] or [(0, 0)]
        start, end = random.choice(words)
        place = random.randint(0, len(text))
        start, end = random.choice([(start, end), (start, end), (0, len(text)), (place, place + 1)])
        part, character = text[start:end], random.choice(_CHARACTERS)
        number = str(self._number(int(part))) if part.isdecimal() and len(part) < 15 else hint
        cased = random.choice((part.upper(), part.lower(), part.swapcase(), part.title(), hint.swapcase()))
        parts = ("", hint, hint, number, number, cased, cased, part * 2, character, part + hint, hint + part)
        wholes = (hint, "", text[:place], text[place:], text + hint, hint + text, text + character, character + text)
        resized = ((text or "a") * _LONGEST)[: self._length()]
        within = text[:start] + random.choice((*parts, part + character)) + text[end:]
        return random.choice((within, within, random.choice((*wholes, resized, text.swapcase()))))

    def _items(self, node: Node) -> list[Node]:
        items, random = list(node.parts), self._random
        fresh = atom(self._hint(random.choice((self._numbers, self._texts))))
        if node.kind == "tuple" and (len(items) == 2 or len({item.kind for item in items}) > 1):
            return items[::-1] if items[0].kind == items[-1].kind else items  # a record, which keeps its shape
        item = random.choice(items) if items else fresh
        if node.kind == "dict":
            key, value = item.parts if items else (atom(self._hint(self._texts)), fresh)
            key = atom(self._hint(self._texts)) if key.kind == "str" else self._vary_within(key)
            added = Node("pair", None, (key, random.choice((value, self._vary_within(value)))))
        else:
            added = random.choice((item, self._vary_within(item), self._vary_within(item)))
        place = random.randint(0, len(items))
        without = [other for other in items if other is not item]
        with_added = [*items[:place], added, *items[place:]]
        resized = [*items, *[added] * _LONGEST][: self._length()]
        return random.choice(([], without, without, with_added, with_added, with_added, items[::-1], resized))


def simpler(node: Node, origin: Node | None) -> Iterator[Node]:
    """Calls that are nearer to `origin`, the test's own, or else smaller. The boldest come first."""
    if origin is not None and node != origin:
        yield origin
    if node.kind == "int" and node != origin:
        distance = node.head - (origin.head if origin and origin.kind == "int" else 0)
        steps = (abs(distance) >> shift for shift in range(abs(distance).bit_length()))
        yield from (atom(node.head - (step if distance > 0 else -step)) for step in steps)
    elif node.kind in ("str", "bytes") and (len(node.head) > 40 or node != origin):
        text = node.head
        for width in (len(text) >> shift for shift in range(1, min(5, len(text).bit_length()))):
            yield from (atom(text[:start] + text[start + width :]) for start in range(0, len(text), width))
    parts = node.parts
    is_resizable = node.kind in COLLECTIONS and (len(parts) > 3 or node != origin)
    if is_resizable and len(parts) > 3:
        yield from (node.having(half) for half in (parts[: len(parts) // 2], parts[len(parts) // 2 :]))
    for place, part in enumerate(parts):
        if is_resizable or part.kind == "step" or _is_optional(part):
            yield node.having((*parts[:place], *parts[place + 1 :]))
    is_aligned = origin is not None and (origin.kind, len(origin.parts)) == (node.kind, len(parts))
    for place, part in enumerate(parts):
        if part.kind != "default":
            own = origin.parts[place] if origin and is_aligned else part
            yield from (node.having((*parts[:place], each, *parts[place + 1 :])) for each in simpler(part, own))


def _is_optional(argument: Node) -> bool:
    return argument.kind == "keyword" or (argument.kind == "positional" and argument.head.startswith("*"))


def _siblings(name: Node) -> list[Node]:
    """The members of the same enum."""
    module, owner = name.head[0], name.head[1].rpartition(".")[0]
    kind = freezing.look_up(module, owner) if owner else None
    members = kind.__members__ if isinstance(kind, type) and issubclass(kind, Enum) else ()
    return [Node("name", (module, f"{owner}.{member}")) for member in members]


def _walk(node: Node, path: Path = (), parent: Node | None = None) -> Iterator[tuple[Path, Node, Node]]:
    yield path, parent or node, node
    for place, part in enumerate(node.parts if node.kind != "default" else ()):
        yield from _walk(part, (*path, place), node)


def _replaced(root: Node, path: Path, node: Node) -> Node:
    if not path:
        return node
    parts = list(root.parts)
    parts[path[0]] = _replaced(parts[path[0]], path[1:], node)
    return root.having(parts)


def _numbers_in(values: list[Any]) -> list[float]:
    numbers = (value for value in values if type(value) in (int, float) and abs(value) < _LARGEST)
    return [number for number in dict.fromkeys(numbers) if math.isfinite(number)]


def _texts_in(values: list[Any]) -> list[str]:
    """The short texts, and the words of all, which finds those within a pattern."""
    texts = [each if type(each) is str else each.decode("latin-1") for each in values if type(each) in (str, bytes)]
    words = [word for text in texts for word in re.findall(r"\w+|[^\w\s]", text)[:12]]
    return list(dict.fromkeys([*(text for text in texts if 0 < len(text) <= 40), *words]))
