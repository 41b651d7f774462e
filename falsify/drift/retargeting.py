"""From a mutant whose code has changed to the edits that make the same break in today's code. No test runs here."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from falsify import languages
from falsify.changes import similarity
from falsify.drift import conditions, merging, without_history
from falsify.drift.following import Lost, follow, is_same_code, renamed_in, renames_between
from falsify.drift.history import History, Version
from falsify.drift.units import File, Kind, Span, Unit
from falsify.languages import diff
from falsify.model import Edit, Mutant, Project
from falsify.model.errors import FalsifyError
from falsify.pinning import anchors, locating, reverts
from falsify.pinning.overlay import Overlay

_MOST_ORIGINS = 60
_TRUTHS = {"Python": ("False", "True"), "C": ("0", "1")}


@dataclass
class UpdatedEdits:
    """A mutant's edits as they would be written today."""

    edits: tuple[Edit, ...]
    origin: Version | None = None
    """Where the spec last fitted. None if no such version is known."""
    is_sure: bool = False
    """The code is certainly the same, so any test that catches it will do. Otherwise its old falsifier must."""
    files: dict[str, bytes] = field(default_factory=dict)
    """The patches, and copies of reverted files, that the edits need."""
    renames: dict[str, str] = field(default_factory=dict)


@dataclass
class EditDoesNotFit(Exception):
    """Raised when the code was followed to `unit`, and the edit cannot be made there."""

    unit: Unit


def retarget(history: History, mutant: Mutant, until: Version | None = None) -> UpdatedEdits | None:
    """Rewrite a mutant's edits for the version `until`, by default the working tree. None if they fit nowhere.

    Raises `following.Lost` if their code is gone, and EditDoesNotFit if it has changed too much.
    """
    until = until or history.now
    paths = [path for edit in mutant.edits for path in _files(edit, history.now)]
    for origin, is_known in islice(history.origins(mutant, paths), _MOST_ORIGINS):
        if _resolved(mutant.edits, origin) and _are_independent(mutant.edits, origin):
            fits_now = not is_known and _resolved(mutant.edits, until)
            updated = UpdatedEdits(
                (), origin, is_sure=not fits_now
            )  # it may have slid to other code before that version
            with suppress(languages.Stale):
                updated.edits = tuple(new for edit in mutant.edits for new in _retargeted(edit, origin, until, updated))
                return updated if _are_independent(updated.edits, Overlay(until, updated.files)) else None
            return None
    if _resolved(mutant.edits, until):
        return UpdatedEdits(mutant.edits)
    guessed = [edit if _resolved([edit], until) else without_history.guess(edit, until) for edit in mutant.edits]
    found = tuple(filter(None, guessed))
    return UpdatedEdits(found) if len(found) == len(guessed) and _resolved(found, until) else None


def _files(edit: Edit, now: Version) -> list[str]:
    """The files that an edit changes. A patch names its own."""
    named = (
        re.findall(r"(?m)^--- (?:a/)?([^\t\r\n]+)", languages.decode("", now.read(edit.args[0]) or b""))
        if not edit.file
        else []
    )
    return [edit.file] if edit.file else [path for path in named if not path.startswith(("/", "../"))]


def _resolved(changes: Sequence[Edit], version: languages.Sources) -> languages.Mutation | None:
    try:
        return languages.resolve(changes, version)
    except (languages.Stale, languages.BadSnippet, FalsifyError):
        return None


def _are_independent(changes: Sequence[Edit], version: languages.Sources) -> bool:
    """Whether each edit falls in the same place alone as it does after the others. Only then can each be followed."""
    whole, *parts = (_resolved(some, version) for some in [changes, *([edit] for edit in changes)])
    alone = {(site.file, site.line) for part in parts if part for site in part.sites}
    return bool(whole and all(parts) and alone == {(site.file, site.line) for site in whole.sites})


def _retargeted(edit: Edit, origin: Version, until: Version, updated: UpdatedEdits) -> list[Edit]:
    """The edit in today's code. It becomes several where its guard was split."""
    if edit.kind == "patch" or (edit.kind == "revert" and not edit.scope):
        return [edit if _resolved([edit], until) else _whole_files(edit, origin, until, updated)]
    olds = _units(edit, origin)
    followed = [follow(unit, origin, until) for unit in olds]
    news = [found.unit for found in followed]
    is_same = all(old.is_def or is_same_code(old, new) for old, new in zip(olds, news, strict=True))
    updated.is_sure &= is_same and all(found.is_sure for found in followed)
    updated.renames |= renames_between(olds[0], news[0])
    if edit.kind == "revert" and news[0].file.path != edit.file:
        updated.files |= _copy(edit, news[0].file.path, until)
    written, edit = edit, _same_break(edit, olds[0], news[0])
    sources = Overlay(until, updated.files)
    for args in _wordings(edit, origin, olds, news):
        with suppress(languages.Stale, languages.BadSnippet):
            for candidate in _anchored_forms(replace(edit, args=args, file=news[0].file.path), news):
                if _resolved([candidate], sources) and _falls_on(candidate, until, news):
                    return [candidate, *_split_off(written, candidate, olds[0], news[0], until)]
    raise EditDoesNotFit(news[0])


def _split_off(written: Edit, edit: Edit, old: Unit, new: Unit, until: Version) -> list[Edit]:
    """Edits for the guards that took over parts of the old condition. Raises Lost if a part is gone altogether."""
    if edit.kind in ("stub", "revert", "swap"):
        return []
    before = old.words if old.guard else similarity.words(written.args[0])
    after = new.words if new.guard else similarity.words(edit.args[0])
    dropped = conditions.dropped(renamed_in(before, after, old, new), after)
    new_guards = {part: conditions.guards_with_part(part, old, new) if new.file.language else None for part in dropped}
    if gone := [part for part, guards in new_guards.items() if guards is None]:
        raise Lost(new, until, gone)
    if edit.kind != "delete_guard" or not conditions.is_disjunction(before):
        return []
    guards = dict.fromkeys(unit.guard for units in new_guards.values() for unit in units or () if unit.guard)
    found = [anchors.guard_edit(new.file.path, new.file.data, guard) for guard in guards]
    return list(anchors.within_their_defs(found, until)) if found and edit.scope else found


def _same_break(edit: Edit, old: Unit, new: Unit) -> Edit:
    """The edit, or else a `replace` where a guard has become a plain expression or has been turned round."""
    if not (old.guard and new.file.language):
        return edit
    never, always = _TRUTHS.get(new.file.language.name, ("false", "true"))
    if not new.guard:
        return replace(edit, kind="replace", args=(old.own, never))
    condition, body = (
        similarity.renamed(similarity.words(code), renames_between(old, new)) for code in (old.own, old.body)
    )
    if similarity.may_be_opposite(condition, new.words) and body != similarity.words(new.body):
        return replace(edit, kind="replace", args=(new.own, always))
    return edit


def _spans(edit: Edit, version: Version, file: File) -> list[Span]:
    """The stretches of `file` that an edit changes. The edit must resolve."""
    if edit.kind in ("stub", "revert"):
        named = [unit.span for unit in file.units("statement", edit.scope) if unit.is_def]
    else:
        named = [] if edit.kind == "swap" else list(map(file.span, languages.matches(edit, file.data)))
    chosen = named[edit.occurrence - 1 : edit.occurrence] if isinstance(edit.occurrence, int) else named
    return chosen or list(map(file.span, languages.resolve([edit], version).sites))


def _units(edit: Edit, version: Version, kind: Kind | None = None) -> list[Unit]:
    """The units on which an edit falls: for a run of statements, the first and the last."""
    file = version.file(edit.file or "")
    assert file
    kind = kind or ("guard" if edit.kind == "delete_guard" else "statement" if file.language else "line")
    found = []
    for span in _spans(edit, version, file):
        start, end = _trimmed(file, span)
        first = file.unit_at(kind, start) or file.unit_at("line", start)
        if first is None:
            raise languages.Stale("The edit falls on no code.")
        later = (unit for unit in file.units(first.kind) if first.span[1] <= unit.span[0] < end <= unit.span[1])
        found += [first, *islice(later, 1)]
    return found


def _trimmed(file: File, span: Span) -> Span:
    text = file.text[slice(*span)]
    return span[0] + len(text) - len(text.lstrip()), span[0] + len(text.rstrip())


def _falls_on(edit: Edit, version: Version, units: Sequence[Unit]) -> bool:
    """Whether the edit changes exactly these units."""
    found, wanted = (
        {(unit.file.path, unit.span) for unit in some} for some in (_units(edit, version, units[0].kind), units)
    )
    return found >= wanted if edit.occurrence == "all" else found == wanted


def _wordings(edit: Edit, origin: Version, olds: Sequence[Unit], news: Sequence[Unit]) -> Iterator[tuple[str, ...]]:
    """Yield the snippets to try for the edit in the new code, those with the least change first."""
    old, new = olds[0], news[0]
    if edit.kind == "revert":
        yield edit.args
        return
    args = tuple(similarity.renamed_text(arg, renames_between(old, new)) for arg in edit.args)
    if edit.kind == "text":
        args = tuple(arg.replace(f"\n{_indent(old)}", f"\n{_indent(new)}") for arg in args)
    yield from dict.fromkeys([args, edit.args])
    if new.guard and edit.kind == "delete_guard":
        yield (new.guard.condition,)
    elif not old.guard and edit.kind not in ("stub", "swap"):
        start, end = _trimmed(old.file, _spans(edit, origin, old.file)[0])
        is_run = len(olds) == 2 and olds[1].span[0] < end and news[1].file is new.file
        before = old.file.text[old.span[0] : max(olds[is_run].span[1], end)]
        after = new.file.text[new.span[0] : news[is_run].span[1]]
        for text in merging.counterparts(before, start - old.span[0], end - old.span[0], after):
            yield from _reworded(edit, args, old.file.text[start:end], text.replace("\r\n", "\n"), _indent(new))


def _reworded(edit: Edit, args: tuple[str, ...], old: str, new: str, indent: str) -> Iterator[tuple[str, ...]]:
    """Yield snippets for code that was `old` and is `new`. What `to` changed in the old code, it changes in the new."""
    pieces = merging.pieces
    if edit.kind == "text":
        margins = re.fullmatch(r"(?s)(\s*).*?(\s*)", args[0])
        wordings = [f"{margins[1]}{new}{margins[2]}"] if margins else []
    else:
        whole = textwrap.dedent(indent + new)
        # A snippet may give only a header, or have `...` in it, and should stay so.
        wordings = [*filter(None, [merging.merge(pieces(old), pieces(edit.args[0]), pieces(whole))]), whole]
        wordings += [whole.partition("\n")[0].removesuffix(":")] if edit.kind == "unwrap" else []
    for found in wordings:
        if len(args) == 1:
            yield (found,)
        elif not set(similarity.words(args[0])) & set(similarity.words(args[1])):
            yield found, args[1]
        elif merged := merging.merge(pieces(args[0]), pieces(args[1]), pieces(found)):
            yield found, merged


def _indent(unit: Unit) -> str:
    line = unit.file.text[unit.file.text.rfind("\n", 0, unit.span[0]) + 1 : unit.span[0]]
    return line[: len(line) - len(line.lstrip())]


def _anchored_forms(edit: Edit, units: Sequence[Unit]) -> Iterator[Edit]:
    """The edit with each `in` and `occurrence` that may put it on the units, starting with those that it has."""
    unit = units[0]
    languages.validate(edit)
    yield edit
    depth = (edit.scope or "").count(".") + 1
    scopes = [".".join(unit.scope.split(".")[:depth]), unit.scope] if edit.scope else [unit.scope]
    if edit.kind in ("stub", "revert") or edit.occurrence == "all":
        yield from (replace(edit, scope=scope or None) for scope in scopes)
    elif edit.kind == "swap":
        yield from locating.swaps(replace(edit, scope=None, occurrence=None), unit.scope or None)
    else:
        for scope in dict.fromkeys(scopes if edit.scope else [""]):
            bare = replace(edit, scope=scope or None, occurrence=None)
            places = languages.matches(bare, unit.file.data)
            here = [
                place
                for place in places
                if unit.span[0] <= _trimmed(unit.file, unit.file.span(place))[0] < unit.span[1]
            ]
            if len(here) == 1 or (here and unit.guard):  # of several in one statement, none is known to be the one
                yield anchors.anchored(bare, unit.file.data, here[0])


def _whole_files(edit: Edit, origin: Version, until: Version, updated: UpdatedEdits) -> Edit:
    """Update an edit that has no snippet. A patch is merged into today's files, and a `revert` follows its file."""
    mutation = languages.resolve([edit], origin)
    merged: dict[str, tuple[bytes | None, bytes | None]] = {}
    updated.is_sure = False
    for path, (before, after) in mutation.files.items():
        file = origin.file(path)
        if file is None or before is None or after is None:
            merged[path] = (until.read(path), after)
            continue
        start = min(_trimmed(file, file.span(site))[0] for site in mutation.sites if site.file == path)
        old = file.unit_at("statement", start) or file.unit_at("line", start) or file.units("line")[-1]
        new = follow(old, origin, until).unit
        if edit.kind == "revert":
            updated.files |= _copy(edit, new.file.path, until)
            return replace(edit, file=new.file.path)
        # Latin-1 maps bytes to characters one to one, so the files' own encoding is kept.
        lines = [diff.split_lines(data.decode("latin-1")) for data in (before, after, new.file.data)]
        text = merging.merge(*lines)
        if text is None:
            raise EditDoesNotFit(new)
        merged[new.file.path] = (new.file.data, text.encode("latin-1"))
        result = diff.split_lines(text)
        if not any(
            a - 1 <= new.file.line_at(start - old.span[0] + new.span[0]) - 1 <= b
            for a, b, *_ in diff.changed_ranges(lines[2], result)
        ):
            raise EditDoesNotFit(new)  # the lines of the patch were matched with other code
    updated.files[edit.args[0]] = diff.of_files(merged).encode(errors="surrogateescape")
    return edit


def _copy(edit: Edit, path: str, until: Version) -> dict[str, bytes]:
    """The saved copy that a `revert` needs once its file has moved, since the revision lacks the new path."""
    data = until.at_revision(edit.args[0], edit.file or "")
    return reverts.copy_of(Project(until.history.root), replace(edit, file=path), data)
