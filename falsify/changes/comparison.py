"""Comparing two versions of a file: what differs, statement by statement, and how to undo each difference."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from falsify import languages
from falsify.changes import similarity
from falsify.changes.files import File
from falsify.changes.hunks import WORD, Block, Hunk, Place, Role, Splice
from falsify.languages import Statement
from falsify.languages.diff import changed_ranges, split_lines
from falsify.languages.source import Source, load

MOST_DATA_HUNKS = 20
"""A data file with more hunks than this was generated anew, and is one hunk."""
_ALIKE = 0.6
"""The share of their words that two statements have in common if one is an edit of the other."""
_LOOK_AHEAD = 30
_DEFS = ("function", "class")
_REST_OF_LINE = re.compile(r"[ \t]*(?:(?:#|//)[^\r\n]*)?(?:\r?\n|\Z)")
_LATER_CLAUSE = re.compile(r"(\*?except|else|finally|elif)\b")


@dataclass(eq=False)
class Compared:
    """A changed file, with the outlines of both versions and all that differs. A data file has no outlines."""

    file: File
    source: Source
    outline: Block = ()
    old_outline: Block = ()
    hunks: list[Hunk] = field(default_factory=list)

    @cached_property
    def words(self) -> set[str]:
        """The names in the new version's code."""
        return {word for each in self.outline if each.kind != "inert" for word in WORD.findall(each.code)}

    def lines_of(self, start: int, end: int) -> range:
        """The lines of the new version between two offsets, without blank ones at the end."""
        last = start + len(self.source.text[start:end].rstrip()) - 1
        return range(self.source.line_at(start), self.source.line_at(max(start, last)) + 1)


def compare(file: File) -> Compared:
    """Raises Stale if a version of the file does not parse. One in no known language is compared by its lines."""
    old, new = (load(file.path, data or b"") for data in (file.before, file.after))
    if not languages.language_of(file.path, file.after or file.before or b""):
        return compare_lines(file)
    before, after = (languages.outline(file.path, data) if data else () for data in (file.before, file.after))
    return Compared(file, new, after, before, Comparison(old.text, new.text).hunks(before, after, Place(file.path)))


def compare_lines(file: File) -> Compared:
    """Each run of changed lines stands as one statement."""
    old_source, source = (load(file.path, data or b"") for data in (file.before, file.after))
    old, new = split_lines(old_source.text), split_lines(source.text)
    ranges, starts = changed_ranges(old, new), [0, *accumulate(map(len, new))]
    if len(ranges) > MOST_DATA_HUNKS:
        ranges = [(ranges[0][0], ranges[-1][1], ranges[0][2], ranges[-1][3])]
    hunks = []
    for first, last, new_first, new_last in ranges:
        before, after, start = "".join(old[first:last]), "".join(new[new_first:new_last]), starts[new_first]
        sides = [
            [Statement("statement", start, start + len(text), text, text)] * bool(text) for text in (before, after)
        ]
        if before.splitlines() != after.splitlines():
            undo = Splice(start, start + len(after), before)
            hunks.append(Hunk(Place(file.path), "statements", sides[0], sides[1], before, after, [undo]))
    return Compared(file, source, hunks=hunks)


class Comparison:
    """Two texts, whose outlines are compared."""

    def __init__(self, old_text: str, new_text: str) -> None:
        self._old, self._new = old_text, new_text

    def hunks(self, old: Block, new: Block, place: Place) -> list[Hunk]:
        """The differences between two blocks. Defs and imports are matched apart from the other statements."""

        def having(block: Block, sort: str) -> list[Statement]:
            return [statement for statement in block if statement.kind != "inert" and _sort(statement, place) == sort]

        return [
            *self._sequence(having(old, "other"), having(new, "other"), old, new, place),
            *self._defs(having(old, "def"), having(new, "def"), new, place),
            *self._imports(having(old, "import"), having(new, "import"), new, place),
        ]

    def _sequence(self, old: Block, new: Block, all_old: Block, all_new: Block, place: Place) -> Iterator[Hunk]:
        for i, old_end, j, new_end in changed_ranges([each.code for each in old], [each.code for each in new]):
            follows = True  # once a def or an import has come between, the rest of the run stays below it
            for gone, come in _paired(old[i:old_end], new[j:new_end], place):
                if len(gone) == len(come) == 1 and self._can_enter(gone[0], come[0]):
                    yield from self._entered(gone[0], come[0], place)
                elif come:
                    yield self._replaced(gone, come, place, "statements")
                else:
                    follows &= i > 0 and j > 0 and all_old.index(old[i - 1]) + 1 == all_old.index(gone[0])
                    if follows or j == len(new):
                        yield self._removed(gone, place, "statements", after=new[j - 1 : j] if follows else all_new)
                    else:
                        yield self._removed(gone, place, "statements", before=new[j:])
                i, j, follows = i + len(gone), j + len(come), follows or bool(come)

    def _can_enter(self, old: Statement, new: Statement) -> bool:
        """Whether two statements are alike enough, and so laid out, that their blocks can be compared."""
        if not old.blocks or len(old.blocks) != len(new.blocks) or not all((*old.blocks, *new.blocks)):
            return False
        sides = ((self._old, old), (self._new, new))
        if any(_line_before(text, block[0].start).strip() for text, each in sides for block in each.blocks):
            return False
        inner = [{each.code for block in side.blocks for each in block} for side in (old, new)]
        return old.head == new.head or bool(old.name) or not inner[0].isdisjoint(inner[1])

    def _entered(self, old: Statement, new: Statement, place: Place) -> Iterator[Hunk]:
        inside = place.inside(new)
        if old.head != new.head:
            yield self._head(old, new, inside)
        for old_block, new_block in zip(old.blocks, new.blocks, strict=True):
            yield from self.hunks(old_block, new_block, inside)

    def _head(self, old: Statement, new: Statement, place: Place) -> Hunk:
        pairs = zip(_outside_blocks(old), _outside_blocks(new), strict=True)
        indents = _indent(self._old, old.start), _indent(self._new, new.start)
        undo = []
        for (old_start, old_end), (start, end) in pairs:
            # The space before a block is the new block's indentation, which stays.
            was, now = self._old[old_start:old_end].rstrip(), self._new[start:end].rstrip()
            undo.append(Splice(start, start + len(now), _reindented(was, *indents)))
        old_text, new_text = " ".join(each.text for each in undo), " ".join(self._new[s:e] for s, e, _ in undo)
        role: Role = "signature" if new.kind in _DEFS and new.name else "statements"
        return Hunk(place, role, [head_of(old)], [head_of(new)], old_text.strip(), new_text.strip(), undo, self._old)

    def _defs(self, old: Block, new: Block, all_new: Block, place: Place) -> Iterator[Hunk]:
        gone = defaultdict(list)
        for statement in _unmatched(old, new):
            gone[statement.name, statement.kind].append(statement)
        for statement in _unmatched(new, old):
            namesakes = gone[statement.name, statement.kind]
            if not namesakes:
                yield self.added(statement, place)
                continue
            namesakes.remove(former := next((each for each in namesakes if each.head == statement.head), namesakes[0]))
            if former.head == statement.head and "" != former.canonical() == statement.canonical():
                continue  # only its locals have other names
            if self._can_enter(former, statement):
                yield from self._entered(former, statement, place)
            else:
                yield self._replaced([former], [statement], place.inside(statement), "statements")
        for statement in (each for namesakes in gone.values() for each in namesakes):
            names = {each.name for each in old if each.start > statement.start}
            later = [each for each in new if each.name in names]
            yield self._removed([statement], place, "removed", before=later, after=all_new)

    def added(self, statement: Statement, place: Place) -> Hunk:
        """The hunk of a statement that the old version did not have."""
        return self._replaced([], [statement], place, "added" if _sort(statement, place) == "def" else "statements")

    def _imports(self, old: Block, new: Block, all_new: Block, place: Place) -> Iterator[Hunk]:
        """An import that binds some of the same names as an old one is an edit of that one."""
        gone = _unmatched(old, new)
        for statement in _unmatched(new, old):
            former = [each for each in gone if each.binds & statement.binds]
            gone = [each for each in gone if each not in former]
            yield self._replaced(former, [statement], place, "import")
        for statement in gone:
            earlier = {each.code for each in old if each.start < statement.start}
            if kept := [each for each in new if each.code in earlier]:
                yield self._removed([statement], place, "import", after=kept)
            else:
                yield self._removed([statement], place, "import", [each for each in all_new if each.kind != "inert"])

    def _replaced(self, old: Block, new: Block, place: Place, role: Role) -> Hunk:
        """The old statements go in place of the first new one, and the other new ones are deleted."""
        old_text = self._old_text(old, _indent(self._new, new[0].start))
        undo = [Splice(new[0].start, new[0].end, old_text)] if old else []
        undo += [self._deletion(statement) for statement in new[bool(old) :]]
        new_text = "\n".join(self._new[each.start : each.end] for each in new)
        return Hunk(_tested(place, new), role, list(old), list(new), old_text, new_text, undo, self._old)

    def _removed(self, old: Block, place: Place, role: Role, before: Block = (), after: Block = ()) -> Hunk:
        """The old statements go ahead of the first in `before`, or else follow the last in `after`."""
        anchor = before[0].start if before else after[-1].start if after else len(self._new)
        indent = _indent(self._new, anchor)
        text = self._old_text(old, indent)
        if before and _line_before(self._new, anchor) == indent:  # a whole line, as that one may be deleted too
            undo = Splice(anchor - len(indent), anchor - len(indent), f"{indent}{text}\n")
        elif before:
            undo = Splice(anchor, anchor, f"{text}\n{indent}")
        else:
            end = after[-1].end if after else anchor
            rest = _REST_OF_LINE.match(self._new, end)
            end += len(rest[0].rstrip("\r\n")) if rest else 0
            undo = Splice(end, end, f"\n{indent}{text}")
        return Hunk(_tested(place, old), role, list(old), [], text, "", [undo], self._old)

    def _old_text(self, old: Block, indent: str) -> str:
        texts = (_reindented(self._old[each.start : each.end], _indent(self._old, each.start), indent) for each in old)
        return f"\n{indent}".join(texts)

    def _deletion(self, statement: Statement) -> Splice:
        ahead, rest = _line_before(self._new, statement.start), _REST_OF_LINE.match(self._new, statement.end)
        if rest and not ahead.strip():
            return Splice(statement.start - len(ahead), rest.end(), "")
        return Splice(statement.start, statement.end, "")


def head_of(statement: Statement) -> Statement:
    """A statement without its blocks."""
    words = set(WORD.findall(statement.head))
    return statement._replace(
        code=statement.head,
        untyped=statement.untyped_head,
        blocks=(),
        end=next((block[0].start - 1 for block in statement.blocks if block), statement.end),
        binds=statement.binds & words,
        reads=statement.reads & words,
        members=statement.members & words,
    )


def _sort(statement: Statement, place: Place) -> str:
    if statement.kind in _DEFS and statement.name:
        return "def"
    return "import" if statement.kind == "import" and not place.function else "other"


def _paired(old: Block, new: Block, place: Place) -> Iterator[tuple[Block, Block]]:
    """Split a run of changed statements as finely as it can be undone, so that neighbours do not share a proof."""
    i = j = 0
    for at, to in [*_edited(old, new, place), (len(old), len(new))]:
        gone, come = _with_their_clauses(old[i:at]), _with_their_clauses(new[j:to])
        if len(gone) == len(come) and place.function:
            yield from zip(gone, come, strict=True)
        elif gone and come and place.function:  # a rewrite
            yield old[i:at], new[j:to]
        else:
            yield from [*((each, []) for each in gone), *(([], each) for each in come)]
        if at < len(old):
            yield [old[at]], [new[to]]
        i, j = at + 1, to + 1


def _edited(old: Block, new: Block, place: Place) -> Iterator[tuple[int, int]]:
    """The places of the pairs that are two versions of one statement, in order."""
    if len(old) == len(new) == 1 and (place.function or old[0].binds == new[0].binds):
        yield 0, 0
        return
    start = 0
    for at, statement in enumerate(old):
        scores = {to: _likeness(statement, new[to]) for to in range(start, min(start + _LOOK_AHEAD, len(new)))}
        if scores and scores[best := max(scores, key=scores.__getitem__)] >= _ALIKE:
            yield at, best
            start = best + 1


def _likeness(old: Statement, new: Statement) -> float:
    if bool(old.blocks) != bool(new.blocks):
        return 0
    alike = similarity.overlap(*(similarity.words(each.head or each.code) for each in (old, new)))
    return alike + bool(old.binds and old.binds == new.binds and not old.blocks)


def _with_their_clauses(block: Block) -> Sequence[Block]:
    """The statements, each with those like Python's `else` and `except` that cannot stand without it."""
    groups: list[list[Statement]] = []
    for statement in block:
        if groups and _LATER_CLAUSE.match(statement.code):
            groups[-1].append(statement)
        else:
            groups.append([statement])
    return groups


def _unmatched(block: Block, other: Block) -> list[Statement]:
    codes = {each.code for each in other}
    return [each for each in block if each.code not in codes]


def _tested(place: Place, block: Block) -> Place:
    return place._replace(is_test=place.is_test or all(each.is_test for each in block))


def _outside_blocks(statement: Statement) -> list[tuple[int, int]]:
    edges = [statement.start, *(at for block in statement.blocks for at in (block[0].start, block[-1].end))]
    return list(zip(edges[::2], [*edges[1::2], statement.end], strict=True))


def _line_before(text: str, offset: int) -> str:
    return text[text.rfind("\n", 0, offset) + 1 : offset]


def _indent(text: str, offset: int) -> str:
    start = _line_before(text, offset)
    return start[: len(start) - len(start.lstrip())]


def _reindented(text: str, old: str, new: str) -> str:
    return text if old == new else re.sub(rf"\n{old}(?=[^\r\n])", lambda _: f"\n{new}", text)
