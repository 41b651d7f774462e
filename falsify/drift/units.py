"""A version of a file, cut into the units that can be followed to another version: guards, statements or lines."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from falsify import languages
from falsify.changes.definitions import Definition, definitions, own_code, top_level
from falsify.changes.similarity import Words, words
from falsify.languages.source import load
from falsify.model.receipt import Site

Kind = Literal["guard", "statement", "line"]
Span = tuple[int, int]
_NEAR = 120


@dataclass(frozen=True, eq=False)
class Unit:
    """A guard, statement or line in one version of a file.

    `span` is where it is. `scope` is the dotted name of the def around it, or its own if it is a def.
    """

    file: "File"
    kind: Kind
    span: Span
    scope: str
    own: str
    """The condition, or the statement without its blocks."""
    body: str
    """The code that it controls."""
    outer: Span
    """Its innermost def, or else its statement."""
    is_def: bool = False
    guard: languages.Guard | None = None

    @property
    def words(self) -> Words:
        return words(self.own)

    @property
    def surroundings(self) -> Words:
        text, (start, end) = self.file.text, self.span
        return words(f"{text[max(start - _NEAR, 0) : start]}\n{text[end : end + 2 * _NEAR]}")

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.file.line_at(self.span[0])}"


class File:
    """One version of a source file. Methods that need its syntax tree raise `languages.Stale` if it does not parse."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data
        self._source = load(path, data)
        self.text, self.line_at = self._source.text, self._source.line_at
        self.language = languages.language_of(path, data)

    def span(self, place: languages.Place | Site) -> Span:
        start = self._source.line_start(place.line) + place.column - 1
        return start, self._source.line_start(place.end_line) + place.end_column - 1

    def units(self, kind: Kind, scope: str | None = None) -> list[Unit]:
        found = self._guards if kind == "guard" else self._statements if kind == "statement" else self._lines
        return found if scope is None else [unit for unit in found if unit.scope == scope]

    def unit_at(self, kind: Kind, offset: int) -> Unit | None:
        """The innermost unit of that kind."""
        around = (unit for unit in self.units(kind) if unit.span[0] <= offset < unit.span[1])
        return min(around, key=lambda unit: unit.span[1] - unit.span[0], default=None)

    def definitions(self, kind: Kind) -> list[Definition]:
        """Its top level and its defs. A file that is followed by its lines is all top level."""
        return self._whole_text if kind == "line" else self._definitions

    def scopes(self, kind: Kind) -> dict[str, Words]:
        """The words of each def by its dotted name, without those of the defs in it. The top level's name is empty."""
        return {"": self._whole_text[0].words} if kind == "line" else self._scopes

    @cached_property
    def _outline(self) -> Sequence[languages.Statement]:
        return languages.outline(self.path, self.data) if self.language else ()

    @cached_property
    def _definitions(self) -> list[Definition]:
        return [top_level(self.path, self._outline), *definitions(self.path, self._outline)]

    @cached_property
    def _whole_text(self) -> list[Definition]:
        return [top_level(self.path, [languages.Statement("statement", 0, len(self.text), self.text)])]

    @cached_property
    def _scopes(self) -> dict[str, Words]:
        found: defaultdict[str, Words] = defaultdict(tuple)
        for definition in self._definitions:
            found[definition.dotted] += definition.words
        return dict(found)

    @cached_property
    def _statements(self) -> list[Unit]:
        return list(self._walk(self._outline, "", None))

    def _walk(self, statements: Sequence[languages.Statement], scope: str, outer: Span | None) -> Iterator[Unit]:
        for each in statements:
            span, is_def = (each.start, each.end), bool(each.name)
            name, around = (f"{scope}.{each.name}".lstrip("."), span) if is_def else (scope, outer)
            if each.kind != "inert":
                own = own_code(each)
                first_block = (inner for block in each.blocks[:1] for inner in block if inner.kind != "inert")
                body = " ".join(inner.untyped or inner.code for inner in first_block)
                yield Unit(self, "statement", span, name, own, body or own, around or span, is_def)
                for block in each.blocks:
                    yield from self._walk(block, name, around)

    @cached_property
    def _guards(self) -> list[Unit]:
        found, statements = [], iter(self._statements)
        opened: list[Unit] = []
        coming = next(statements, None)
        for guard in languages.guards(self.path, self.data):
            span = self.span(guard.place)
            while coming and coming.span[0] <= span[0]:
                opened.append(coming)
                coming = next(statements, None)
            home = next((unit for unit in reversed(opened) if span[0] < unit.span[1]), None)
            scope, body, outer = (home.scope, home.body, home.outer) if home else ("", "", span)
            if home and home.body == home.own:  # it has no block, so the rest of the statement is what it controls
                body = " ".join(words(body)).replace(" ".join(words(guard.condition)), "", 1)
            found.append(Unit(self, "guard", span, scope, guard.condition, body, outer, guard=guard))
        return found

    @cached_property
    def _lines(self) -> list[Unit]:
        lines = list(re.finditer(r"\S[^\r\n]*", self.text))
        return [Unit(self, "line", line.span(), "", line[0], line[0], (0, len(self.text))) for line in lines]


@lru_cache(maxsize=128)
def parsed(path: str, data: bytes) -> File:
    return File(path, data)
