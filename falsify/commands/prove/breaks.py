"""The mutants of a change, each with a short id and words that a reviewer knows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from hashlib import sha256
from typing import Literal

from falsify import languages
from falsify.changes.hunks import WORD, Block, Hunk, Place, flattened, walk
from falsify.commands.prove.pieces import Compared, Pieces, assigned_name
from falsify.languages import Candidate, Statement
from falsify.languages.diff import changed_ranges
from falsify.languages.source import Source, exclusively, load
from falsify.model import Edit, words
from falsify.model.words import code, plural, some
from falsify.pinning import anchors

_SHOWN = 60
_ID_LENGTH = 32


@dataclass(frozen=True)
class Break:
    """A generated mutant, before it has a suite."""

    id: str
    kind: Literal["undo", "guard", "stub", "other"]
    label: str
    edits: tuple[Edit, ...]
    path: str
    line: int
    scope: str = ""
    pieces: frozenset[Hunk] = frozenset()
    """Those that it undoes."""
    marker: Edit | None = None
    """The edit by whose reach marker it is known whether the tests run this code."""


def breaks_of(pieces: Pieces) -> tuple[list[Break], list[Break]]:
    """The mutants that some test must notice, and those that may only serve to show that a test can fail."""
    main: list[Break] = []
    minor = [undoing(pieces, frozenset([piece])) for piece in pieces.minor]
    for path, file in pieces.files.items():
        data = file.file.after or b""
        own = [piece for piece in pieces.main if piece.place.path == path]
        added = [(statement, place) for statement, place in pieces.added if place.path == path]
        guards = languages.guards(path, data) if file.outline else []
        for piece in [*own, *(piece for piece in pieces.minor if piece.place.path == path)]:
            old_lines = {line.strip() for line in piece.old_text.splitlines()}
            needed, optional = _new_guards(file, guards, piece.new, old_lines)
            minor += optional
            if piece not in own:
                minor += needed
            elif pieces.declared_name(piece):
                main += needed
            else:
                main += _distinct(file, [*needed, undoing(pieces, frozenset([piece]))])
        for statement, place in added:
            if statement.kind == "function":
                needed, optional = _new_guards(file, guards, [statement], pieces.old_lines)
                stub = (
                    None if pieces.was_extracted(statement) else stubbing(file.source, file.outline, statement, place)
                )
                main += [stub, *needed] if stub else needed
                minor += optional
    return sorted(main, key=lambda each: (each.path, each.line)), minor


def undoing(pieces: Pieces, group: frozenset[Hunk]) -> Break:
    """The mutant that undoes some pieces together."""
    ordered = sorted(group, key=lambda piece: (piece not in pieces.main, piece.place.path, piece.start))
    first = ordered[0]
    file = pieces.files[first.place.path]
    owner, owners = _owner(first), [(_owner(each), each.place.path) for each in (*pieces.main, *pieces.minor)]
    is_clear = not _is_special(first.place) and all(other == owner for other, _ in owners if other[-1:] == owner[-1:])
    name = _slug(owner[-1 if is_clear else -2 :] or [_stem(file.source)])
    if len(group) > 1 or owners.count((owner, first.place.path)) > 1:
        codes = sorted(statement.code for piece in group for statement in (*piece.old, *piece.new))
        name += "-" + sha256(repr(codes).encode()).hexdigest()[:4]
    line = file.source.line_at(first.new[0].start if first.new else first.start)
    marker = _marker(file, first) if len(group) == 1 else None
    label, path = _undo_label(ordered), first.place.path
    return Break(f"undo-{name}", "undo", label, pieces.undo(group), path, line, ".".join(owner), group, marker)


def _marker(file: Compared, piece: Hunk) -> Edit | None:
    """An edit of code that runs whenever a piece does: its one simple statement, or else its function."""
    path, data = piece.place.path, file.file.after or b""
    if not (piece.place.function and piece.role == "statements" and languages.is_python(path, data)):
        return None
    if len(piece.new) == 1 and not piece.parts and all(each.kind == "statement" for each in (*piece.old, *piece.new)):
        edit, start = Edit("delete", (piece.new[0].code,), path), file.source.position(piece.new[0].start)
        with suppress(languages.Stale, languages.BadSnippet):
            for place in languages.matches(edit, data):
                if (place.line, place.column) == start:
                    return anchors.anchored(edit, data, place)
    return Edit("stub", ("None",), path, ".".join(piece.place.function))


def _owner(piece: Hunk) -> tuple[str, ...]:
    """The def that a piece is in, or the constant that it sets."""
    names = {assigned_name(each) for each in (*piece.old, *piece.new)}
    is_constant = len(names) == 1 and not piece.place.function and "" not in names and piece.role != "signature"
    return (*piece.place.scope, *names) if is_constant else piece.place.scope


def _undo_label(group: list[Hunk]) -> str:
    first = group[0]
    scopes = list(dict.fromkeys(".".join(_owner(piece)) or piece.place.path for piece in group))
    where = f" in {some(scopes, 2)}" if _owner(first) or len(group) > 1 else ""
    what = f"{plural(len(group), 'piece')} together" if len(group) > 1 else "the change"
    new, old = (
        [line.strip() for line in text.splitlines() if line.strip()] for text in (first.new_text, first.old_text)
    )
    (start, end, old_start, old_end), *others = changed_ranges(new, old) or [(0, len(new), 0, len(old))]
    now, then = " ".join(new[start:end]), " ".join(old[old_start:old_end])
    inserted = _inserted(then, now) if then else ""
    if len(first.old) == len(first.new) == 1 and not first.new[0].blocks:
        inserted = inserted or _inserted(first.old[0].code, first.new[0].code)  # its layout may have changed too
    if inserted and not inserted.endswith("="):
        change = f"drop {_shown(inserted)}"
    elif now == then:
        change = f"move {_shown(now)} back"
    elif now and then:
        change = words.describe_change(now, then)
    else:
        change = f"drop {_shown(now)}" if now else f"put back {_shown(then)}"
    return f"undo {what}{where}: {change}{', and more' if others and len(group) == 1 else ''}"


def _inserted(old: str, new: str) -> str:
    """The one stretch of code by which `new` is longer than `old`, if they differ in nothing else."""
    before, after = (re.findall(r"\s*(?:\w+|\S)", text) for text in (old, new))
    ranges = changed_ranges([token.strip() for token in before], [token.strip() for token in after])
    is_insertion = len(ranges) == 1 and ranges[0][0] == ranges[0][1] and ranges[0][3] - ranges[0][2] > 1
    return "".join(after[ranges[0][2] : ranges[0][3]]).strip() if is_insertion else ""


def _shown(text: str) -> str:
    return code(words.shorten(" ".join(text.split()), _SHOWN))


def _new_guards(
    file: Compared, guards: Iterable[languages.Guard], block: Block, old_lines: Collection[str]
) -> tuple[list[Break], list[Break]]:
    """The guards in `block` whose lines are new: those that some test must pin, and those that are noise."""
    found: tuple[list[Break], list[Break]] = [], []
    for guard in guards:
        owner = owner_of(file.source, guard, block)
        lines = range(guard.place.line, guard.place.end_line + 1)
        if owner and any(file.source.line(line).strip() not in old_lines for line in lines):
            with suppress(languages.Stale):  # no snippet names it, and undoing its piece or stubbing its def covers it
                found[is_noise(guard, owner)].append(deleting(file.source, file.file.after or b"", guard))
    return found


def owner_of(source: Source, guard: languages.Guard, block: Block) -> Statement | None:
    """The innermost statement of `block` that holds a guard."""
    offset = source.line_start(guard.place.line) + guard.place.column - 1
    return next((each for each in reversed(flattened(block)) if each.start <= offset < each.end), None)


def is_noise(guard: languages.Guard, owner: Statement) -> bool:
    return owner.essence is not None and not {*WORD.findall(guard.condition)} <= {*WORD.findall(owner.essence)}


def deleting(source: Source, data: bytes, guard: languages.Guard) -> Break:
    """The mutant that deletes a guard. Raises Stale if no snippet can name it."""
    edit, place = anchors.guard_edit(source.path, data, guard), guard.place
    label = f"delete guard {_shown(guard.condition)}{_in(place.scope)}"
    name = _short(anchors.readable_id(edit, (), place.scope))
    return Break(name, "guard", label, (edit,), source.path, place.line, place.scope or "", marker=edit)


def stubbing(source: Source, outline: Block, function: Statement, place: Place) -> Break | None:
    """The mutant that makes a function return at once, if it has anything to lose by that."""
    if not function.stub or function.essence == "":
        return None
    scope, line = ".".join(place.scope), source.line_at(function.start)
    defs = walk(outline, Place(source.path))
    namesakes = [each for each, at in defs if each.kind == "function" and at.scope == place.scope]
    edit = Edit("stub", (function.stub,), source.path, scope, namesakes.index(function) + 1 if namesakes[1:] else None)
    is_clear = not _is_special(place) and sum(each.name == function.name for each in flattened(outline)) == 1
    name, label = _slug(place.scope[-1 if is_clear else -2 :]), f"stub {code(scope)} to return {code(function.stub)}"
    return Break(f"stub-{name}", "stub", label, (edit,), source.path, line, scope, marker=edit)


def applying(candidate: Candidate) -> Break:
    """The mutant of one of a language's operators."""
    edit = candidate.edit
    label = words.describe_edits([edit]).rpartition(" (")[0] + _in(edit.scope)
    name = _short(anchors.readable_id(edit, ()))
    return Break(name, "other", label, (edit,), candidate.file, candidate.line, edit.scope or "", marker=edit)


def drops_of(pieces: Pieces, piece: Hunk) -> list[Break]:
    """The mutants that each drop one of the things, such as operands or arguments, that a piece adds to old lines."""
    file = pieces.files[piece.place.path]
    old_lines = [line.strip() for line in piece.old_text.splitlines()]
    new_lines = {line: file.source.line(line).strip() for each in piece.new for line in lines_of(file.source, each)}
    altered = {line for line, text in new_lines.items() if text not in old_lines and get_close_matches(text, old_lines)}
    added = _tokens(" ".join(each.code for each in piece.new)) - _tokens(" ".join(each.code for each in piece.old))
    if piece.role != "statements" or not file.outline or not altered or added.total() < 2:
        return []
    found = []
    for candidate in languages.generate(file.file.path, file.file.after or b"", altered):
        old, new = _tokens(candidate.edit.args[0]), _tokens(" ".join(candidate.edit.args[1:]))
        before = file.source.line(candidate.start[0])[: candidate.start[1] - 1]
        call = re.search(r"(\w+)\([^()]*$", before)
        if candidate.edit.kind == "delete" and call and call[1] in added and "=" not in candidate.edit.args[0]:
            continue  # a new call would only lack an argument that it needs
        if not candidate.is_guard and new < old and old - new <= added and candidate.edit.args[0] not in piece.old_text:
            found.append(applying(candidate))
    return _distinct(file, [undoing(pieces, frozenset([piece])), *found])[1:]


def _tokens(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text))


def _distinct(file: Compared, breaks: list[Break]) -> list[Break]:
    """Of mutants that differ only in comments and layout, the first. It stands for the pieces of the others."""
    path = file.file.path
    language = languages.language_of(path, file.file.after or b"")
    if len(breaks) == 1 or language is None:
        return breaks
    kept: list[Break] = []
    results: dict[int, Source] = {}
    for each in breaks:
        with suppress(languages.Stale, languages.BadSnippet), exclusively():
            mutated = load(path, languages.resolve(each.edits, _Only(file)).files[path].after or b"")
            twin = next((at for at, other in results.items() if language.same(mutated, other)), None)
            if twin is not None:
                kept[twin] = replace(kept[twin], pieces=kept[twin].pieces | each.pieces)
                continue
            results[len(kept)] = mutated
        kept.append(each)
    return kept


@dataclass(frozen=True)
class _Only:
    """The sources of edits that touch one file."""

    file: Compared

    def read(self, path: str) -> bytes | None:
        return self.file.file.after

    def at_revision(self, revision: str, path: str) -> bytes | None:
        return None


def lines_of(source: Source, statement: Statement) -> range:
    return range(source.line_at(statement.start), source.line_at(len(source.text[: statement.end].rstrip()) - 1) + 1)


def _in(scope: str | None) -> str:
    return f" in {code(scope)}" if scope else ""


def _is_special(place: Place) -> bool:
    """Whether a def's name says little without its class's."""
    return bool(place.scope) and place.scope[-1].startswith("__")


def _stem(source: Source) -> str:
    *folders, name = source.path.split("/")
    return folders[-1] if folders and name.startswith("__") else name.rpartition(".")[0] or name


def _slug(names: Iterable[str]) -> str:
    return "-".join(word.lower() for name in names for word in re.findall(r"[^\W_]+", name)) or "code"


def _short(name: str) -> str:
    """A long id loses its last words, and any operator that is then left at its end."""
    if len(name) <= _ID_LENGTH:
        return name
    return re.sub(r"(-([lg][te]|eq|ne|not|in|is|and|or))*-[^-]*$", "", name[: _ID_LENGTH + 1])
