"""Finding the code that a build may leave out, and telling whether an edit is all in such code."""

import re
from collections.abc import Iterable, Mapping

from falsify import languages
from falsify.model.inventory import Omission


def conditional_parts(path: str, source: bytes) -> list[Omission]:
    """Each arm of conditional compilation in a file, whether or not it is built."""
    try:
        regions = [region for region in languages.platform_regions(path, source) if region.is_compile_time]
    except languages.Stale:
        return []
    text, parts = languages.decode(path, source), []
    for region in regions:
        start, end = region.condition
        is_whole_file = text.startswith("#!", start) and not text.startswith("{", region.span[0])
        lines = None if is_whole_file else (region.lines[0], region.lines[-1])
        condition = " ".join(re.sub(r"(?<!\S)//.*", "", text[start:end]).split())
        parts.append(Omission(condition, lines, text.count("\n", 0, start) + 1))
    return parts


class MarkedArms:
    """C files with a marker in each arm of each `#if`. A tool's output then shows which arms the preprocessor takes."""

    def __init__(self, files: Mapping[str, bytes], directive: str = "") -> None:
        """`directive` is put before each marker."""
        self.contents: dict[str, bytes] = {}
        self.unseen: dict[str, tuple[str, Omission]] = {}
        """The file and the arm of each marker that no output has had."""
        for path, source in files.items():
            lines = source.split(b"\n")
            for part in conditional_parts(path, source):
                marker, first = f"falsify_arm_{len(self.unseen)}_", (part.lines or (1, 1))[0]
                lines[first - 1] = f"{directive}{marker}\n".encode() + lines[first - 1]
                self.unseen[marker], self.contents[path] = (path, part), b"\n".join(lines)

    def see(self, output: str) -> None:
        for marker in re.findall(r"falsify_arm_\d+_", output):
            self.unseen.pop(marker, None)

    def left_out(self) -> dict[str, tuple[Omission, ...]]:
        paths = {path for path, _ in self.unseen.values()}
        return {path: tuple(part for other, part in self.unseen.values() if other == path) for path in paths}


def omission_of_edit(omissions: Iterable[Omission], original: bytes, mutated: bytes) -> Omission | None:
    """The one of the original's `omissions` that has every changed line, and whose condition is left as it was."""
    old, new = original.splitlines(), mutated.splitlines()
    before = _common_length(old, new)
    after = _common_length(old[before:][::-1], new[before:][::-1])
    changed = range(before + 1, len(old) - after + 1)
    touched = changed or (before, before + 1)  # an insertion is between two lines
    return next((one for one in omissions if one.switch not in changed and all(map(one.covers, touched))), None)


def _common_length(one: list[bytes], other: list[bytes]) -> int:
    differing = (place for place, (left, right) in enumerate(zip(one, other, strict=False)) if left != right)
    return next(differing, min(len(one), len(other)))
