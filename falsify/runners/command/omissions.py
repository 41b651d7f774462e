"""Telling whether an edit is all in code that the build leaves out."""

from collections.abc import Iterable

from falsify.model.inventory import Omission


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
