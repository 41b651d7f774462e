"""Unified diffs. difflib alone can take quadratic time, so it is given only short stretches."""

import io
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

Range = tuple[int, int, int, int]
"""The start and end of some old lines, and of the new lines that take their place."""

_CONTEXT = 3
_MOST_PAIRS = 40_000


def split_lines(text: str) -> list[str]:
    """At LF only, as git does."""
    return io.StringIO(text, newline="\n").readlines()


def changed_ranges(old: Sequence[str], new: Sequence[str]) -> list[Range]:
    whole = _trimmed(old, new, (0, len(old), 0, len(new)))
    ranges: list[Range] = []
    i, j = whole[0], whole[2]
    for next_i, next_j in [*_anchors(old, new, whole), (whole[1], whole[3])]:
        if (i, j) != (next_i, next_j):
            ranges += _stretch(old, new, _trimmed(old, new, (i, next_i, j, next_j)))
        i, j = next_i + 1, next_j + 1
    return ranges


def _trimmed(old: Sequence[str], new: Sequence[str], span: Range) -> Range:
    i, old_end, j, new_end = span
    while i < old_end and j < new_end and old[i] == new[j]:
        i, j = i + 1, j + 1
    while i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    return i, old_end, j, new_end


def _anchors(old: Sequence[str], new: Sequence[str], span: Range) -> list[tuple[int, int]]:
    """The longest series of lines that occur once on each side, and in the same order."""
    i, old_end, j, new_end = span
    old_counts, new_counts = Counter(old[i:old_end]), Counter(new[j:new_end])
    places = {new[at]: at for at in range(j, new_end)}
    tails: list[tuple[int, int]] = []
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for at in range(i, old_end):
        if old_counts[old[at]] == new_counts[old[at]] == 1:
            pair = (at, places[old[at]])
            length = bisect_left(tails, pair[1], key=lambda tail: tail[1])
            previous[pair] = tails[length - 1] if length else None
            tails[length : length + 1] = [pair]
    series = tails[-1:]
    while series and (before := previous[series[-1]]):
        series.append(before)
    return series[::-1]


def _stretch(old: Sequence[str], new: Sequence[str], span: Range) -> Iterator[Range]:
    i, old_end, j, new_end = span
    if (old_end - i) * (new_end - j) <= _MOST_PAIRS:
        codes = SequenceMatcher(None, old[i:old_end], new[j:new_end], autojunk=False).get_opcodes()
        yield from ((i + a, i + b, j + c, j + d) for tag, a, b, c, d in codes if tag != "equal")
    elif old_end - i == new_end - j:
        yield from ((i + n, i + n + 1, j + n, j + n + 1) for n in range(old_end - i) if old[i + n] != new[j + n])
    else:
        yield span


def unified(path: str, before: str | None, after: str | None) -> str:
    old, new = split_lines(before or ""), split_lines(after or "")
    hunks: list[list[Range]] = []
    for span in changed_ranges(old, new):
        if not hunks or span[0] - hunks[-1][-1][1] > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(span)

    out = [
        "--- /dev/null\n" if before is None else f"--- a/{path}\n",
        "+++ /dev/null\n" if after is None else f"+++ b/{path}\n",
    ]
    for hunk in hunks:
        above, below = min(_CONTEXT, hunk[0][0]), min(_CONTEXT, len(old) - hunk[-1][1])
        at, end = hunk[0][0] - above, hunk[-1][1] + below
        out.append(f"@@ -{_extent(at, end)} +{_extent(hunk[0][2] - above, hunk[-1][3] + below)} @@\n")
        for i, old_end, j, new_end in hunk:
            out += [*_signed(" ", old[at:i]), *_signed("-", old[i:old_end]), *_signed("+", new[j:new_end])]
            at = old_end
        out += _signed(" ", old[at:end])
    return "".join(out)


def _extent(start: int, end: int) -> str:
    return f"{end}" if end - start == 1 else f"{start + (end > start)},{end - start}"


def _signed(sign: str, lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        yield sign + line.rstrip("\r\n") + ("\n" if line.endswith("\n") else "\n\\ No newline at end of file\n")
