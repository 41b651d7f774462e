"""The edits that undo some pieces of a change."""

import re
from collections.abc import Collection
from dataclasses import replace

from falsify.changes.comparison import Compared
from falsify.changes.hunks import WORD, Hunk, Splice, undone
from falsify.changes.pieces import Pieces
from falsify.languages.diff import changed_ranges, split_lines
from falsify.languages.source import unix
from falsify.model import Edit

_MOST_CONTEXT = 3


def undo(pieces: Pieces, group: Collection[Hunk]) -> tuple[Edit, ...]:
    """The edits that undo these hunks, and bring back the imports, constants and defs that their old code needs."""
    found: list[Edit] = []
    for path in sorted({hunk.place.path for hunk in group}):
        file = pieces.files[path]
        hunks = _with_needs(file, [hunk for hunk in group if hunk.place.path == path])
        hunks += [] if file.source.python else _imports_left_unused(file, hunks)
        found += text_edits(path, file.source.text, undone(file.source.text, hunks))
    return tuple(found)


def _with_needs(file: Compared, pieces: list[Hunk]) -> list[Hunk]:
    hunks = list(pieces)
    bound = {name for each in file.outline for name in each.binds}
    others = [hunk for hunk in file.hunks if hunk.old and not hunk.place.function and hunk not in pieces]
    for hunk in hunks:  # it grows, since a def that comes back has needs of its own
        for other in list(others):
            lost = _bound(other, "old") - _bound(other, "new")
            if (lost - bound if not other.place.scope else lost).isdisjoint(hunk.old_words):
                continue
            others.remove(other)
            # Other pieces may use the new code, and only Python lets a name be bound twice.
            is_kept = _bound(other, "new") - _bound(other, "old") and file.source.python
            ahead = [Splice(other.start, other.start, f"{other.old_text}\n")]
            hunks.append(replace(other, undo=ahead) if is_kept and not other.place.scope else other)
    return hunks


def _bound(hunk: Hunk, side: str) -> set[str]:
    return {name.rpartition(".")[2] for each in getattr(hunk, side) for name in each.binds}


def _imports_left_unused(file: Compared, hunks: list[Hunk]) -> list[Hunk]:
    """The new imports that only these hunks use. Some compilers refuse an import that nothing uses."""
    used = {word for hunk in hunks for word in hunk.new_words}
    imports = [hunk for hunk in file.hunks if hunk.role == "import" and not hunk.old and hunk not in hunks]
    imports = [hunk for hunk in imports if hunk.new[0].binds & used]
    still_used = WORD.findall(undone(file.source.text, [*hunks, *imports])) if imports else ()
    return [hunk for hunk in imports if hunk.new[0].binds.isdisjoint(still_used)]


def text_edits(path: str, text: str, wanted: str) -> list[Edit]:
    """`text` edits that turn a file's text into `wanted`. They come from the bottom up."""
    lines, target = split_lines(unix(text)), split_lines(unix(wanted))
    ranges: list[tuple[int, int, int, int]] = []
    for start, end, first, last in changed_ranges(lines, target):
        if ranges and start - ranges[-1][1] <= 2:
            start, _, first, _ = ranges.pop()
        ranges.append((start, end, first, last))
    found = []
    for start, end, first, last in reversed(ranges):
        found.append(_text_edit(path, lines, start, end, "".join(target[first:last])))
        lines[start:end] = target[first:last]
    return found


def _text_edit(path: str, lines: list[str], start: int, end: int, wanted: str) -> Edit:
    """The edit that replaces some lines. It takes in the lines around them until it matches in one place only."""
    whole = "".join(lines)
    for context in range(_MOST_CONTEXT + 1):
        below = "".join(lines[end : end + context])  # before those above, so that its site starts where it differs
        above = "".join(lines[max(start - (context // _MOST_CONTEXT if below.strip() else context), 0) : start])
        old, new = (above + middle + below for middle in ("".join(lines[start:end]), wanted))
        indent = min(len(text) - len(text.lstrip(" ")) for text in (old, new))
        ending = int(old.endswith("\n") and new.endswith("\n") and bool(old.strip() and new.strip()))
        old, new = old[indent : len(old) - ending], new[indent : len(new) - ending]
        places = [match.start() for match in re.finditer(f"(?={re.escape(old)})", whole)]
        if old.strip() and len(places) == 1:
            return Edit("text", (old, new), path)
    return Edit("text", (old, new), path, None, places.index(len("".join(lines[:start])) - len(above) + indent) + 1)
