"""Comparing lines, and writing unified diffs that `git apply` takes. difflib compares, and unidiff writes the hunks."""

import io
import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from falsify.languages.source import load, printable
from falsify.languages.splices import shared_ends
from falsify.model.contents import WithMode

Range = tuple[int, int, int, int]
"""The start and end of some old lines, and of the new lines that take their place."""

_MOST_PAIRS = 250_000
_MOST_CUTS = 8
_CONTEXT = 3
_NO_NEWLINE = "\n\\ No newline at end of file\n"


def split_lines(text: str) -> list[str]:
    """Splits at LF only, as git does."""
    return io.StringIO(text, newline="\n").readlines()


def changed_ranges(old: Sequence[str], new: Sequence[str]) -> list[Range]:
    """Where two lists of lines differ.

    difflib takes quadratic time, so it gets only short stretches. A long one is first cut at the lines that each side
    has once, as in git's patience diff.
    """
    ranges: list[Range] = []
    pending = [(0, len(old), 0, len(new), _MOST_CUTS)]
    while pending:
        i, old_end, j, new_end, cuts = pending.pop()
        head, tail = shared_ends(list(old[i:old_end]), list(new[j:new_end]))
        i, j, old_end, new_end = i + head, j + head, old_end - tail, new_end - tail
        olds, news = old[i:old_end], new[j:new_end]
        is_short = len(olds) * len(news) <= _MOST_PAIRS
        if not is_short and cuts and (anchors := _anchors(olds, news)):
            gaps = zip([(-1, -1), *anchors], [*anchors, (len(olds), len(news))], strict=True)
            pending += [(i + a + 1, i + b, j + c + 1, j + d, cuts - 1) for (a, c), (b, d) in gaps]
            continue
        steps = (
            SequenceMatcher(None, olds, news).get_opcodes() if is_short else [("replace", 0, len(olds), 0, len(news))]
        )
        for _, a, b, c, d in (step for step in steps if step[0] != "equal"):
            ranges += _without_lines_in_step(old, new, (i + a, i + b, j + c, j + d))
    return sorted(ranges)


def new_lines(old: Sequence[str], new: Sequence[str]) -> list[int]:
    """The numbers, from 1, of the lines of `new` that are added or changed."""
    return [at + 1 for *_, first, end in changed_ranges(old, new) for at in range(first, end)]


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the longest run of lines that each side has once, in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    ends: list[int] = []  # for each length of run, the earliest place in `new` at which one ends
    pairs = []
    for at, line in enumerate(old):
        if line in places:
            length = bisect_left(ends, places[line])
            ends[length : length + 1] = [places[line]]
            pairs.append((length, at, places[line]))
    run: list[tuple[int, int]] = []
    for length, at, place in reversed(pairs):
        if length == len(ends) - len(run) - 1:
            run.append((at, place))
    return run[::-1]


def _without_lines_in_step(old: Sequence[str], new: Sequence[str], span: Range) -> list[Range]:
    """A range with as many old lines as new may have some that are equal: in a long text, difflib passes over them."""
    i, old_end, j, new_end = span
    same = [n for n in range(old_end - i) if old[i + n] == new[j + n]] if old_end - i == new_end - j else []
    starts = [(i, j), *((i + n + 1, j + n + 1) for n in same)]
    ends = [*((i + n, j + n) for n in same), (old_end, new_end)]
    return [(a, b, c, d) for (a, c), (b, d) in zip(starts, ends, strict=True) if (a, c) != (b, d)]


class _Grouper(SequenceMatcher[str]):
    """Lets difflib group the ranges from `changed_ranges` into hunks."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._steps: list[Any] = []
        i = j = 0
        for span in changed_ranges(old, new):
            self._steps += [("equal", i, span[0], j, span[2]), ("replace", *span)]
            i, j = span[1], span[3]
        self._steps.append(("equal", i, len(old), j, len(new)))

    def get_opcodes(self) -> list[Any]:
        return self._steps


def _hunks(before: str, after: str) -> str:
    from unidiff.patch import Hunk, Line

    above, old, new = _around_the_difference(before, after)
    hunks = []
    for steps in _Grouper(old, new).get_grouped_opcodes(_CONTEXT):
        (_, i, _, j, _), (_, _, old_end, _, new_end) = steps[0], steps[-1]
        hunk = Hunk(above + i + (old_end > i), old_end - i, above + j + (new_end > j), new_end - j)
        for tag, a, b, c, d in steps:
            for sign, lines in [(" ", old[a:b])] if tag == "equal" else [("-", old[a:b]), ("+", new[c:d])]:
                hunk.extend(Line(line if line.endswith("\n") else line + _NO_NEWLINE, sign) for line in lines)
        hunks.append(str(hunk))
    return "".join(hunks)


def _around_the_difference(before: str, after: str) -> tuple[int, list[str], list[str]]:
    """How many lines are above those that a diff may show, and those lines of each text. A long file has few."""
    head, tail = shared_ends(before, after)
    above = before[:head].rsplit("\n", _CONTEXT + 1)[: -_CONTEXT - 1]
    below = before[len(before) - tail :].split("\n", _CONTEXT + 1)[_CONTEXT + 1 :]
    start, rest = sum(len(text) + 1 for text in above), sum(map(len, below))
    old, new = (split_lines(text[start : len(text) - rest]) for text in (before, after))
    return before.count("\n", 0, start), old, new


def quoted_path(path: str) -> str:
    """A path as it stands in a diff's header: quoted as in C if it holds anything that git would misread."""
    if path.isprintable() and not {'"', "\\"} & set(path) and not path.endswith(" "):
        return path
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in os.fsencode(path))
    return f'"{"".join(escaped)}"'


def unified(path: str, before: str | None, after: str | None) -> str:
    """The diff of one file's text, with its line endings as they are. None stands for a file that is absent."""
    old = "/dev/null" if before is None else quoted_path(f"a/{path}")
    new = "/dev/null" if after is None else quoted_path(f"b/{path}")
    # A tab shows where a name with a space ends.
    names = "--- {}\n+++ {}\n".format(*(name + "\t" * (" " in name) for name in (old, new)))
    return names + hunks if (hunks := _hunks(before or "", after or "")) else ""


def of_files(files: Mapping[str, tuple[bytes | None, bytes | None]]) -> str:
    """The diff from each file's old bytes to its new ones.

    Only git's own headers can give a mode or an empty file. They are used only then, because they make `git apply`
    take paths from the top of the repository, which may be above the project.
    """
    parts = {path: unified(path, *_texts(path, *pair)) for path, pair in files.items()}
    if not all(parts.values()) or any(isinstance(after, WithMode) for _, after in files.values()):
        parts = {path: _git_header(path, *files[path]) + part for path, part in parts.items()}
    return printable("".join(parts.values()))


def _texts(path: str, before: bytes | None, after: bytes | None) -> list[str | None]:
    """Both versions, in the encoding that the file had. To git, a BOM is part of the first line."""
    encoding = load(path, (after or b"") if before is None else before).encoding.removesuffix("-sig")
    return [None if data is None else data.decode(encoding, "surrogateescape") for data in (before, after)]


def _git_header(path: str, before: bytes | None, after: bytes | None) -> str:
    header = f"diff --git {quoted_path(f'a/{path}')} {quoted_path(f'b/{path}')}\n"
    old, new = ("100644", "100755") if getattr(after, "mode", 0) & 0o100 else ("100755", "100644")
    if before is None or after is None:
        return f"{header}{'new' if before is None else 'deleted'} file mode {new}\n"
    return f"{header}old mode {old}\nnew mode {new}\n" if isinstance(after, WithMode) else header
