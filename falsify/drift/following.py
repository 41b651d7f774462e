"""Following one guard, statement or line through a project's versions, a commit at a time.

Code that was already there can never take a unit's place, since it is paired with its own earlier self.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import PurePosixPath
from typing import NamedTuple

from falsify import languages
from falsify.changes import similarity
from falsify.changes.similarity import (
    Words,
    contains,
    has_operand,
    names,
    overlap,
    ratio,
    renamed,
    renames,
    words,
)
from falsify.drift.history import Version
from falsify.drift.units import File, Unit

_MOST_FILES = 12
_LONG_DEF = 40
"""With this many words, a def is known by its body even under an unrelated name."""
_TELLING_BODY = 6
"""With this many words, a guard is known by its body even with another condition."""
_MOVED = 0.7
"""How alike code must have stayed to count as moved to another def."""


class Found(NamedTuple):
    """`is_sure` is false where another reading of the change was possible."""

    unit: Unit
    is_sure: bool = True


@dataclass
class Lost(Exception):
    """The unit has no counterpart from this version on. `unit` is as it was last seen."""

    unit: Unit
    version: Version
    parts: Sequence[Words] = ()
    """If only some parts of its condition are gone: those. `unit` is then what is left of it."""


def follow(unit: Unit, origin: Version, until: Version) -> Found:
    """What the unit of `origin` has become. Raises Lost, or `languages.Stale` if its file does not parse at the end."""
    history, version = origin.history, origin
    found, shift, file = Found(unit), 0, unit.file
    try:
        while version.number < until.number:
            version = history.after(version, file.path, until)
            newer = version.file(file.path)
            if newer and (moved := _unchanged_at(found.unit, newer)) is not None:
                file, shift = newer, moved  # this needs no parsing, and is by far the most common step
                continue
            with suppress(*(() if version is until else (languages.Stale,))):  # a commit in between need not parse
                before = history[version.number - 1] if origin == history[origin.number] else origin
                step = _step(_shifted(found.unit, file, shift), before, version, unit.words)
                found, shift, file = Found(step.unit, step.is_sure and found.is_sure), 0, step.unit.file
        return found._replace(unit=_shifted(found.unit, file, shift))
    except Lost:
        # The code may have been put back since, or copied in one commit and removed in another.
        with suppress(Lost):
            again = _step(unit, origin, until).unit
            if is_same_code(unit, again) and _last_name(unit.scope) == _last_name(again.scope):
                return Found(again, False)
        raise


def renames_between(old: Unit, new: Unit) -> similarity.Renames:
    return renames(old.file.scopes(old.kind)[old.scope], new.file.scopes(new.kind)[new.scope])


def renamed_in(before: Words, after: Words, old: Unit, new: Unit) -> Words:
    """Some words of `old`, with the names that `new` has for them. `after` is their counterpart there."""
    remaining = set(new.file.scopes(new.kind)[new.scope])
    local = {name: to for name, to in renames(before, after).items() if name not in remaining}
    return renamed(before, {**local, **renames_between(old, new)})


def is_same_code(old: Unit, new: Unit) -> bool:
    """Whether two units differ in nothing but names that were changed throughout their defs."""
    return renamed(old.words, renames_between(old, new)) == new.words


def _unchanged_at(unit: Unit, file: File) -> int | None:
    """How far the unit has moved, if its whole def is in the file, letter for letter and only once."""
    if file.data == unit.file.data:
        return 0
    text = unit.file.text[slice(*unit.outer)]
    is_unique = unit.file.text.count(text) == 1 == file.text.count(text)
    return file.text.index(text) - unit.outer[0] if is_unique and unit.scope else None


def _shifted(unit: Unit, file: File, shift: int) -> Unit:
    return unit if file is unit.file else file.unit_at(unit.kind, unit.span[0] + shift) or unit


def _step(unit: Unit, before: Version, after: Version, first: Words = ()) -> Found:
    """The unit's counterpart: in its own def, or in what that def has become, or in a def that it calls."""
    file = after.file(unit.file.path)
    if file and unit.scope in file.scopes(unit.kind) and (found := _partner(unit, file, unit.scope, first=first)):
        return found
    if file and unit.guard and (found := _as_expression(unit, file)):
        return found
    changed = list(_changed_defs(unit, before, after))
    if found := _in_renamed_def(unit, file, changed) or _in_linked_def(unit, file, changed):
        return found
    raise Lost(unit, after)


def _partner(unit: Unit, file: File, scope: str, least: float = 0, first: Words = ()) -> Found | None:
    """The likest unit in a def that is not more like one of the unit's old neighbours.

    If its words have changed, they and its body must each be at least `least` alike.
    `first` has its words when the spec was written.
    """
    olds, news = (
        [other for other in where.units(unit.kind, name) if other.is_def == unit.is_def]
        for where, name in ((unit.file, unit.scope), (file, scope))
    )
    code = file.scopes(unit.kind)[scope]
    changes, remaining = renames(unit.file.scopes(unit.kind)[unit.scope], code), set(code)

    @cache
    def compare(old: Unit, new: Unit) -> tuple[float, float]:
        """How alike the two are, and their bodies. A name that the def no longer has may have become any other."""
        local = {name: to for name, to in renames(old.words, new.words).items() if name not in remaining}
        body = max(ratio(renamed(words(old.body), some), words(new.body)) for some in (changes, {**changes, **local}))
        if body >= 0.9 and renamed(old.words, local) == new.words:
            return 1, body
        return ratio(renamed(old.words, changes), new.words), body

    @cache
    def score(old: Unit, new: Unit) -> float:
        own, body = compare(old, new)
        order = abs(olds.index(old) - news.index(new)) / 1e6
        return 0.55 * own + 0.35 * body + 0.1 * ratio(old.surroundings, new.surroundings) - order

    def rank(new: Unit) -> tuple[bool, bool, float]:
        """A condition that has only gained or lost operands goes before any that merely has the same body.

        Where one that had grown is split again, the part that it began with goes first.
        """
        is_same = compare(unit, new)[0] == 1
        is_kin = is_same or _share_operands(new.words, wanted)
        return is_kin, is_same or (is_kin and _share_operands(new.words, first)), score(unit, new)

    wanted = renamed(unit.words, changes)
    for new in sorted(news, key=rank, reverse=True):
        own, body = compare(unit, new)
        shares_a_name = bool(names(wanted) & names(new.words))
        has_same_body = body >= 0.9 and len(words(unit.body)) >= _TELLING_BODY
        is_alike = own == 1 or unit.is_def or has_same_body or (shares_a_name and (own >= 0.5 or body >= 0.8))
        if not is_alike or (new.words != wanted and min(own, body) < least):
            continue
        rivals = [old for old in olds if score(old, new) > score(unit, new)]
        owners = [old for old in rivals if max(news, key=partial(score, old)) is new]
        was_merged = has_operand(new.words, wanted) and body >= 0.9
        if not owners or (was_merged and not any(has_operand(old.words, unit.words) for old in owners)):
            twins = sum(old.words == unit.words for old in olds), sum(other.words == new.words for other in news)
            return Found(new, twins[0] == twins[1])
    return None


def _share_operands(one: Words, other: Words) -> bool:
    return one == other or has_operand(one, other) or has_operand(other, one)


def _as_expression(guard: Unit, file: File) -> Found | None:
    """The one statement of its def that a guard's condition has become part of, as in `return a or b`."""
    code = file.scopes("statement").get(guard.scope, ())
    wanted = renamed(guard.words, renames(guard.file.scopes("statement")[guard.scope], code))
    had = [unit for unit in guard.file.units("statement", guard.scope) if contains(unit.words, guard.words)]
    has = [unit for unit in file.units("statement", guard.scope) if contains(unit.words, wanted)]
    return Found(has[0], False) if len(had) == len(has) == 1 and len(wanted) > 1 and not has[0].is_def else None


class _Def(NamedTuple):
    """A def that a step has added or changed. `former` is its file before the step."""

    file: File
    scope: str
    code: Words
    former: File | None
    former_code: Words | None


def _changed_defs(unit: Unit, before: Version, after: Version) -> Iterator[_Def]:
    """Those in the changed files that have most of the names of the unit's def."""
    own, wanted = unit.file, names(unit.file.scopes(unit.kind)[unit.scope])
    suffix = PurePosixPath(own.path).suffix
    paths = [
        path
        for path in dict.fromkeys([own.path, *after.history.changed(before, after)])
        if PurePosixPath(path).suffix == suffix or (own.language and languages.language_of(path) is own.language)
    ]
    files = sorted(filter(None, map(after.file, paths)), key=lambda file: -sum(name in file.text for name in wanted))
    for file in files[:_MOST_FILES]:
        former = own if file.path == own.path else before.file(file.path)
        with suppress(languages.Stale):
            was = former.scopes(unit.kind) if former else {}
            for scope, code in file.scopes(unit.kind).items():
                if code != was.get(scope):
                    yield _Def(file, scope, code, former, was.get(scope))


def _in_renamed_def(unit: Unit, file: File | None, changed: list[_Def]) -> Found | None:
    """The unit's def is gone, and a new def is more like it than like any other that went."""
    remaining = file.scopes(unit.kind) if file else {}
    gone = {scope: code for scope, code in unit.file.scopes(unit.kind).items() if scope not in remaining}
    if unit.scope not in gone:
        return None
    scored = [(_kinship(unit.scope, gone[unit.scope], new), new) for new in changed if new.former_code is None]
    ranked = sorted((pair for pair in scored if pair[0]), key=lambda pair: -pair[0])
    for kinship, new in ranked:
        is_best = all(_kinship(scope, code, new) <= kinship for scope, code in gone.items())
        if is_best and (found := _partner(unit, new.file, new.scope)):
            is_alone = sum(other > kinship - 0.05 for other, _ in ranked) == 1
            is_same = _last_name(new.scope) == _last_name(unit.scope) or _is_renaming(gone[unit.scope], new.code)
            return Found(found.unit, found.is_sure and is_alone and is_same)
    return None


def _kinship(scope: str, code: Words, new: _Def) -> float:
    """How likely it is that `new` is an old def, moved or renamed. 0 if it is not."""
    alike, name, new_name = overlap(code, new.code), _last_name(scope), _last_name(new.scope)
    if alike < 0.3 or bool(scope) != bool(new.scope):
        return 0
    if name == new_name:
        return alike + 0.2 + 0.1 * (scope == new.scope) if alike >= 0.5 or scope == new.scope != "" else 0
    if _is_renaming(code, new.code):
        return (alike + 1) / 2
    is_related = similarity.are_related(name, new_name) and alike >= 0.5
    return alike if is_related or (len(code) >= _LONG_DEF and alike >= 0.75) else 0


def _is_renaming(old: Words, new: Words) -> bool:
    return len(old) == len(new) and renamed(old, renames(old, new)) == new


def _in_linked_def(unit: Unit, file: File | None, changed: list[_Def]) -> Found | None:
    """Nearly the same code has appeared in a def that the unit's def now calls, or in one that called it."""
    remainder = file.scopes(unit.kind).get(unit.scope, ()) if file else ()
    found = []
    for new in changed:
        is_own = (new.file.path, new.scope) == (unit.file.path, unit.scope)
        is_called = _last_name(new.scope) in names(remainder[2:])  # the first words are the def's own name
        was_caller = _last_name(unit.scope) in names((new.former_code or ())[2:])
        partner = _partner(unit, new.file, new.scope, _MOVED) if (is_called or was_caller) and not is_own else None
        if partner and not _was_there(partner.unit, new):
            found.append(partner.unit)
    return Found(found[0], False) if len(found) == 1 else None


def _was_there(unit: Unit, new: _Def) -> bool:
    """Whether the def had this unit before the step, perhaps in other words."""
    return bool(new.former and new.former_code is not None and _partner(unit, new.former, new.scope))


def _last_name(scope: str) -> str:
    return scope.rpartition(".")[2]
