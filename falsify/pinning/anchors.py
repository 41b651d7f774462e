"""What a new mutant is called, where it goes, and how it finds its place in the code."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from itertools import count
from pathlib import PurePosixPath

from msgspec.structs import replace

from falsify import languages
from falsify.model import Claim, Edit, Mutant, Project, Suite
from falsify.model.errors import FalsifyError
from falsify.scratch.sources import is_commit_id
from falsify.spec import writing
from falsify.spec.project import SPECS

_ID_LENGTH = 48
_OPERATORS = {"<=": "le", ">=": "ge", "==": "eq", "!=": "ne", "<": "lt", ">": "gt"}
_WORD = re.compile(r"[<>=!]=|[<>]|[^\W_]+")
_PLAIN_SUITE = Suite()


def guard_edit(path: str, source: bytes, guard: languages.Guard) -> Edit:
    """The edit that deletes this guard, with the shortest anchor that is unique."""
    return anchored(guard.edit(path), source, guard.place)


def anchored(edit: Edit, source: bytes, place: languages.Place) -> Edit:
    """The edit, narrowed to its match at `place`. It gains an `in`, and then an `occurrence`, only if it needs them."""
    found = languages.matches(edit, source)
    if len(found) > 1 and place.scope:
        narrower = replace(edit, scope=place.scope)
        if place in (within := languages.matches(narrower, source)):
            edit, found = narrower, within
    if place not in found:
        raise languages.Stale(f"The code at line {place.line} of `{edit.file}` cannot be named.", "Use a `text` edit.")
    return edit if len(found) == 1 else replace(edit, occurrence=found.index(place) + 1)


def within_their_defs(edits: Sequence[Edit], sources: languages.Sources) -> tuple[Edit, ...]:
    """The same edits, each with the `in` of the def that it falls in, so that it cannot come to match in another."""
    found, wanted = list(edits), languages.resolve(edits, sources).files
    for index, edit in enumerate(edits):
        if edit.scope or edit.file is None or edit.kind == "revert" or edit.occurrence == "all":
            continue
        with suppress(languages.Stale):
            data, line = sources.read(edit.file) or b"", languages.resolve([edit], sources).sites[0].line
            scoped = replace(edit, scope=languages.scope_at(edit.file, data, line))
            if edit.occurrence and (places := languages.matches(edit, data)):
                scoped = anchored(replace(scoped, occurrence=None), data, places[edit.occurrence - 1])
            if languages.resolve([*found[:index], scoped, *found[index + 1 :]], sources).files == wanted:
                found[index] = scoped
    return tuple(found)


def spec_for(project: Project, path: str, existing: Sequence[Mutant], suite: Suite = _PLAIN_SUITE) -> str:
    """The spec for a new mutant of `path`: one that has such mutants already, or else one named after the file.

    A spec is passed over if its defaults do not suit a mutant that runs as `suite` does.
    """
    for name in dict.fromkeys(mutant.spec for mutant in siblings(path, existing)):
        if _has_suitable_defaults(project, name, suite):
            return name
    file = PurePosixPath(path)
    parts = [_slug([part]) for part in (*file.parent.parts, file.stem) if part not in ("__init__", "src")] or ["init"]
    stems = ["-".join(parts[-length:]) for length in range(1, len(parts) + 1)]
    used = {mutant.spec.lower() for mutant in existing} | {f"{SPECS}/pyproject.toml"}

    def is_free(name: str) -> bool:
        return name not in used and (
            not os.path.lexists(project.root / name) or _has_suitable_defaults(project, name, suite)
        )

    names = (f"{SPECS}/{stems[n] if n < len(stems) else f'{stems[0]}-{n - len(stems) + 2}'}.toml" for n in count())
    return next(filter(is_free, names))


def siblings(path: str, existing: Iterable[Mutant]) -> list[Mutant]:
    """The declared mutants that edit the same file."""
    return [mutant for mutant in existing if any(edit.file == path for edit in mutant.edits)]


def _has_suitable_defaults(project: Project, name: str, suite: Suite) -> bool:
    if not (project.root / name).resolve().is_relative_to(project.root):
        return False
    defaults = writing.inherited(project, name)
    edit, default_suite = defaults.edits[0], defaults.suite
    if defaults.claim != Claim() or defaults.why or edit.scope or edit.occurrence:
        return False
    return set(default_suite.env) <= set(suite.env) and (default_suite.timeout is None or suite.timeout is not None)


def readable_id(edit: Edit, taken: Collection[str], scope: str | None = None) -> str:
    """An id that is not `taken`, such as `total-qty-lt-0`. `scope` is the def around the edit, if it has no `in`."""
    names = (scope or edit.scope or PurePosixPath(edit.file or "").stem).split(".")
    owner = names[-2:] if names[-1].startswith("__") else names[-1:]
    kind = [] if edit.kind == "delete_guard" else [edit.kind]
    stem = _slug([*owner, *kind, *([] if edit.kind in ("patch", "stub") else [_first_value(edit)])])
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)


def _first_value(edit: Edit) -> str:
    return edit.args[0][:7] if edit.kind == "revert" and is_commit_id(edit.args[0]) else edit.args[0]


def _slug(texts: Iterable[str]) -> str:
    words = [_OPERATORS.get(word, word.lower()) for text in texts for word in _WORD.findall(text) if word != "self"]
    slug = "-".join(words) or "mutant"
    return slug if len(slug) <= _ID_LENGTH else slug[: _ID_LENGTH + 1].rsplit("-", 1)[0]


def duplicate_of(
    mutation_files: Mapping[str, languages.FileChange], existing: Iterable[Mutant], sources: languages.Sources
) -> Mutant | None:
    """An existing mutant that gives the same bytes as `Mutation.files`. `sources` must not change between calls."""
    wanted = _fingerprint(mutation_files)
    for mutant in existing:
        may_be = all(edit.file is None or edit.file in mutation_files for edit in mutant.edits)
        if may_be and _fingerprint_of_edits(mutant.edits, sources) == wanted:  # type: ignore[arg-type]  # hashed by identity
            return mutant
    return None


@lru_cache(maxsize=4096)
def _fingerprint_of_edits(changes: tuple[Edit, ...], sources: languages.Sources) -> dict[str, bytes | None] | None:
    try:
        return _fingerprint(languages.resolve(changes, sources).files)
    except (languages.Stale, FalsifyError):
        return None


def _fingerprint(files: Mapping[str, languages.FileChange]) -> dict[str, bytes | None]:
    return {path: None if change.after is None else sha256(change.after).digest() for path, change in files.items()}
