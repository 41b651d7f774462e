"""Changes to a text, and how one set of changes combines with the next."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from falsify.languages.source import NEWLINE, Source

Text = TypeVar("Text", str, list[str], list[bytes])


class Splice(NamedTuple):
    """`text` takes the place of a span. `rank` is the number of the edit that made it."""

    start: int
    end: int
    text: str
    rank: int = 0

    @property
    def growth(self) -> int:
        return len(self.text) - (self.end - self.start)

    def shifted(self, by: int) -> "Splice":
        return self._replace(start=self.start + by, end=self.end + by)


def spliced(text: str, splices: Sequence[Splice]) -> str:
    """The splices must not overlap."""
    parts, done = [], 0
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        parts += [text[done : splice.start], splice.text]
        done = splice.end
    return "".join([*parts, text[done:]])


def compose(first: Sequence[Splice], middle: str, second: Sequence[Splice]) -> list[Splice]:
    """Splices of the original text that do what `first` did to give `middle`, and then what `second` does to that."""
    spans, growth = [], 0
    for splice in first:
        spans.append((splice.start + growth, splice.start + growth + len(splice.text), False, splice))
        growth += splice.growth
    spans += [(splice.start, splice.end, True, splice) for splice in second]

    groups: list[list[tuple[int, int, bool, Splice]]] = []
    reach = 0
    for span in sorted(spans, key=lambda span: span[:2]):
        if span[0] >= reach:
            groups.append([])
        groups[-1].append(span)
        reach = max(reach, span[1])

    composed, growth = [], 0
    for group in groups:
        start, end = group[0][0], max(span[1] for span in group)
        text = spliced(middle[start:end], [splice.shifted(-start) for _, _, later, splice in group if later])
        grown = growth + sum(splice.growth for _, _, later, splice in group if not later)
        composed.append(Splice(start - growth, end - grown, text, min(span[3].rank for span in group)))
        growth = grown
    return composed


def rewrite_span(source: Source, span: tuple[int, int], code: str, focus: tuple[int, int] | None = None) -> Splice:
    """Put `code` in a span, with the file's line endings. What stays the same around `focus` is left out."""
    start, end = span
    old = source.text[start:end]
    new = _with_endings(code, old, source.newline)
    first, last = focus or span
    head = _shared_start(old[: max(first - start, 0)], new)
    tail = _shared_start(old[max(last - start, head) :][::-1], new[head:][::-1])
    return Splice(start + head, end - tail, new[head : len(new) - tail])


def shared_ends(one: Text, other: Text) -> tuple[int, int]:
    """How many characters, or lines, they have in common at the start, and how many of the rest at the end."""
    head = _shared_start(one, other)
    return head, _shared_start(one[head:][::-1], other[head:][::-1])


def _shared_start(one: Text, other: Text) -> int:
    sizes = range(1, min(len(one), len(other)) + 1)
    return bisect_left(sizes, True, key=lambda size: one[:size] != other[:size])  # far quicker than a loop in Python


def _with_endings(code: str, old: str, newline: str) -> str:
    """A file may mix its line endings, so a line that stays keeps its own."""
    endings = dict(zip(NEWLINE.split(old), NEWLINE.findall(old), strict=False))
    *lines, last = code.split("\n")
    return "".join(line + endings.get(line, newline) for line in lines) + last
