"""The mutants of a change, as a tree: each piece is undone, and what is new inside it is taken away part by part.

A part is judged only if the mutant around it is not missed, so that one gap in the tests is one finding.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from falsify import languages
from falsify.changes.comparison import Compared
from falsify.changes.hunks import Hunk, flattened
from falsify.changes.pieces import Pieces
from falsify.changes.undo import text_edits, undo
from falsify.commands.prove import naming
from falsify.commands.prove.novelty import Novelty, tokens
from falsify.commands.prove.platforms import Platforms
from falsify.commands.prove.subproject import SubProject
from falsify.languages import Removal
from falsify.languages.diff import changed_ranges, split_lines
from falsify.languages.model import Span
from falsify.languages.source import unix
from falsify.model import Edit
from falsify.model.notes import NoteCode

_MOST_PLACES = 12
"""A statement that changed in more places than this is undone only as a whole."""


@dataclass(eq=False)
class Planned:
    """A generated mutant, before it has a suite. `kind` is `undo`, or a `languages.CandidateKind`."""

    id: str
    kind: str
    label: str
    edits: tuple[Edit, ...]
    path: str
    line: int
    scope: str = ""
    text: str = ""
    """The code that it takes away."""
    span: Span | None = None
    """The code that a test must run to notice it."""
    hunks: tuple[Hunk, ...] = ()
    """The hunks for which it is evidence."""
    undone: frozenset[Hunk] = frozenset()
    """The hunks that it undoes, which are more than `hunks` if those depend on others."""
    lines: range | None = None
    """The lines for which it is evidence, if not all of its hunks'."""
    note: NoteCode | None = None
    """Why it is no finding if it survives."""
    inner: list["Planned"] = field(default_factory=list)


def plan(sub: SubProject, platforms: Platforms, base: str) -> list[Planned]:
    """The outermost mutants of the changed statements and new functions. `base` is the commit."""
    pieces = sub.pieces
    by_file = defaultdict(list)
    for hunk in (*pieces.main, *pieces.noted):
        if not platforms.excuse(hunk):
            by_file[hunk.place.path].append(hunk)
    found: list[Planned] = []
    for path, hunks in by_file.items():
        file, main = pieces.files[path], [hunk for hunk in hunks if hunk not in pieces.noted]
        if file.file.after is None:
            continue
        if path in sub.unloaded and main:
            found.append(whole_file(file, base, main))
        else:
            planner = _Planner(pieces, file, platforms, main)
            found += [each for hunk in main for each in planner.mutants_of(hunk)]
        found += _noted(pieces, [hunk for hunk in hunks if hunk in pieces.noted])
    return found


def undoing(pieces: Pieces, hunks: Sequence[Hunk], group: Iterable[Hunk] = (), note: NoteCode | None = None) -> Planned:
    """The mutant that undoes some hunks, together with the `group` on which they depend."""
    first, undone = hunks[0], frozenset([*hunks, *group])
    ordered = [first, *sorted(undone - {first}, key=lambda hunk: (hunk.place.path, hunk.start))]
    return Planned(
        naming.undo_id(pieces, ordered),
        "undo",
        naming.undo_label(ordered),
        undo(pieces, undone),
        first.place.path,
        pieces.files[first.place.path].source.line_at(first.start),
        ".".join(first.place.scope),
        first.new_text,
        first.reach_span if len(undone) == 1 else None,
        tuple(hunks),
        undone,
        note=note,
    )


def whole_file(file: Compared, base: str, hunks: Sequence[Hunk]) -> Planned:
    """The mutant that takes a file back to the base. A file that the base lacks is emptied."""
    path, source = file.file.path, file.source
    is_new = file.file.before is None or bool(file.file.origin)
    edit = Edit("text", (unix(source.text), ""), path) if is_new else Edit("revert", (base,), path)
    line = source.line_at(hunks[0].start) if hunks and source.text else 0
    name, label = naming.file_id(path), naming.file_label(path, is_new, is_gone=file.file.after is None)
    return Planned(name, "undo", label, (edit,), path, line, hunks=tuple(hunks), undone=frozenset(hunks))


def _noted(pieces: Pieces, hunks: list[Hunk]) -> Iterator[Planned]:
    """One mutant for all of a file's hunks that have the same note. They are undone singly only if it is caught."""
    for note in dict.fromkeys(pieces.noted[hunk] for hunk in hunks):
        alike = [hunk for hunk in hunks if pieces.noted[hunk] == note]
        yield undoing(pieces, alike, note=note)


def removing(path: str, removal: Removal) -> Planned:
    return Planned(
        naming.removal_id(removal),
        removal.kind,
        naming.removal_label(removal),
        (removal.edit,),
        path,
        removal.line,
        removal.scope or "",
        removal.text,
        (removal.start, removal.end),
        note=removal.note,
    )


class _Planner:
    """Plans the mutants of one file's hunks."""

    def __init__(self, pieces: Pieces, file: Compared, platforms: Platforms, hunks: list[Hunk]) -> None:
        self._pieces, self._file, self._platforms, self._path = pieces, file, platforms, file.file.path
        self._lines = {line for hunk in hunks for each in hunk.new for line in file.lines_of(each.start, each.end)}

    @cached_property
    def _removals(self) -> dict[int, list[Removal]]:
        """By the line on which they start."""
        found = defaultdict(list)
        if self._file.outline and self._lines:
            for removal in languages.removals(self._path, self._file.file.after or b"", self._lines):
                found[self._file.source.line_at(removal.start)].append(removal)
        return found

    def mutants_of(self, hunk: Hunk) -> list[Planned]:
        """The hunk's outermost mutants."""
        novelty = Novelty(hunk, self._pieces.old_heads)
        own = [
            removal
            for statement in hunk.new
            for line in self._file.lines_of(statement.start, statement.end)
            for removal in self._removals.get(line, ())
            if statement.start <= removal.start and removal.end <= statement.end + 1
            if not self._platforms.decides(self._path, removal) and novelty.is_new(removal)
        ]
        parts = self._nested(hunk, novelty, own)
        if hunk.role == "added":
            return parts
        if not hunk.old and len(hunk.new) == 1 and parts and self._is_whole_statement(parts[0], hunk):
            parts[0].lines, parts[0].inner = None, [*parts[0].inner, *parts[1:]]
            return parts[:1]  # the same effect as undoing it, in plainer words
        whole = undoing(self._pieces, [hunk], note="platform" if self._platforms.is_choice(hunk) else None)
        whole.inner = [*self._changed_lines(hunk), *(part for part in parts if not novelty.is_all_of_it(part.text))]
        return [whole]

    def _is_whole_statement(self, part: Planned, hunk: Hunk) -> bool:
        statement = hunk.new[0]
        if part.kind == "never-true" and not statement.blocks:  # an `if` with no braces
            words = tokens(statement.code)
            return words[0] == "if" and words.count("if") == 1 and {"else", "?"}.isdisjoint(words)
        if part.kind == "never-true":
            return len(statement.blocks) == 1 and part.edits[0].kind == "delete_guard" and self._is_in_head(part, hunk)
        return part.kind == "statement" and part.span is not None and part.span[0] == statement.start

    @staticmethod
    def _is_in_head(part: Planned, hunk: Hunk) -> bool:
        block = hunk.new[0].blocks[0]
        return bool(block and part.span and part.span[1] <= block[0].start)

    def _nested(self, hunk: Hunk, novelty: Novelty, removals: list[Removal]) -> list[Planned]:
        """The mutants of these removals, each inside the smallest other whose survival would imply its own."""
        extents = {removal: self._extent(hunk, removal) for removal in removals}
        order = sorted(removals, key=lambda each: (extents[each][0], -extents[each][1], each.kind == "always-true"))
        outermost: list[Planned] = []
        around: list[tuple[int, Planned]] = []
        for removal in order:
            start, end = extents[removal]
            part = removing(self._path, removal)
            part.hunks, part.lines = (hunk,), self._file.lines_of(start, end)
            if removal.kind == "stub" and hunk.role == "added" and not around:
                part.span = hunk.reach_span
            if removal.kind == "argument" and novelty.is_in_new_call(removal, self._file.source.text):
                part.note = part.note or "argument"
            while around and around[-1][0] < end:
                around.pop()
            (around[-1][1].inner if around else outermost).append(part)
            if removal.kind != "always-true":
                around.append((end, part))
        return outermost

    @staticmethod
    def _extent(hunk: Hunk, removal: Removal) -> Span:
        """The code that a removal takes away. For a guard that is never true, it has the guarded block too."""
        if removal.kind == "case" and removal.enclosing:
            return removal.enclosing
        if removal.kind == "never-true":
            owners = [each for each in flattened(hunk.new) if each.start <= removal.start < each.end]
            block = owners[-1].blocks[0] if owners and owners[-1].blocks else ()
            if block and removal.end <= block[0].start:
                return owners[-1].start, owners[-1].end if len(owners[-1].blocks) == 1 else block[-1].end
        return removal.start, removal.end

    def _changed_lines(self, hunk: Hunk) -> Iterator[Planned]:
        """In a long statement that changed in several places, such as a table, the undoing of each place."""
        if len(hunk.old) != 1 or len(hunk.undo) != 1 or not self._file.outline:
            return
        text, (start, end, old_text) = self._file.source.text, hunk.undo[0]
        old, new = split_lines(old_text), split_lines(text[start:end])
        places = [
            (i + n, i + n + 1, j + n, j + n + 1) if is_even else (i, old_end, j, new_end)
            for i, old_end, j, new_end in changed_ranges(old, new)
            for is_even in [old_end - i == new_end - j]
            for n in range(new_end - j if is_even else 1)
        ]
        for i, old_end, j, new_end in places if 1 < len(places) <= _MOST_PLACES else ():
            was, now = "".join(old[i:old_end]), "".join(new[j:new_end])
            if was and tokens(was) != tokens(now) and _is_one_item(was) and _is_one_item(now):
                first = start + len("".join(new[:j]))
                edits = text_edits(self._path, text, text[:first] + was + text[first + len(now) :])
                lines, label = self._file.lines_of(first, first + len(now)), naming.change_label(hunk, now, was)
                name = naming.undo_id(self._pieces, [hunk], detail=now)
                scope = ".".join(hunk.place.scope)
                yield Planned(
                    name,
                    "lines",
                    label,
                    tuple(edits),
                    self._path,
                    lines[0],
                    scope,
                    now,
                    hunk.reach_span,
                    (hunk,),
                    lines=lines,
                )


def _is_one_item(line: str) -> bool:
    """Whether some lines are whole items of a table or a call, which can be undone without their neighbours."""
    is_balanced = sum(map(line.count, "([{")) == sum(map(line.count, ")]}"))
    return not line or (is_balanced and bool(re.search(r",\s*((#|//).*)?$", line.rstrip())))
