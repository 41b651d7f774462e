"""Looking at a file without changing it. These raise Stale if it does not parse, or is in no known language."""

from collections.abc import Iterator, Set
from contextlib import contextmanager
from typing import NamedTuple

from falsify.languages.candidate import Candidate
from falsify.languages.kinds import text
from falsify.languages.language import required, scope_in
from falsify.languages.outline import Statement
from falsify.languages.source import Source, exclusively, load, too_deep
from falsify.model import Edit


class Place(NamedTuple):
    """Lines and columns count from 1, and the end is exclusive. `scope` is the innermost def or class, as for `in`."""

    line: int
    column: int
    end_line: int
    end_column: int
    scope: str | None


class Guard(NamedTuple):
    """A condition that decides whether some code runs."""

    condition: str
    place: Place
    """Where the first snippet of its edit matches."""
    header: range = range(0)
    """The lines of the `if` or `assert` up to its body. Empty for a guard inside an expression."""
    text: tuple[str, ...] = ()
    """`from` and `to` of the `text` edit that deletes it, in a language that has no `delete_guard`."""

    def edit(self, path: str) -> Edit:
        """What deletes the guard, with no `in` or `occurrence` yet."""
        return Edit("text", self.text, path) if self.text else Edit("delete_guard", (self.condition,), path)


@contextmanager
def _opened(path: str, data: bytes) -> Iterator[Source]:
    with exclusively():
        try:
            yield load(path, data)
        except RecursionError:
            raise too_deep(path) from None


def _place(source: Source, start: int, end: int) -> Place:
    return Place(*source.position(start), *source.position(end), scope_in(source, source.line_at(start)))


def guards(path: str, data: bytes) -> list[Guard]:
    """Each guard in a file, in source order."""
    with _opened(path, data) as source:
        sites = required(source).guards(source)
        return [Guard(site.condition, _place(source, *site.span), site.header, site.text) for site in sites]


def matches(edit: Edit, data: bytes) -> list[Place]:
    """Where the edit's first snippet matches within its `in`, in the order that `occurrence` counts.

    For `text` and the kinds that look for one snippet of code. The others have no such matches.
    """
    with _opened(edit.file or "", data) as source:
        if edit.kind == "text":
            text.check(edit)
            spans = text.spans(edit, source)
        else:
            spans = [] if edit.kind in ("patch", "revert") else required(source).matches(edit, source)
        return [_place(source, *span) for span in spans]


def scope_at(path: str, data: bytes, line: int) -> str | None:
    """The `in` that names the innermost def or class at a line. None also if the file cannot be parsed."""
    with _opened(path, data) as source:
        return scope_in(source, line)


def outline(path: str, data: bytes) -> tuple[Statement, ...]:
    """The file's statements as a tree."""
    with _opened(path, data) as source:
        return required(source).outline(path, data)


def generate(path: str, data: bytes, lines: Set[int] | None = None) -> list[Candidate]:
    """The mutants on `lines`, or on every line, in source order."""
    with _opened(path, data) as source:
        return required(source).generate(path, data, lines)
