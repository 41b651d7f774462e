"""Finding an edit's code where no version is known that the spec fitted, as in a shallow clone.

Only what the spec itself says can then tell its code from a look-alike, so little change is allowed for.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec.structs import replace

from falsify import languages
from falsify.changes import similarity
from falsify.drift.history import Version
from falsify.drift.units import File
from falsify.model import Edit
from falsify.pinning import anchors


def guess(edit: Edit, now: Version) -> Edit | None:
    """The edit for the one place that may be its code. None if there is no such place, or more than one."""
    if edit.kind in ("patch", "revert") or edit.occurrence:
        return None
    found: list[Edit] = []
    for file in _files(edit, now):
        with suppress(languages.Stale, languages.BadSnippet):
            for scope in _scopes(edit, file):
                found += _within(replace(edit, file=file.path, scope=scope), file)
    return found[0] if len(found) == 1 else None


def _files(edit: Edit, now: Version) -> Iterator[File]:
    """Its own file, or if that is gone, all of that type which have a word of the edit."""
    if own := now.file(edit.file or ""):
        yield own
        return
    wanted = similarity.names(similarity.words(f"{edit.scope or ''} {edit.args[0]}"))
    suffix = PurePosixPath(edit.file or "").suffix
    for file in filter(None, (now.file(path) for path in now.history.files(now) if path.endswith(suffix))):
        if any(name in file.text for name in wanted):
            yield file


def _scopes(edit: Edit, file: File) -> list[str | None]:
    """The def that `in` names, or if that is gone, those with a related name."""
    if edit.scope is None or edit.scope in file.scopes("statement"):
        return [edit.scope]
    parts = edit.scope.split(".")
    return [
        scope
        for scope in file.scopes("statement")
        if len(others := scope.split(".")) == len(parts)
        and all(part == other or similarity.are_related(part, other) for part, other in zip(parts, others, strict=True))
    ]


def _within(edit: Edit, file: File) -> list[Edit]:
    """The same code, or a guard with more operands, or in a named def a guard in which only names were changed."""
    if matches := [edit] if edit.kind == "stub" else languages.matches(edit, file.data):
        return [edit] * len(matches)
    if edit.kind != "delete_guard":
        return []
    found, old = [], similarity.words(edit.args[0])
    for unit in file.units("guard", edit.scope):
        changes, code = similarity.renames(old, unit.words), file.scopes("guard")[unit.scope]
        is_renamed = edit.scope and similarity.renamed(old, changes) == unit.words and not changes.keys() & set(code)
        if unit.guard and (is_renamed or similarity.has_operand(unit.words, old)):
            found.append(anchors.anchored(replace(edit, args=(unit.guard.condition,)), file.data, unit.guard.place))
    return found
