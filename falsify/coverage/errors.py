"""Reading where a compiler found errors, to learn which inserted code it refused."""

import posixpath
import re

_NO_ERROR = re.compile(r"^(?:warning|note|help)\b.*\n.*|^.*: (?:warning|note): .*|^ *:::.*", re.MULTILINE)


def places_of_errors(path: str, output: str) -> set[tuple[int, int]]:
    """Each line and column of a file that the errors point to, as `file:12:5` or `file(12,5)`. No column is 1."""
    name = re.escape(posixpath.basename(path))
    found = re.findall(rf"(?<![\w.-]){name}[:(](\d{{1,9}})(?:[:,](\d{{1,9}}))?", _NO_ERROR.sub("", output))
    return {(int(line), int(column or 1)) for line, column in found}
