"""Accepted survivors: the specs with `expect = "green"`, each held to the code that it was written for.

No test confirms such a spec, so nothing else would notice if its snippet came to match other code.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from falsify import languages
from falsify.drift.history import History
from falsify.model import Mutant, Project
from falsify.model.errors import FalsifyError
from falsify.model.words import code
from falsify.scratch.listing import Listing


class Accepted:
    """A project's accepted survivors, resolved against `sources`. One that is stale or displaced accepts nothing."""

    def __init__(
        self, project: Project, listing: Listing, declared: Iterable[Mutant], sources: languages.Sources
    ) -> None:
        self._changes: list[tuple[Mutant, Mapping[str, languages.FileChange]]] = []
        history = History(project.root, listing, sources)
        for mutant in declared:
            with suppress(languages.Stale, FalsifyError):
                if mutant.claim.expect == "green" and not displacement(history, mutant):
                    self._changes.append((mutant, languages.resolve(mutant.edits, sources).files))

    def __bool__(self) -> bool:
        return bool(self._changes)

    def find(self, files: Mapping[str, languages.FileChange]) -> Mutant | None:
        """The accepted survivor that makes the same change as `Mutation.files`, apart from comments and layout."""
        for mutant, own in self._changes:
            if own.keys() == files.keys() and all(_same_code(path, own[path].after, files[path].after) for path in own):
                return mutant
        return None


def displacement(history: History, mutant: Mutant) -> languages.Stale | None:
    """The error for an accepted survivor whose edit now falls on other code than it was written for."""
    is_held_by_name = all(edit.scope and not edit.occurrence for edit in mutant.edits)
    if mutant.claim.expect != "green" or is_held_by_name or _is_untouched(history, mutant):
        return None
    # Most commands never come this far, and need not pay for these imports.
    from falsify.drift.following import Lost
    from falsify.drift.retargeting import EditDoesNotFit, retarget

    try:
        here = languages.resolve(mutant.edits, history.sources)
    except languages.Stale:
        return None  # that error says more
    with suppress(Lost, EditDoesNotFit):
        updated = retarget(history, mutant)
        if not updated or updated.files or languages.resolve(updated.edits, history.sources).files == here.files:
            return None
    place = code(f"{here.sites[0].file}:{here.sites[0].line}")
    return languages.Stale(f"The edit now falls on {place}, which is not the code that was accepted.")


def _is_untouched(history: History, mutant: Mutant) -> bool:
    """Whether the mutant's files are as they were when its spec was written. This needs no parser."""
    paths = [edit.file for edit in mutant.edits if edit.file]
    origin, is_known = next(history.origins(mutant, paths), (history.now, True))
    return is_known and all(origin.read(path) == history.now.read(path) for path in paths)


def _same_code(path: str, one: bytes | None, other: bytes | None) -> bool:
    if one == other or one is None or other is None:
        return one == other
    try:
        first, second = (_code(languages.outline(path, data)) for data in (one, other))
    except languages.Stale:
        return False
    return bool(first) and first == second


def _code(statements: Iterable[languages.Statement]) -> list[str]:
    return [statement.code for statement in statements if statement.kind != "inert"]
