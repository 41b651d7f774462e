"""Comparing two versions of a file: what differs, statement by statement, and how to undo each difference."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import Literal, NamedTuple

from falsify.languages import Statement
from falsify.languages.diff import changed_ranges, split_lines

Role = Literal["statements", "signature", "import", "added", "removed"]
"""`signature` is the part of a def outside its body. `added` and `removed` are whole defs."""
Block = Sequence[Statement]
WORD = re.compile(r"[^\W\d][\w$]*")
_DEFS = ("function", "class")
_REST_OF_LINE = re.compile(r"[ \t]*(?:(?:#|//)[^\r\n]*)?(?:\r?\n|\Z)")


class Splice(NamedTuple):
    """`text` takes the place of the new version's text between two offsets."""

    start: int
    end: int
    text: str


class Place(NamedTuple):
    """Where in a file some code is. `function` is the start of `scope`, up to the outermost function."""

    path: str
    scope: tuple[str, ...] = ()
    function: tuple[str, ...] = ()
    is_test: bool = False

    def inside(self, statement: Statement) -> "Place":
        scope = (*self.scope, statement.name) if statement.name else self.scope
        function = self.function or (scope if statement.kind == "function" else ())
        return Place(self.path, scope, function, self.is_test or statement.is_test)


@dataclass(eq=False)
class Hunk:
    """One difference. Where only the head of a statement differs, `old` and `new` have it without its blocks."""

    place: Place
    role: Role
    old: list[Statement]
    new: list[Statement]
    old_text: str
    new_text: str
    undo: list[Splice]
    origin: str = field(default="", repr=False)
    """The whole text in which the `old` statements are."""
    parts: tuple["Hunk", ...] = ()
    """The hunks that were joined to make this one."""

    @cached_property
    def old_words(self) -> set[str]:
        return {word for statement in self.old for word in WORD.findall(statement.code)}

    @cached_property
    def new_words(self) -> set[str]:
        return {word for statement in self.new for word in WORD.findall(statement.code)}

    @property
    def start(self) -> int:
        return min(splice.start for splice in self.undo)

    def joined(self, later: "Hunk") -> "Hunk":
        return replace(
            self,
            old=[*self.old, *later.old],
            new=[*self.new, *later.new],
            old_text="\n".join(filter(None, [self.old_text, later.old_text])),
            new_text="\n".join(filter(None, [self.new_text, later.new_text])),
            undo=[*self.undo, *later.undo],
            parts=(*(self.parts or [self]), *(later.parts or [later])),
        )


def walk(block: Iterable[Statement], place: Place) -> Iterator[tuple[Statement, Place]]:
    """Each statement that has an effect, at any depth, with the place that is inside it."""
    for statement in block:
        if statement.kind != "inert":
            yield statement, place.inside(statement)
            for inner in statement.blocks:
                yield from walk(inner, place.inside(statement))


def flattened(block: Iterable[Statement]) -> list[Statement]:
    return [statement for statement, _ in walk(block, Place(""))]


def undone(text: str, hunks: Iterable[Hunk]) -> str:
    """The new version's text with these hunks undone."""
    parts, at = [], 0
    for start, end, old in sorted((splice for hunk in hunks for splice in hunk.undo), key=lambda splice: splice[:2]):
        parts += [text[at:start], old]
        at = max(at, end)
    return "".join([*parts, text[at:]])


def line_hunks(path: str, old_text: str, new_text: str) -> Iterator[Hunk]:
    """The runs of changed lines, for a file that has no outline. Each stands as one statement."""
    old, new = split_lines(old_text), split_lines(new_text)
    for first, last, new_first, new_last in changed_ranges(old, new):
        before, after = "".join(old[first:last]), "".join(new[new_first:new_last])
        start = sum(map(len, new[:new_first]))
        sides = [
            [Statement("statement", start, start + len(text), text, text)] if text else [] for text in (before, after)
        ]
        if before.split() != after.split():
            undo = Splice(start, start + len(after), before)
            yield Hunk(Place(path), "statements", sides[0], sides[1], before, after, [undo])


class Comparison:
    """Two texts, whose outlines are compared."""

    def __init__(self, old_text: str, new_text: str) -> None:
        self._old, self._new = old_text, new_text

    def hunks(self, old: Block, new: Block, place: Place) -> list[Hunk]:
        """The differences between two blocks. Those with no unchanged statement between them are one."""
        found: list[Hunk] = []
        may_join = False
        for hunk in self._block(old, new, place):
            is_run = hunk is not None and hunk.role == "statements"
            if hunk and is_run and may_join and found[-1].place == hunk.place:
                found[-1] = found[-1].joined(hunk)
            elif hunk:
                found.append(hunk)
            may_join = is_run
        return found

    def _block(self, old: Block, new: Block, place: Place) -> Iterator[Hunk | None]:
        """None stands for code that is unchanged. Defs and imports are matched apart from the other statements."""

        def sort_of(statement: Statement) -> str:
            if statement.kind in _DEFS and statement.name:
                return "def"
            is_import = all(each.kind == "import" or each.blocks for each in flattened([statement]))
            return "import" if is_import and not place.function and _has_import(statement) else statement.kind

        def having(block: Block, *sorts: str) -> list[Statement]:
            return [statement for statement in block if statement.kind != "inert" and sort_of(statement) in sorts]

        others = ("statement", "compound", *_DEFS, *(["import"] if place.function else []))
        yield from self._sequence(having(old, *others), having(new, *others), old, new, place)
        yield None
        yield from self._defs(having(old, "def"), having(new, "def"), new, place)
        if not place.function:
            yield from self._imports(having(old, "import"), having(new, "import"), new, place)

    def _sequence(self, old: Block, new: Block, all_old: Block, all_new: Block, place: Place) -> Iterator[Hunk | None]:
        for tag, i, old_end, j, new_end in _aligned([each.code for each in old], [each.code for each in new]):
            if tag == "equal":
                yield None
                continue
            for gone, come in self._paired(old[i:old_end], new[j:new_end]):
                if len(gone) == len(come) == 1 and self._can_enter(gone[0], come[0]):
                    yield from self._entered(gone[0], come[0], place)
                elif come:
                    yield self._replaced(gone, come, place, "statements")
                else:
                    follows = i > 0 and j > 0 and all_old.index(old[i - 1]) + 1 == all_old.index(gone[0])
                    if follows or j == len(new):
                        yield self._removed(gone, place, "statements", after=new[j - 1 : j] if follows else all_new)
                    else:
                        yield self._removed(gone, place, "statements", before=new[j:])
                i, j = i + len(gone), j + len(come)

    def _paired(self, old: Block, new: Block) -> Iterator[tuple[Block, Block]]:
        """Split a run of changed statements at those that are two versions of one compound statement."""
        for tag, i, old_end, j, new_end in _aligned(*([each.head or each.code for each in run] for run in (old, new))):
            gone, come = old[i:old_end], new[j:new_end]
            if len(gone) == len(come):
                yield from (([one], [other]) for one, other in zip(gone, come, strict=True))
            elif tag != "equal":
                yield gone, come

    def _can_enter(self, old: Statement, new: Statement) -> bool:
        """Whether two statements are alike enough, and so laid out, that their blocks can be compared."""
        if not old.blocks or len(old.blocks) != len(new.blocks) or not all((*old.blocks, *new.blocks)):
            return False
        sides = ((self._old, old), (self._new, new))
        if any(_line_before(text, block[0].start).strip() for text, each in sides for block in each.blocks):
            return False
        inner = [{each.code for block in side.blocks for each in block} for side in (old, new)]
        return old.head == new.head or bool(old.name) or not inner[0].isdisjoint(inner[1])

    def _entered(self, old: Statement, new: Statement, place: Place) -> Iterator[Hunk | None]:
        inside = place.inside(new)
        yield None if old.head == new.head else self._head(old, new, inside)
        for old_block, new_block in zip(old.blocks, new.blocks, strict=True):
            yield from self._block(old_block, new_block, inside)

    def _head(self, old: Statement, new: Statement, place: Place) -> Hunk:
        pairs = zip(_outside_blocks(old), _outside_blocks(new), strict=True)
        indents = _indent(self._old, old.start), _indent(self._new, new.start)
        undo = []
        for (old_start, old_end), (start, end) in pairs:
            # The space before a block is the new block's indentation, which stays.
            was, now = self._old[old_start:old_end].rstrip(), self._new[start:end].rstrip()
            undo.append(Splice(start, start + len(now), _reindented(was, *indents)))
        old_text, new_text = " ".join(each.text for each in undo), " ".join(self._new[s:e] for s, e, _ in undo)
        old, new = (each._replace(code=each.head, blocks=(), end=each.blocks[0][0].start - 1) for each in (old, new))
        role: Role = "signature" if new.kind in _DEFS and new.name else "statements"
        return Hunk(place, role, [old], [new], old_text.strip(), new_text.strip(), undo, self._old)

    def _defs(self, old: Block, new: Block, all_new: Block, place: Place) -> Iterator[Hunk | None]:
        gone, come = _unmatched(old, new), _unmatched(new, old)
        for statement in come:
            former = next((each for each in gone if (each.name, each.kind) == (statement.name, statement.kind)), None)
            if former is None:
                yield self._replaced([], [statement], place, "added")
                continue
            gone.remove(former)
            if self._can_enter(former, statement):
                yield from self._entered(former, statement, place)
            else:
                yield self._replaced([former], [statement], place.inside(statement), "statements")
            yield None
        for statement in gone:
            names = {each.name for each in old[old.index(statement) + 1 :]}
            later = [each for each in new if each.name in names]
            yield self._removed([statement], place, "removed", before=later, after=all_new)

    def _imports(self, old: Block, new: Block, all_new: Block, place: Place) -> Iterator[Hunk]:
        for statement in _unmatched(new, old):
            yield self._replaced([], [statement], place, "import")
        for statement in _unmatched(old, new):
            earlier = {each.code for each in old[: old.index(statement)]}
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
        if before:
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


def _aligned(old: list[str], new: list[str]) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, old, new, autojunk=False).get_opcodes()


def _unmatched(block: Block, other: Block) -> list[Statement]:
    codes = {each.code for each in other}
    return [each for each in block if each.code not in codes]


def _has_import(statement: Statement) -> bool:
    return any(each.kind == "import" for each in flattened([statement]))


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
