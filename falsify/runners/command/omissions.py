"""Finding the code that a build may leave out, and telling whether an edit is all in such code."""

from collections.abc import Iterable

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
        parts.append(Omission(" ".join(text[start:end].split()), lines, text.count("\n", 0, start) + 1))
    return parts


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
