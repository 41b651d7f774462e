"""The same mutant on another revision, where the same snippet may match somewhere else."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from falsify import languages
from falsify.model import Edit, Mutant
from falsify.model.words import code


class BaseSources:
    """The base's files, but this tree's patches and history: the mutant must be the same one."""

    def __init__(self, base: languages.Sources, ours: languages.Sources, mutants: Sequence[Mutant]) -> None:
        self._base, self._ours = base, ours
        self._patches = {edit.args[0] for mutant in mutants for edit in mutant.edits if edit.kind == "patch"}

    def read(self, path: str) -> bytes | None:
        return (self._ours if path in self._patches else self._base).read(path)

    def at_revision(self, revision: str, path: str) -> bytes | None:
        return self._ours.at_revision(revision, path)


def aimed(declared: tuple[Edit, ...], ours: languages.Sources, base: languages.Sources) -> tuple[Edit, ...]:
    """The edits, each held to the def in which it falls in our tree. Raises `languages.Stale` if one cannot be."""
    found: list[Edit] = []
    for rank, edit in enumerate(declared):
        here: list[languages.Place] = []
        with suppress(languages.Stale):  # then it has no site to keep to
            here = _matches(edit, declared[:rank], ours)
        there = _matches(edit, found, base) if here else []
        found.append(_aim(edit, here, there) if there else edit)
    return tuple(found)


def _matches(edit: Edit, earlier: Sequence[Edit], sources: languages.Sources) -> list[languages.Place]:
    if edit.file is None:
        return []
    changed = languages.resolve(earlier, sources).files if earlier else {}
    data = changed[edit.file].after if edit.file in changed else sources.read(edit.file)
    return [] if data is None else languages.matches(edit, data)


def _aim(edit: Edit, here: list[languages.Place], there: list[languages.Place]) -> Edit:
    chosen = here[edit.occurrence - 1 : edit.occurrence] if isinstance(edit.occurrence, int) else here
    if not chosen:
        return edit
    scopes = {place.scope for place in chosen}
    ours = [place for place in here if place.scope in scopes]
    theirs = [number for number, place in enumerate(there, 1) if place.scope in scopes]
    where = _name(chosen[0].scope)
    if not theirs:
        cause = f"The edit finds nothing in {where} there. The same code in {_name(there[0].scope)} is another site."
        raise languages.Stale(cause, missing=True)
    if edit.occurrence == "all" or len(chosen) > 1:
        return edit
    if len(theirs) != len(ours):
        raise languages.Stale(
            f"The matches in {where} number {len(theirs)} there and {len(ours)} here, so they cannot be paired."
        )
    return replace(edit, occurrence=theirs[ours.index(chosen[0])])


def _name(scope: str | None) -> str:
    return code(scope) if scope else "the file's top level"
