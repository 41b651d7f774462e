"""The mutants that falsify generates."""

from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from falsify.languages.model import Span
from falsify.languages.outline import Note
from falsify.languages.source import Source, unix
from falsify.model import Edit

RemovalKind = Literal["never-true", "always-true", "operand", "case", "statement", "argument", "decorator", "stub"]
"""The ways to take something away. An item of a collection counts as an argument, and a handler as a case."""
SwapKind = Literal["operator", "literal", "name", "expression"]
"""What is exchanged for its counterpart. `expression` is any larger change, such as an argument that becomes `None`."""
CandidateKind = RemovalKind | SwapKind | Literal["reroute"]
REMOVAL_KINDS: tuple[RemovalKind, ...] = get_args(RemovalKind)
MOST_ITEMS = 8
"""No item is dropped from a longer collection. That is a table, of which no suite pins every row."""
OTHER_VALUES = {"false": "true", "False": "True", "0": "1", "0.0": "1.0", '""': '"stub"'}
"""What a stub returns in place of an empty value, if the function returns just that already."""


class Proposal(NamedTuple):
    """A mutant as a language offers it. Its edit has no `file`, `in` or `occurrence` yet."""

    kind: CandidateKind
    span: Span
    """The code that goes or changes."""
    edit: Edit
    match: Span | None = None
    """Where the edit's first snippet matches, if not at `span`."""
    enclosing: Span | None = None
    note: Note | None = None
    line: int = 0
    """The line that it belongs to, if not the first of `span`."""
    fallback: str | None = None
    """What a `text` edit puts in place of `span`, if no snippet can name the code."""
    is_noise: bool = False
    """`generate` leaves it out, though it has no note: a version number, say."""
    may_spin: bool = False


def text_edit(source: Source, span: Span, new: str) -> Edit:
    """The `text` edit that puts `new` in place of a span."""
    return Edit("text", (unix(source.text[slice(*span)]), unix(new)))


class Removal(Struct, frozen=True):
    """One way to take something away. `start` and `end` are the offsets of `text`, the code that goes.

    That is the condition for `never-true` and `always-true`, and the whole function for `stub`.
    """

    kind: RemovalKind
    edit: Edit
    start: int
    end: int
    text: str
    enclosing: Span | None
    """The call or collection of an argument, the whole condition of an operand, or the whole arm of a case."""
    line: int
    scope: str | None
    note: Note | None


class Candidate(Struct, frozen=True):
    """A generated edit. `start` and `end` are the line and column of the code that it replaces."""

    file: str
    line: int
    start: tuple[int, int]
    end: tuple[int, int]
    edit: Edit
    rank: int | None = None
    """Which match of its snippet it is, where its line has several."""
    is_sole_guard: bool = False
    """No other guard is on its line."""
    may_spin: bool = False
    """It is in or near a `while` loop that waits for nothing."""
    kind: CandidateKind = "expression"

    @property
    def is_guard(self) -> bool:
        return self.edit.kind == "delete_guard"
