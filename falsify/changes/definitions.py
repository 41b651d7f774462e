"""Pairing the functions and classes of two versions of some files: which stayed, moved, came and went.

A pairing says only that the text is alike. Whether callers still reach a def that moved is for a run to show.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from falsify.changes import similarity
from falsify.changes.similarity import Words
from falsify.languages import Statement

Change = Literal["unchanged", "moved", "renamed", "reworked", "added", "removed"]

_LONG = 40
"""With this many words, a def is known by its body even under an unrelated name."""
_CLOSE_SCORE = 0.05


@dataclass(frozen=True, eq=False)
class Definition:
    """A function or class in one version of a file. `scope` is the names of the defs around it, and then its own."""

    path: str
    scope: tuple[str, ...]
    statement: Statement
    parent: "Definition | None" = None

    @property
    def dotted(self) -> str:
        """Its whole name, as for a spec's `in`."""
        return ".".join(self.scope)

    @property
    def name(self) -> str:
        return self.dotted.rpartition(".")[2]

    @cached_property
    def words(self) -> Words:
        """Its code, without annotations and the defs in it."""
        # The title of a test, as in `it("adds up", ...)`, is its name and may be renamed like one.
        head = [
            re.sub(r"\W", "_", word) if word[0] == '"' and self.dotted.endswith(word[1:-1]) else word
            for word in similarity.words(own_code(self.statement) if self.scope else "")
        ]
        return (*head, *(word for each in _own_statements(self.statement) for word in similarity.words(own_code(each))))


class Pair(NamedTuple):
    """What became of a def. `old` is None if it was added, and `new` if it was removed.

    `moved` has the same name and code, in another file or def. `renamed` differs only in its own name, and `reworked`
    in more than that: both may have moved too. A class is reworked if any of its methods is.
    """

    old: Definition | None
    new: Definition | None
    change: Change
    is_sure: bool = True
    """False if another pairing was about as likely, or if the name and the code both changed."""

    @property
    def is_in_place(self) -> bool:
        """Whether both versions have the def, in the same file and under the same whole name."""
        return bool(self.old and self.new and (self.old.path, self.old.scope) == (self.new.path, self.new.scope))


def definitions(path: str, outline: Sequence[Statement]) -> list[Definition]:
    """The named defs of a file at any depth, each before those inside it."""

    def walk(block: Iterable[Statement], parent: Definition | None) -> Iterator[Definition]:
        for statement in (each for each in block if each.kind != "inert"):
            inside = parent
            if statement.name:
                yield (
                    inside := Definition(path, (*(parent.scope if parent else ()), statement.name), statement, parent)
                )
            for inner in statement.blocks:
                yield from walk(inner, inside)

    return list(walk(outline, None))


def top_level(path: str, outline: Sequence[Statement]) -> Definition:
    """The code of a file that is in no def, as a def with no name. It is paired only with another such."""
    code = "; ".join(each.code for each in outline if each.kind != "inert")
    return Definition(path, (), Statement("class", 0, outline[-1].end if outline else 0, code, "", (tuple(outline),)))


def pair(old: Iterable[Definition], new: Iterable[Definition]) -> list[Pair]:
    """One pair for each new def, in their order, and then one for each removed def.

    A def that is in both versions under one file and name is always paired with itself, so code that was already
    there never stands in for code that went. Give the defs of all the changed files, to see moves between them.
    """
    gone, come = dict.fromkeys(old), dict.fromkeys(new)
    pairs = {each: Pair(None, each, "added") for each in come}

    def join(before: Definition, after: Definition, is_sure: bool = True) -> None:
        pairs[after] = Pair(before, after, _change(before, after), is_sure)
        del gone[before], come[after]

    def join_equal(key: Callable[[Definition], Hashable], only_unique: bool = False) -> None:
        olds, news = _grouped(gone, key), _grouped(come, key)
        for value, group in news.items():
            if not only_unique or len(group) == len(olds[value]) == 1:
                for before, after in zip(olds[value], group, strict=False):
                    join(before, after)

    join_equal(lambda each: (each.path, each.scope, each.statement.code))
    join_equal(lambda each: (each.path, each.scope))
    join_equal(lambda each: (each.scope, each.statement.code), only_unique=True)

    scores = {before: {after: score for after in come if (score := _score(before, after))} for before in gone}
    candidates = [(score, before, after) for before, row in scores.items() for after, score in row.items()]
    for score, before, after in sorted(candidates, key=lambda candidate: -candidate[0]):
        if before in gone and after in come:
            has_rival = sum(other > score - _CLOSE_SCORE for other in scores[before].values()) > 1
            is_same = before.name == after.name or similarity.is_renaming(before.words, after.words)
            join(before, after, is_same and not has_rival)
    return [*pairs.values(), *(Pair(each, None, "removed") for each in gone)]


def own_code(statement: Statement) -> str:
    """A statement without its blocks and its annotations."""
    return statement.untyped_head or statement.head or statement.untyped or statement.code


def _own_statements(statement: Statement) -> Iterator[Statement]:
    for each in (each for block in statement.blocks for each in block):
        if each.kind != "inert" and not each.name:
            yield each
            yield from _own_statements(each)


def _grouped(defs: Iterable[Definition], key: Callable[[Definition], Hashable]) -> dict[Hashable, list[Definition]]:
    groups: defaultdict[Hashable, list[Definition]] = defaultdict(list)
    for each in defs:
        groups[key(each)].append(each)
    return groups


def _change(old: Definition, new: Definition) -> Change:
    if old.statement.code == new.statement.code:
        return "unchanged" if (old.path, old.scope) == (new.path, new.scope) else "moved"
    with_new_name = re.sub(rf"(?<![\w$]){re.escape(old.name)}(?![\w$])", lambda _: new.name, old.statement.code)
    return "renamed" if old.name and with_new_name == new.statement.code else "reworked"


def _score(old: Definition, new: Definition) -> float:
    """How likely it is that `new` is `old`, moved or renamed. 0 if it is not."""
    if bool(old.scope) != bool(new.scope) or old.statement.kind != new.statement.kind:
        return 0
    # A class has few words of its own, so it is known by its methods.
    is_class = old.statement.kind == "class" and bool(old.scope)
    before, after = (similarity.words(each.statement.code) if is_class else each.words for each in (old, new))
    alike = similarity.overlap(before, after)
    if alike < 0.3:
        return 0
    if old.name == new.name:
        return alike + 0.2 + 0.1 * (old.scope == new.scope) if alike >= 0.5 or old.scope == new.scope != () else 0
    if similarity.is_renaming(before, after):
        return (alike + 1) / 2
    is_related = alike >= 0.5 and similarity.are_related(old.name, new.name)
    return alike if is_related or (len(before) >= _LONG and alike >= 0.75) else 0
