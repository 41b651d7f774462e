"""The change that `prove` judged, read from the diff in its receipt."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from falsify.model.receipt import Receipt
from falsify.report import rows


class _Excerpt(NamedTuple):
    """What the diff shows of a file as it is now. `starts` has the offset of each of its lines in `text`."""

    text: str
    starts: list[int]
    numbers: list[int]


class Change:
    """`files` has those with changed lines, by path."""

    def __init__(self, receipt: Receipt) -> None:
        try:
            self.files = {file.path: file for file in PatchSet(receipt.change) if len(file)}
        except UnidiffParseError:  # the receipt was edited by hand, and all else in it can still be shown
            self.files = {}
        self._excerpts = {path: _excerpt(file) for path, file in self.files.items()}
        self._by_folder: dict[str, list[str]] = {}
        for path in self.files:
            self._by_folder.setdefault(path.rpartition("/")[0] or ".", []).append(path)

    def place_of_test(self, function: str) -> tuple[str, int] | None:
        """The first line of the change that names a test function, in the file or folder of its id if that has one."""
        start = rows.file_of(function)
        paths = [start] if start in self.files else self._by_folder.get(start, []) if start else list(self.files)
        name = re.compile(rf"{re.escape(function.rpartition('::')[2])}(?!\w)")
        for path in paths:
            text, starts, numbers = self._excerpts[path]
            for found in name.finditer(text):
                if not re.match(r"\w", text[found.start() - 1]):
                    return path, numbers[bisect_right(starts, found.start()) - 1]
        return (start, self.files[start][0].target_start) if start in self.files else None


def _excerpt(file: PatchedFile) -> _Excerpt:
    """A hunk's heading comes last. It names the def of an altered test, whose first line the diff may lack."""
    lines = [(line.target_line_no, line.value) for hunk in file for line in hunk if line.target_line_no]
    lines += [(hunk.target_start, f"{hunk.section_header}\n") for hunk in file]
    texts = [text for _, text in lines]
    return _Excerpt("".join(texts), [0, *accumulate(map(len, texts[:-1]))], [number for number, _ in lines])
