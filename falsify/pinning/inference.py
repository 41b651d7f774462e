"""Expressing an edit that was made by hand as a structural edit, where a short one has the same effect."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from falsify import languages
from falsify.languages.python.guesses import Guess, guesses
from falsify.languages.source import exclusively, load
from falsify.model import Edit
from falsify.pinning import anchors, locating

_MOST_GUESSES = 60
_LONGEST_SNIPPET = 300


def same_tree(path: str, one: bytes, other: bytes) -> bool:
    """Whether two versions of a file are known to differ in nothing but comments and layout."""
    with exclusively():
        language = languages.language_of(path, one)
        return language is not None and language.same(load(path, one), load(path, other))


def infer(path: str, before: bytes, after: bytes, sources: languages.Sources) -> Edit | None:
    """The first guess that gives the same syntax tree as `after` when it is applied."""
    with exclusively(), suppress(RecursionError):
        for guess in islice(guesses(load(path, before), load(path, after)), _MOST_GUESSES):
            with suppress(languages.BadSnippet, languages.Stale):
                for edit in _anchorings(path, before, guess):
                    with suppress(languages.Stale):
                        if same_tree(path, languages.resolve([edit], sources).files[path].after or b"", after):
                            return edit
    return None


def _anchorings(path: str, data: bytes, guess: Guess) -> Iterator[Edit]:
    """The guess as an edit, with each `in` and `occurrence` that may put it on its lines."""
    if max(map(len, guess.args)) > _LONGEST_SNIPPET:
        return
    scope = languages.scope_at(path, data, guess.line)
    edit = Edit(guess.kind, guess.args, path, scope if guess.kind == "stub" else None)
    languages.validate(edit)
    if edit.kind in ("stub", "swap"):
        yield from locating.swaps(edit, scope) if edit.kind == "swap" else [edit]
    for place in languages.matches(edit, data):
        if place.line <= guess.end_line and guess.line <= place.end_line:
            yield anchors.anchored(edit, data, place)
