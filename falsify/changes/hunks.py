"""One difference between two versions of a file, and where in the file it is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from falsify.languages import Statement
from falsify.languages.model import Span

Role = Literal["statements", "signature", "import", "added", "removed"]
"""`signature` is the part of a def outside its body. `added` and `removed` are whole defs."""
Block = Sequence[Statement]
WORD = re.compile(r"[^\W\d][\w$]*")


class Splice(NamedTuple):
    """`text` takes the place of the new version's text between two offsets."""

    start: int
    end: int
    text: str


class Place(NamedTuple):
    """Where in a file some code is."""

    path: str
    scope: tuple[str, ...] = ()
    """The names of the defs around it."""
    function: tuple[str, ...] = ()
    """The start of `scope`, up to the outermost function."""
    is_test: bool = False
    owner: Statement | None = None
    """The innermost def around it."""

    def inside(self, statement: Statement) -> "Place":
        scope = (*self.scope, statement.name) if statement.name else self.scope
        function = self.function or (scope if statement.kind == "function" else ())
        owner = statement if statement.name else self.owner
        return Place(self.path, scope, function, self.is_test or statement.is_test, owner)


@dataclass(eq=False)
class Hunk:
    """One difference. Where only the head of a statement differs, `old` and `new` have it without its blocks."""

    place: Place
    role: Role
    old: list[Statement]
    new: list[Statement]
    old_text: str
    new_text: str
    undo: list[Splice]
    origin: str = field(default="", repr=False)
    """The whole text in which the `old` statements are."""

    @cached_property
    def old_words(self) -> set[str]:
        return {word for statement in self.old for word in WORD.findall(statement.code)}

    @cached_property
    def new_words(self) -> set[str]:
        return {word for statement in self.new for word in WORD.findall(statement.code)}

    @property
    def start(self) -> int:
        return self.new[0].start if self.new else min(splice.start for splice in self.undo)

    @property
    def reach_span(self) -> Span | None:
        """The code that a test must run for the difference to matter. None where no one stretch of code tells."""
        if self.role == "added":
            return body_of(self.new[0])
        if self.new and self.role != "signature":
            return self.new[0].start, self.new[-1].end
        return body_of(self.place.owner) if self.place.owner else None

    def joined(self, later: "Hunk") -> "Hunk":
        return replace(
            self,
            old=[*self.old, *later.old],
            new=[*self.new, *later.new],
            old_text="\n".join(filter(None, [self.old_text, later.old_text])),
            new_text="\n".join(filter(None, [self.new_text, later.new_text])),
            undo=[*self.undo, *later.undo],
        )


def body_of(statement: Statement) -> Span | None:
    """The span of a function's statements."""
    inner = [each for block in statement.blocks for each in block if each.kind != "inert"]
    return (inner[0].start, inner[-1].end) if inner and statement.kind == "function" else None


def own_name(definition: Statement) -> str:
    """A def's name without its receiver's, as `done` for Go's `Parser.done`."""
    return definition.name.rpartition(".")[2]


def walk(block: Iterable[Statement], place: Place) -> Iterator[tuple[Statement, Place]]:
    """Each statement that has an effect, at any depth, with the place that is inside it."""
    for statement in block:
        if statement.kind != "inert":
            yield statement, place.inside(statement)
            for inner in statement.blocks:
                yield from walk(inner, place.inside(statement))


def flattened(block: Iterable[Statement]) -> list[Statement]:
    return [statement for statement, _ in walk(block, Place(""))]


def undone(text: str, hunks: Iterable[Hunk]) -> str:
    """The new version's text with these hunks undone. Statements that go back to one place keep their old order."""
    in_old_order = sorted(hunks, key=lambda hunk: hunk.old[0].start if hunk.old else 0)
    splices = (splice for hunk in in_old_order for splice in hunk.undo)
    parts, at = [], 0
    for start, end, old in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[at:start], old]
        at = max(at, end)
    return "".join([*parts, text[at:]])
