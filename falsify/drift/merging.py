"""A three-way merge on words, which carries an edit's text over to code that has been reworded."""

import re
from collections.abc import Sequence

from falsify.changes.similarity import aligned
from falsify.languages.diff import changed_ranges

_PIECE = re.compile(r"\s*(?:\w+|\S)|\s+")


def pieces(code: str) -> list[str]:
    """The text cut into words and marks, each with the space before it."""
    return _PIECE.findall(code)


def _bare(parts: Sequence[str]) -> list[str]:
    return [part.strip().replace("'", '"') for part in parts]


def counterparts(old: str, start: int, end: int, new: str) -> list[str]:
    """What `old[start:end]` may have become in `new`: first without, then with, what was added at its ends."""
    before, after = pieces(old), pieces(new)
    first = len(pieces(old[:start].rstrip()))
    last = first + len(pieces(old[start:end].strip()))
    common = list(aligned(_bare(before), _bare(after)))
    inside = [to for at, to in common if first <= at < last]
    widest = (
        max((to + 1 for at, to in common if at < first), default=0),
        min((to for at, to in common if at >= last), default=len(after)),
    )
    kept = {at for at, _ in common}
    narrow = (inside[0] if first in kept else widest[0], inside[-1] + 1 if last - 1 in kept else widest[1])
    spans = [narrow, (narrow[0], widest[1]), widest] if inside else [widest]
    return [text for text in dict.fromkeys("".join(after[a:b]).strip() for a, b in spans) if text]


def merge(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> str | None:
    """`theirs` with the changes from `base` to `ours` made in it too. None if both changed the same part."""
    places = dict(aligned(_bare(base), _bare(theirs))) | {-1: -1, len(base): len(theirs)}
    merged = list(theirs)
    for start, end, first, last in reversed(list(changed_ranges(_bare(base), _bare(ours)))):
        touched = range(start, end) if end > start else range(start - 1, start + 1)
        found = [places.get(at) for at in touched]
        if found[0] is None:
            return None
        if found == list(range(found[0], found[0] + len(found))):
            at = found[0] + (end == start)
            merged[at : at + end - start] = ours[first:last]
        elif end > start and end in places:  # what `ours` takes out was reworded inside, as `exit 2` to `exit 64`
            merged[found[0] : places[end]] = ours[first:last]
        else:
            return None
    return "".join(merged)
