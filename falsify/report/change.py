"""The change that `prove` judged, read from the diff in its receipt."""

import re

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from falsify.model.receipt import Receipt
from falsify.report import rows


def files(receipt: Receipt) -> dict[str, PatchedFile]:
    """The files that have changed lines, by path."""
    try:
        return {file.path: file for file in PatchSet(receipt.change) if len(file)}
    except UnidiffParseError:  # the receipt was edited by hand, and all else in it can still be shown
        return {}


def place_of_test(changed: dict[str, PatchedFile], function: str) -> tuple[str, int] | None:
    """The first line of the change that names a test function, in the file or folder with which its id starts."""
    start, name = rows.file_of(function), function.rpartition("::")[2]
    mention = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    for path, file in changed.items():
        if start in (path, path.rpartition("/")[0] or "."):
            for line in (line for hunk in file for line in hunk):
                if line.target_line_no and mention.search(line.value):
                    return path, line.target_line_no
    return (start, changed[start][0].target_start) if start in changed else None
