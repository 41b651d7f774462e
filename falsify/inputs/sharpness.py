"""The breaks that inputs must catch before their agreeing on two versions of some lines means anything."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from falsify import languages
from falsify.inputs.tokens import Token, counterparts, surplus, tokens_of, unwrappings
from falsify.languages import Removal, Statement
from falsify.languages.diff import changed_ranges, split_lines
from falsify.languages.source import load
from falsify.model import Edit
from falsify.model.words import code, shorten

MOST_TOKENS = 1500
"""A larger change is not taken for a rewrite."""
_JUMP = re.compile(r"(return|raise|throw|continue|break)\b")
_TRUTH_VALUES = {"True", "False", "true", "false"}
"""What a condition spells out in one version, it may give as its value in the other."""
_LOOP = re.compile(r"(async )?(for|while|loop)\b")
_REMOVED = {"never-true": "{} is never true", "always-true": "{} is always true", "stub": "{} is stubbed"}


class Break(NamedTuple):
    """`data` is a version of the file with one thing broken, which `label` tells, at `offset`."""

    label: str
    data: bytes
    offset: int


class Demands(NamedTuple):
    """What it takes to clear a rewrite."""

    spans: list[tuple[int, int]]
    """The rewritten text of the present version, all of which must be reached."""
    breaks: list[Break]
    untried: str = ""
    """Code that only one version has, and that no break takes away. Then nothing can clear it."""


class _Part(NamedTuple):
    """A removal. `key` is the same in both versions if the rewrite has left that part as it was, and where it was."""

    key: tuple[object, ...]
    removal: Removal
    end: int


class _Version:
    def __init__(self, path: str, data: bytes, name: str) -> None:
        self.path, self.data, self.name = path, data, name
        self.source = load(path, data)
        self.language = language.name if (language := languages.language_of(path, data)) else ""
        self.statements = list(_in_context(languages.outline(path, data), ()))
        self.lines: set[int] = set()
        self.spans: list[tuple[int, int]] = []
        self.tokens: list[Token] = []

    def add_lines(self, lines: Sequence[str], first: int, last: int) -> None:
        span = sum(map(len, lines[:first])), sum(map(len, lines[:last]))
        if tokens := tokens_of(self.source.text, span, self.language):
            self.spans.append((tokens[0].start, max(token.end for token in tokens)))
            self.lines.update(self.source.lines_of(self.spans[-1]))
            self.tokens += tokens

    def tokens_in(self, text: str) -> list[Token]:
        return tokens_of(text, (0, len(text)), self.language)

    def parts(self, other: "_Version") -> list[_Part]:
        shared = {token.key for token in other.tokens}
        own = [token for token in self.tokens if token.key not in shared and token.kind not in ("mark", "connective")]
        found = []
        for removal in languages.removals(self.path, self.data, self.lines) if self.lines else ():
            around = [each for each in self.statements if each[0].start <= removal.start < each[0].end]
            statement, context = around[-1] if around else (None, ())
            block = statement.blocks[0] if statement and statement.blocks and removal.kind == "never-true" else ()
            # Deleting a guard is also the one way in which the sole statement under it is dropped.
            end = block[0].end if len(block) == 1 else removal.end
            words = [token.key for token in self.tokens_in(removal.text) if token.kind != "mark"]
            words += [token.key for token in own if removal.end <= token.start < end]
            found.append(_Part((removal.kind, context, *words), removal, end))
        return found

    def without(self, removal: Removal) -> Iterator[Break]:
        label = _REMOVED.get(removal.kind, "{} is dropped").format(_quoted(removal.text))
        return self.edited(removal.edit, label, removal.start)

    def edited(self, edit: Edit, label: str, offset: int) -> Iterator[Break]:
        with suppress(languages.Stale, languages.BadSnippet):
            mutation = languages.resolve([edit], self)
            if not mutation.defect and (data := mutation.files[self.path].after):
                yield Break(f"{label} in the {self.name} code", data, offset)

    def spliced(self, start: int, end: int, new: str) -> Iterator[Break]:
        text = self.source.text
        changed = self.source.with_text(text[:start] + new + text[end:])
        if self.language != "Python" or changed.parses:
            label = f"{_quoted(text[start:end])} {f'becomes {_quoted(new)}' if new else 'is dropped'}"
            yield Break(
                f"{label} in the {self.name} code", changed.text.encode(self.source.encoding, "surrogateescape"), start
            )

    def read(self, path: str) -> bytes | None:
        return self.data if path == self.path else None

    def at_revision(self, revision: str, path: str) -> bytes | None:
        return None


def demands(path: str, now: bytes, before: bytes) -> Demands | None:
    """None if the change is not a rewrite: it is too large, or it only adds or removes code."""
    new, old = _Version(path, now, "new"), _Version(path, before, "old")
    new_lines, old_lines = split_lines(new.source.text), split_lines(old.source.text)
    for first, last, new_first, new_last in changed_ranges(old_lines, new_lines):
        old.add_lines(old_lines, first, last)
        new.add_lines(new_lines, new_first, new_last)
    tokens = [*new.tokens, *old.tokens]
    is_one_sided = not (new.tokens and old.tokens) and any(token.kind != "connective" for token in tokens)
    if not new.language or is_one_sided or len(tokens) > MOST_TOKENS:
        return None
    parts = {new: new.parts(old), old: old.parts(new)}
    matcher = SequenceMatcher(None, [each.key for each in parts[new]], [each.key for each in parts[old]], False)
    breaks: list[Break] = []
    for side, (ours, theirs) in enumerate([(new, old), (old, new)]):
        kept = {block[side] + offset for block in matcher.get_matching_blocks() for offset in range(block.size)}
        changed = [part for place, part in enumerate(parts[ours]) if place not in kept]
        own = [each for part in changed if not part.removal.note for each in ours.without(part.removal)]
        own += _swaps(ours, theirs)
        if untried := _untried(ours, theirs, changed, own):
            return Demands(new.spans, [], untried)
        breaks += own
    # A break that gives the other version cannot be caught, and then no other need be tried.
    hopeless = [each for each in breaks if each.data in (now, before)]
    return Demands(new.spans, hopeless[:1] or list({each.data: each for each in breaks}.values()))


def _untried(ours: _Version, theirs: _Version, changed: Sequence[_Part], breaks: Sequence[Break]) -> str:
    """The line of a word that the other version lacks and that no break is about, as the lock of a new `with`."""
    tried = [(part.removal.start, part.end) for part in changed]
    for statement, _ in ours.statements:
        if _LOOP.match(statement.head):  # what runs under it has changed with it, and has breaks
            tried += [(statement.start, block[0].start) for block in statement.blocks[:1] if block]
        elif statement.kind == "import":  # the code that uses its names answers for it
            users = (token for token in ours.tokens if not statement.start <= token.start < statement.end)
            tried += [(statement.start, statement.end)] * any(token.key in statement.binds for token in users)
        elif not statement.blocks and any(statement.start <= each.offset < statement.end for each in breaks):
            tried.append((statement.start, statement.end))
    known = {token.key for token in theirs.tokens} | _TRUTH_VALUES
    known |= {token.key for token in ours.tokens if any(start <= token.start < end for start, end in tried)}
    source = ours.source
    own = (token for token in ours.tokens if token.kind in ("word", "literal") and token.key not in known)
    lines = (source.line_at(token.start) for token in own)
    return next((source.text[source.line_start(line) : source.line_start(line + 1)].strip() for line in lines), "")


def _swaps(ours: _Version, theirs: _Version) -> Iterator[Break]:
    """The small edits that take one version a step towards the other."""
    lost, gained = surplus(ours.tokens, theirs.tokens), surplus(theirs.tokens, ours.tokens)
    for token, other in counterparts(ours.tokens, theirs.tokens):
        yield from ours.spliced(token.start, token.end, theirs.source.text[other.start : other.end])
    for start, end, inner in unwrappings(ours.tokens, theirs.tokens):
        yield from ours.spliced(start, end, ours.source.text[slice(*inner)])
    for pair in pairwise(ours.tokens):
        kinds = {token.kind for token in pair}
        if "operator" in kinds and not kinds.isdisjoint(("word", "literal")) and all(each.key in lost for each in pair):
            yield from ours.spliced(pair[0].start, pair[1].end, "") if pair[0].key != "=" != pair[1].key else ()
    if not ours.lines or all(token.kind in ("connective", "mark") for token in ours.tokens if token.key in lost):
        return  # which saves loading the operators
    for candidate in languages.generate(ours.path, ours.data, ours.lines):
        if candidate.kind not in languages.REMOVAL_KINDS and candidate.edit.kind == "replace":
            before, after = map(ours.tokens_in, candidate.edit.args)
            removed, added = (
                {key for key in each if key not in "()"} for each in (surplus(before, after), surplus(after, before))
            )
            if added <= gained.keys() and (added or removed <= lost.keys()):
                offset = ours.source.line_start(candidate.start[0]) + candidate.start[1] - 1
                yield from ours.edited(candidate.edit, " becomes ".join(map(_quoted, candidate.edit.args)), offset)


def _in_context(block: Sequence[Statement], context: tuple[str, ...]) -> Iterator[tuple[Statement, tuple[str, ...]]]:
    """Each statement, with the heads of those under which it runs. An `else` after a jump adds no condition."""
    has_jumped = True
    for statement in block:
        is_alternative = statement.head.startswith(("else", "elif"))
        has_jumped |= not is_alternative
        outer = context if has_jumped else (*context, "else")
        yield statement, outer
        for place, inner in enumerate(statement.blocks):
            is_bare = place or statement.head.startswith("else")
            own = () if is_bare else (statement.head.removeprefix("el") if is_alternative else statement.head,)
            yield from _in_context(inner, (*(context if has_jumped else (*context, "else")), *own))
            has_jumped &= bool(inner and _JUMP.match(inner[-1].code))


def _quoted(text: str) -> str:
    return code(shorten(" ".join(text.split()), 60))
