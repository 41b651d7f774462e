"""Which differences are pieces of the change, which pieces belong together, and the edits that undo them."""

import keyword
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from falsify import languages
from falsify.changes.files import File
from falsify.changes.hunks import (
    WORD,
    Block,
    Comparison,
    Hunk,
    Place,
    Splice,
    flattened,
    line_hunks,
    undone,
    walk,
)
from falsify.languages import Statement
from falsify.languages.diff import changed_ranges, split_lines
from falsify.languages.source import Source, load, unix
from falsify.model import Edit

_VERSION = re.compile(r"""\d+(?:(?:\.|, ?)\d+)+[\w.+-]*""")
_ASSIGNED = re.compile(r"^[\w\s*&<>:]*?(\w+)\s*(?::[^=\n]*)?=(?!=)")
_KEYWORDS = {*keyword.kwlist, "self", "this", "let", "const", "var", "nil", "null", "true", "false"}
_ATTRIBUTE_SET = re.compile(r"(?:\.|->) ?(\w+) [-+*|]?=(?!=)")
_MOST_CONTEXT = 3
_MOST_HUNKS = 20


@dataclass
class Compared:
    """A changed file, with its new outline and all that differs in it."""

    file: File
    source: Source
    outline: Block = ()
    hunks: list[Hunk] = field(default_factory=list)

    @cached_property
    def words(self) -> set[str]:
        return {word for each in self.outline if each.kind != "inert" for word in WORD.findall(each.code)}


def compare(file: File) -> Compared:
    """Raises Stale if a version of the file does not parse. One in no known language is compared by its lines."""
    old, new = (load(file.path, data or b"") for data in (file.before, file.after))
    if languages.language_of(file.path, file.after or file.before or b""):
        before, after = (languages.outline(file.path, data or b"") for data in (file.before, file.after))
        if before or after:
            return Compared(file, new, after, Comparison(old.text, new.text).hunks(before, after, Place(file.path)))
        if file.path.endswith(".py"):
            return Compared(file, new)
    hunks = list(islice(line_hunks(file.path, old.text, new.text), _MOST_HUNKS + 1))
    if len(hunks) > _MOST_HUNKS:  # a table that was generated anew is one piece
        hunks = [replace(hunks[0], undo=[Splice(0, len(new.text), old.text)])]
    return Compared(file, new, (), hunks)


class Pieces:
    """The changed code of some files, sorted by what can be asked of it. Tests among the code are left out."""

    def __init__(self, files: Iterable[Compared]) -> None:
        self.files = {each.file.path: each for each in files}
        self.main: list[Hunk] = []
        """The pieces that some test must notice."""
        self.minor: list[Hunk] = []
        """Those that no test need notice: wording, logging, an `assert`, a version number, code that moved."""
        self.added: list[tuple[Statement, Place]] = []
        """The new defs, each with the place inside it. A new class comes with its methods."""
        self.removed: list[Hunk] = []
        """The defs that are gone for good."""
        self._hunks = [hunk for each in self.files.values() for hunk in each.hunks if not hunk.place.is_test]
        self._renamed: dict[str, str] = {}
        self._candidates = [hunk for hunk in self._hunks if hunk.role in ("statements", "signature")]
        self._candidates += self._follow_defs()
        for hunk in sorted(_with_reorderings(self._candidates), key=lambda hunk: (hunk.place.path, hunk.start)):
            if self.files[hunk.place.path].file.after is not None:
                (self.minor if self._is_minor(hunk) else self.main).append(hunk)

    def leave_out(self, paths: Collection[str]) -> None:
        """Forget the pieces of these files."""
        self.files = {path: each for path, each in self.files.items() if path not in paths}
        self.main, self.minor, self.removed = (
            [hunk for hunk in hunks if hunk.place.path in self.files] for hunks in (self.main, self.minor, self.removed)
        )

    def _follow_defs(self) -> list[Hunk]:
        """Tell the new defs from those that were moved or renamed, and return what has changed in the moved ones."""
        gone = {each: hunk for hunk in self._hunks if hunk.role == "removed" for each in _defs_in(hunk.old[0])}
        changes: list[Hunk] = []

        def visit(statement: Statement, place: Place) -> None:
            former = next((each for each in gone if self._is_same_def(each, statement)), None)
            former = former or next((each for each in gone if _is_reworked_def(each, statement)), None)
            if former is None:
                self.added.append((statement, place.inside(statement)))
                for member in _defs_in(statement, depth=1)[1:]:
                    visit(member, place.inside(statement))
                return
            if former.name != statement.name:
                self._renamed[former.name.rpartition(".")[2]] = statement.name.rpartition(".")[2]
            elif former.code != statement.code:
                comparison = Comparison(gone[former].origin, self.files[place.path].source.text)
                inner = comparison.hunks([former], [statement], place)
                changes.extend(hunk for hunk in inner if hunk.role in ("statements", "signature"))
                for hunk in (hunk for hunk in inner if hunk.role == "added"):
                    visit(hunk.new[0], hunk.place)
            for each in _defs_in(former):
                gone.pop(each, None)

        for hunk in self._hunks:
            if hunk.role == "added":
                visit(hunk.new[0], hunk.place)
        self.removed = [hunk for statement, hunk in gone.items() if statement is hunk.old[0]]
        return changes

    @staticmethod
    def _is_same_def(old: Statement, new: Statement) -> bool:
        """Whether they differ in nothing but their place and their name."""
        names = {old.name.rpartition(".")[2]: new.name.rpartition(".")[2]}
        return old.code == new.code or (old.kind == new.kind and _substituted(old.code, names) == new.code)

    def _is_minor(self, hunk: Hunk) -> bool:
        old, new = ([each.code for each in side] for side in (hunk.old, hunk.new))
        if all(_essence(part.old) == _essence(part.new) for part in hunk.parts or [hunk]):
            return True
        if old != new and [_substituted(code, self._renamed) for code in old] == new:
            return True
        if hunk.role == "signature" and hunk.place.function:
            return self._only_serves_its_body(hunk)
        if not hunk.place.scope and self._only_serves_other_pieces(hunk):
            return True
        if not hunk.place.function:
            has_moved = bool(self.files[hunk.place.path].outline) and self._moved >= {*old, *new}
            old, new = ([_VERSION.sub("0", code) for code in side] for side in (old, new))
            return has_moved or (old == new and "version" in "".join(new).lower())
        called = (each for each, _ in self.added if len(new) == 1 and each.name.rpartition(".")[2] in hunk.new_words)
        return bool(old) and any(_has_body(function, old) for function in called)

    def _only_serves_its_body(self, signature: Hunk) -> bool:
        """Whether it only adds parameters for the pieces in its body, or removes those that their old code used."""
        body = [hunk for hunk in self._candidates if hunk.place == signature.place and hunk.role == "statements"]
        old, new = (Counter(re.findall(r"\w+", side[0].code)) for side in (signature.old, signature.new))
        used = {word for hunk in body for word in (hunk.new_words if old < new else hunk.old_words)} - _KEYWORDS
        return (old < new or new < old) and not used.isdisjoint(old.keys() ^ new.keys())

    def _only_serves_other_pieces(self, hunk: Hunk) -> bool:
        """Whether it adds constants for other changed statements, or removes some that only their old code used."""
        file = self.files[hunk.place.path]
        others = [other for other in file.hunks if other is not hunk and other.role != "added"]
        had = set(WORD.findall(languages.decode(file.file.path, file.file.before or b"")))
        gone = {word for other in others for word in other.old_words} - file.words
        come = {word for other in others for word in other.new_words} - had
        return {*map(assigned_name, hunk.old)} <= gone and {*map(assigned_name, hunk.new)} <= come

    @cached_property
    def _moved(self) -> set[str]:
        """The statements outside any function that went from one place and came to another."""
        outside = [hunk for hunk in self._hunks if not hunk.place.function]
        gone, come = ({each.code for hunk in outside for each in getattr(hunk, side)} for side in ("old", "new"))
        return gone & come

    def was_extracted(self, function: Statement) -> bool:
        """Whether a new function is mostly statements that the change took from elsewhere. Their piece judges it."""
        heads = [each.head or each.code for each in flattened([function])[1:]]
        moved = sum(head in self._old_heads for head in heads)
        return moved > 1 and 3 * moved >= 2 * len(heads)

    @cached_property
    def _old_heads(self) -> set[str]:
        gone = (each for hunk in self._candidates for each in hunk.old)
        nested = (each for hunk in self.removed if hunk.place.function for each in hunk.old)
        return {each.head or each.code for each in flattened([*gone, *nested])}

    @cached_property
    def old_lines(self) -> set[str]:
        """The lines that the change took away, without their indentation."""
        return {line.strip() for hunk in self._hunks for line in hunk.old_text.splitlines()}

    @cached_property
    def new_names(self) -> set[str]:
        """The names that the change brings to its files, with those of its new files and their folders."""
        names = {statement.name.rpartition(".")[2] for statement, _ in self.added} | {*self._renamed.values()}
        for path, each in self.files.items():
            before = languages.decode(path, each.file.before or b"")
            names |= each.words.difference(WORD.findall(before))
            names.update(WORD.findall(path) if each.file.before is None or each.file.origin else ())
        return names | {word for hunk in self._hunks if hunk.role == "signature" for word in _own_words(hunk)}

    def declared_name(self, piece: Hunk) -> str | None:
        """A name that the piece adds outside any function, and without which a new def could not run."""
        if piece.old or piece.place.function:
            return None
        used = {word for statement, _ in self.added for word in WORD.findall(statement.code)}
        return next((name for each in piece.new if (name := assigned_name(each)) in used), None)

    def wider_groups(self, group: frozenset[Hunk]) -> Iterator[frozenset[Hunk]]:
        """Ever larger groups that hold these pieces: with those that share their names, their files, and all.

        The last also has the new methods of their classes, which are otherwise only stubbed.
        """
        every = [piece for piece in (*self.main, *self.minor) if not self.declared_name(piece)]

        def with_partners(pieces: frozenset[Hunk]) -> frozenset[Hunk]:
            names = {name for piece in pieces for name in self._telling_names(piece)}
            return pieces.union(piece for piece in every if not names.isdisjoint(self._telling_names(piece)))

        yield (group := with_partners(group))
        while (wider := with_partners(group)) != group:
            group = wider
        yield group
        for key in (lambda piece: (piece.place.path, piece.place.scope[:1]), lambda piece: piece.place.path):
            places = set(map(key, group))
            yield (group := group.union(piece for piece in every if key(piece) in places))
        yield (group := group.union(every))
        classes = {piece.place[:2] for piece in group if piece.place.scope}
        yield group.union(hunk for hunk in self._hunks if hunk.role == "added" and hunk.place[:2] in classes)

    def _telling_names(self, piece: Hunk) -> set[tuple[object, str]]:
        """The names that may tie a piece to another: a local one with its function, and a shared one by itself."""
        words, function = piece.old_words | piece.new_words, (piece.place.path, piece.place.function)
        return {(None, word) for word in words & self._shared_names} | {
            (function, word) for word in words & self._rare_names
        }

    @cached_property
    def _shared_names(self) -> set[str]:
        """The defs whose signature has changed, and the constants and attributes that pieces set."""
        names: set[str] = set()
        for piece in (*self.main, *self.minor):
            for statement in flattened([*piece.old, *piece.new]):
                names.update(_ATTRIBUTE_SET.findall(statement.head or statement.code))
                names.update(() if piece.place.function else [assigned_name(statement)])
            names.update(_callee(piece.place) if piece.role == "signature" else ())
        return names

    @cached_property
    def _rare_names(self) -> set[str]:
        """The names that are found mostly within pieces."""
        pieces = [*self.main, *self.minor]
        inside = Counter(word for piece in pieces for each in piece.new for word in WORD.findall(each.code))
        codes = (each.code for file in self.files.values() for each in file.outline if each.kind != "import")
        everywhere = Counter(word for code in codes for word in WORD.findall(code))
        words = {word for piece in pieces for word in piece.old_words | piece.new_words} - _KEYWORDS
        return {word for word in words if 2 * inside[word] >= everywhere[word]}

    def undo(self, group: Collection[Hunk], drops_imports: bool = False) -> tuple[Edit, ...]:
        """The edits that undo these pieces, and bring back the imports and defs that their old code needs.

        With `drops_imports`, the imports that only their new code used go too, as some compilers require.
        """
        found: list[Edit] = []
        for path in sorted({piece.place.path for piece in group}):
            file = self.files[path]
            hunks = self._with_needs(file, [piece for piece in group if piece.place.path == path])
            if drops_imports:
                imports = [hunk for hunk in file.hunks if hunk.role == "import" and hunk.new]
                unused = {word for hunk in hunks for word in hunk.new_words}
                unused.difference_update(WORD.findall(undone(file.source.text, [*hunks, *imports])))
                hunks += [hunk for hunk in imports if hunk.new_words & unused]
            found += text_edits(path, file.source.text, undone(file.source.text, hunks))
        return tuple(found)

    @staticmethod
    def _with_needs(file: Compared, pieces: list[Hunk]) -> list[Hunk]:
        hunks, others = list(pieces), [hunk for hunk in file.hunks if hunk not in pieces]
        for hunk in hunks:  # it grows, since a def that comes back has needs of its own
            lacking = hunk.old_words - file.words
            for other in [other for other in others if not lacking.isdisjoint(_defined(other))]:
                others.remove(other)
                beside = [Splice(other.start, other.start, f"{other.old_text}\n")]  # other pieces may use the new code
                hunks.append(replace(other, undo=beside) if other.new else other)
        return hunks


def assigned_name(statement: Statement) -> str:
    """The name to which a simple statement gives a value, if any."""
    found = None if statement.blocks else _ASSIGNED.match(statement.code)
    return found[1] if found else ""


def _defined(hunk: Hunk) -> set[str]:
    """The names that a hunk's old code gave to the rest of its file."""
    if hunk.role == "import":
        return hunk.old_words
    if hunk.role == "removed":
        return {hunk.old[0].name.rpartition(".")[2]}
    return set() if hunk.place.function or (hunk.new and hunk.place.scope) else set(map(assigned_name, hunk.old))


def _own_words(hunk: Hunk) -> set[str]:
    return hunk.new_words - hunk.old_words


def _callee(place: Place) -> list[str]:
    """The names by which a def is called. A constructor goes by its class."""
    name = place.scope[-1].rpartition(".")[2]
    return [name, *place.scope[-2:-1]] if name.strip("_") in ("init", "new", "constructor") else [name]


def _defs_in(statement: Statement, depth: int = 100) -> list[Statement]:
    """A def, and if it is a class the defs in it."""
    members = [each for block in statement.blocks for each in block if each.kind in ("function", "class") and each.name]
    is_open = statement.kind == "class" and depth > 0
    return [statement, *(inner for each in members if is_open for inner in _defs_in(each, depth - 1))]


def _has_body(function: Statement, codes: list[str]) -> bool:
    """Whether a function has these statements, and no other but one that returns a name."""
    body = [each.code for block in function.blocks for each in block if each.kind != "inert"]
    return body == codes or (body[:-1] == codes and bool(re.fullmatch(r"return \w+ ?;?", body[-1])))


def _is_reworked_def(old: Statement, new: Statement) -> bool:
    """Whether two defs have the same name, and most of the old one's statements."""
    if (old.kind, old.name) != (new.kind, new.name):
        return False
    had, has = ({each.head or each.code for each in flattened([side])[1:]} for side in (old, new))
    return 2 * len(had & has) >= len(had) > 0


def _substituted(code: str, names: dict[str, str]) -> str:
    return WORD.sub(lambda word: names.get(word[0], word[0]), code) if names else code


def _essence(block: Block) -> list[object]:
    kept = (each for each in block if each.kind not in ("inert", "import") and each.essence != "")
    return [(each.essence or each.head or each.code, list(map(_essence, each.blocks))) for each in kept]


def _with_reorderings(hunks: Sequence[Hunk]) -> list[Hunk]:
    """Join the two hunks that a statement makes when it moves within its function."""
    found: list[Hunk] = []
    for hunk in hunks:
        place = next((at for at, other in enumerate(found) if _trade_statements(hunk, other)), None)
        if place is None:
            found.append(hunk)
        else:
            found[place] = found[place].joined(hunk)
    return found


def _trade_statements(one: Hunk, other: Hunk) -> bool:
    def gives(giver: Hunk, taker: Hunk) -> bool:
        taken = {statement.code for statement, _ in walk(taker.new, taker.place)}
        return bool(giver.old) and not giver.new and all(each.code in taken for each in giver.old)

    return one.place == other.place and bool(one.place.function) and (gives(one, other) or gives(other, one))


def text_edits(path: str, text: str, wanted: str) -> list[Edit]:
    """`text` edits that turn a file's text into `wanted`. They come from the bottom up."""
    lines, target = split_lines(unix(text)), split_lines(unix(wanted))
    ranges: list[tuple[int, int, int, int]] = []
    for start, end, first, last in changed_ranges(lines, target):
        if ranges and start - ranges[-1][1] <= 2:
            start, _, first, _ = ranges.pop()
        ranges.append((start, end, first, last))
    found = []
    for start, end, first, last in reversed(ranges):
        found.append(_text_edit(path, lines, start, end, "".join(target[first:last])))
        lines[start:end] = target[first:last]
    return found


def _text_edit(path: str, lines: list[str], start: int, end: int, wanted: str) -> Edit:
    """The edit that replaces some lines. It takes in the lines around them until it matches in one place only."""
    whole = "".join(lines)
    for context in range(_MOST_CONTEXT + 1):
        below = "".join(lines[end : end + context])  # before those above, so that its site starts where it differs
        above = "".join(lines[max(start - (context // _MOST_CONTEXT if below.strip() else context), 0) : start])
        old, new = (above + middle + below for middle in ("".join(lines[start:end]), wanted))
        indent = min(len(text) - len(text.lstrip(" ")) for text in (old, new))
        ending = int(old.endswith("\n") and new.endswith("\n") and bool(old.strip() and new.strip()))
        old, new = old[indent : len(old) - ending], new[indent : len(new) - ending]
        places = [match.start() for match in re.finditer(f"(?={re.escape(old)})", whole)]
        if old.strip() and len(places) == 1:
            return Edit("text", (old, new), path)
    return Edit("text", (old, new), path, None, places.index(len("".join(lines[:start])) - len(above) + indent) + 1)
