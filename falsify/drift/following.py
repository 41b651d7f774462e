"""Following one guard, statement or line through a project's versions, a commit at a time.

Code that was already there can never take a unit's place, since it is paired with its own earlier self.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import PurePosixPath
from typing import NamedTuple

from falsify import languages
from falsify.changes.definitions import Definition, Pair, pair
from falsify.changes.similarity import (
    Renames,
    Words,
    contains,
    has_operand,
    names,
    ratio,
    renamed,
    renames,
    words,
)
from falsify.drift.history import Version
from falsify.drift.units import File, Unit

_MOST_FILES = 12
_TELLING_BODY = 6
"""With this many words, a guard is known by its body even with another condition."""
_MOVED = 0.7
"""How alike code must have stayed to count as moved to another def."""


class Match(NamedTuple):
    """What a unit has become. `is_sure` is false where the change could also be read in another way."""

    unit: Unit
    is_sure: bool = True


@dataclass
class Lost(Exception):
    """Raised when a unit has no counterpart in `version`. `unit` is as it was last seen."""

    unit: Unit
    version: Version
    parts: Sequence[Words] = ()
    """If only some parts of its condition are gone: those. `unit` is then what is left of it."""


def follow(unit: Unit, origin: Version, until: Version) -> Match:
    """Trace a unit of `origin` to its counterpart in `until`.

    Raises Lost if it has none, or `languages.Stale` if its file does not parse in `until`.
    """
    history, version = origin.history, origin
    found, shift, file = Match(unit), 0, unit.file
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
                found, shift, file = Match(step.unit, step.is_sure and found.is_sure), 0, step.unit.file
        return found._replace(unit=_shifted(found.unit, file, shift))
    except Lost:
        # The code may have been put back since, or copied in one commit and removed in another.
        with suppress(Lost):
            again = _step(unit, origin, until).unit
            if is_same_code(unit, again) and _last_name(unit.scope) == _last_name(again.scope):
                return Match(again, False)
        raise


def renames_between(old: Unit, new: Unit) -> Renames:
    """The names that were changed throughout, between the defs that hold these two units."""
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
    """By how many characters the unit has moved, if the file has its whole def unchanged and only once."""
    if file.data == unit.file.data:
        return 0
    text = unit.file.text[slice(*unit.outer)]
    is_unique = unit.file.text.count(text) == 1 == file.text.count(text)
    return file.text.index(text) - unit.outer[0] if is_unique and unit.scope else None


def _shifted(unit: Unit, file: File, shift: int) -> Unit:
    """The same unit in a newer file, where it stands `shift` characters later."""
    return unit if file is unit.file else file.unit_at(unit.kind, unit.span[0] + shift) or unit


def _step(unit: Unit, before: Version, after: Version, first: Words = ()) -> Match:
    """Find the unit's counterpart one version later: in its own def, in what that def became, or in a related def."""
    file = after.file(unit.file.path)
    if file and unit.scope in file.scopes(unit.kind) and (found := _best_match(unit, file, unit.scope, first=first)):
        return found
    if file and unit.guard and (found := _as_expression(unit, file)):
        return found
    pairs, files = _paired_defs(unit, before, after)
    if found := _in_successor(unit, pairs, files) or _in_linked_def(unit, pairs, files):
        return found
    raise Lost(unit, after)


def _best_match(unit: Unit, file: File, scope: str, least: float = 0, first: Words = ()) -> Match | None:
    """The most similar unit in the def `scope`, unless one of the unit's old neighbours is a better match for it.

    If its words have changed, they and its body must each be at least `least` alike. `first` has the unit's words as
    they were when the spec was written.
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
        is_related = is_same or _share_operands(new.words, wanted)
        return is_related, is_same or (is_related and _share_operands(new.words, first)), score(unit, new)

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
            copies = sum(old.words == unit.words for old in olds), sum(other.words == new.words for other in news)
            return Match(new, copies[0] == copies[1])
    return None


def _share_operands(one: Words, other: Words) -> bool:
    return one == other or has_operand(one, other) or has_operand(other, one)


def _as_expression(guard: Unit, file: File) -> Match | None:
    """The one statement of its def that a guard's condition has become part of, as in `return a or b`."""
    code = file.scopes("statement").get(guard.scope, ())
    wanted = renamed(guard.words, renames(guard.file.scopes("statement")[guard.scope], code))
    had = [unit for unit in guard.file.units("statement", guard.scope) if contains(unit.words, guard.words)]
    has = [unit for unit in file.units("statement", guard.scope) if contains(unit.words, wanted)]
    return Match(has[0], False) if len(had) == len(has) == 1 and len(wanted) > 1 and not has[0].is_def else None


class _FileVersions(NamedTuple):
    """A file before and after a step, with None where it is absent."""

    old: File | None
    new: File | None


def _paired_defs(unit: Unit, before: Version, after: Version) -> tuple[list[Pair], dict[str, _FileVersions]]:
    """What a step did to the defs of the unit's file, and of the changed files that have most of its def's names."""
    own, wanted = unit.file, names(unit.file.scopes(unit.kind)[unit.scope])
    suffix = PurePosixPath(own.path).suffix
    paths = [
        path
        for path in after.history.changed(before, after)
        if PurePosixPath(path).suffix == suffix or (own.language and languages.language_of(path) is own.language)
    ]
    likeliest = sorted(filter(None, map(after.file, paths)), key=lambda file: -sum(one in file.text for one in wanted))
    files = {file.path: _FileVersions(before.file(file.path), file) for file in likeliest[:_MOST_FILES]}
    files[own.path] = _FileVersions(own, after.file(own.path))
    olds, news = list[Definition](), list[Definition]()
    for versions in files.values():
        with suppress(languages.Stale):
            old, new = (file.definitions(unit.kind) if file else [] for file in versions)
            olds, news = olds + old, news + new
    return pair(olds, news), files


def _in_successor(unit: Unit, pairs: list[Pair], files: dict[str, _FileVersions]) -> Match | None:
    """Find the unit in the def that its own def became by a move or a new name."""
    for each in pairs:
        is_own = each.old and (each.old.path, each.old.dotted) == (unit.file.path, unit.scope)
        file = files[each.new.path].new if each.new and is_own and not each.is_in_place else None
        if file and each.new and (found := _best_match(unit, file, each.new.dotted)):
            return Match(found.unit, found.is_sure and each.is_sure)
    return None


def _in_linked_def(unit: Unit, pairs: list[Pair], files: dict[str, _FileVersions]) -> Match | None:
    """Find the unit where extracting or inlining would put it: in a def that its def now calls, or that called it."""
    own = files[unit.file.path].new
    remainder = own.scopes(unit.kind).get(unit.scope, ()) if own else ()
    found = set()
    for each in pairs:
        old, new = each.old, each.new
        if new is None or each.change == "unchanged" or (new.path, new.dotted) == (unit.file.path, unit.scope):
            continue
        is_called = new.name in names(remainder[2:])  # the first words are the def's own name
        was_caller = old and _last_name(unit.scope) in names(old.words[2:])
        file, former = files[new.path].new, old and files[old.path].old
        match = _best_match(unit, file, new.dotted, _MOVED) if file and (is_called or was_caller) else None
        was_there = match and old and former and _best_match(match.unit, former, old.dotted)
        if match and not was_there:
            found.add(match.unit)
    return Match(found.pop(), False) if len(found) == 1 else None


def _last_name(scope: str) -> str:
    return scope.rpartition(".")[2]
