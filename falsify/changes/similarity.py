"""How alike two pieces of code are, as lists of words. It knows no language, so a run must confirm what it suggests."""

import keyword
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from falsify.languages.diff import changed_ranges

Words = tuple[str, ...]
Renames = Mapping[str, str]

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
# An attribute keeps its dot, which tells it from a variable of the same name. Brackets and separators say little.
_WORD = re.compile(rf"{_STRING}|(?:\.\s*)?[\w$]+|[^\w\s()\[\]{{}},;:]+")
_COMMON = frozenset([*keyword.kwlist, "self", "this", "nil", "null", "undefined", "true", "false", "len", "isinstance"])
_OPPOSITES = {"!=": "==", "!==": "===", ">=": "<", "<=": ">", "or": "and", "||": "&&"}
_LONGEST = 80


@lru_cache(maxsize=1 << 14)
def words(code: str) -> Words:
    """The names, literals and operators in some code. Strings are given in double quotes."""
    return tuple(f'"{word[1:-1]}"' if word[0] in "'\"" else "".join(word.split()) for word in _WORD.findall(code))


def is_name(word: str) -> bool:
    return word not in _COMMON and re.fullmatch(r"\.?(?!\d)[\w$]+", word) is not None


def names(code: Words) -> set[str]:
    return {word.lstrip(".") for word in code if is_name(word)}


def ratio(one: Words, other: Words) -> float:
    """From 0 to 1: how much of the two, or of the start of long ones, is the same and in the same order."""
    if one == other:
        return 1
    first, second = ([word.lstrip(".") for word in code[:_LONGEST]] for code in (one, other))
    return min(SequenceMatcher(None, first, second, autojunk=False).ratio(), 0.99)


def overlap(one: Words, other: Words) -> float:
    """As `ratio`, in any order. It is quick on long code."""
    return 2 * sum((Counter(one) & Counter(other)).values()) / (len(one) + len(other) or 1)


def contains(whole: Words, part: Words) -> bool:
    return any(whole[at : at + len(part)] == part for at in range(len(whole)))


def has_operand(whole: Words, part: Words) -> bool:
    """Whether the condition `whole` is `part` joined to something by `and` or `or`."""
    joined = ("and", "or", "&&", "||")
    padded = ("and", *whole, "and")
    return whole != part and any(
        padded[at : at + len(part)] == part and padded[at - 1] in joined and padded[at + len(part)] in joined
        for at in range(1, len(padded) - len(part))
    )


def may_be_opposite(one: Words, other: Words) -> bool:
    """Whether two conditions differ in nothing but negations, as `a is None` and `a is not None` do."""
    return one != other and without_negations(one) == without_negations(other)


def without_negations(code: Words) -> Words:
    """A form that a condition shares with its opposite."""
    return tuple(_OPPOSITES.get(word, word) for word in code if word not in ("not", "!"))


def are_related(name: str, other: str) -> bool:
    """Whether two names share a part, as `port` and `portOf` do."""
    first, second = ({*map(str.lower, re.findall(r"[A-Z]?[^\WA-Z_]+|[A-Z]+", one))} for one in (name, other))
    return any(len(part) > 2 for part in (first & second) - {"test", "tests", "get", "set", "the", "should"})


@lru_cache(maxsize=256)
def renames(old: Words, new: Words) -> Renames:
    """Each name that only `old` has, to the name that only `new` has and that stands in its places."""
    gone, added = ({*filter(is_name, set(one).difference(other))} for one, other in ((old, new), (new, old)))
    if not gone or not added:
        return {}
    masked = [["?" if word in odd else word for word in code] for code, odd in ((old, gone), (new, added))]
    votes = Counter(pair for at, to in aligned(*masked) if (pair := (old[at], new[to]))[0] in gone)
    found: dict[str, str] = {}
    for (name, other), _ in votes.most_common():
        if name not in found and other not in found.values() and (name[0] == ".") == (other[0] == "."):
            found[name] = other
    return found


def aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The places of the items that two lists have in common."""
    at = to = 0
    for start, end, _, last in [*changed_ranges(old, new), (len(old), 0, 0, 0)]:
        yield from zip(range(at, start), range(to, len(new)), strict=False)
        at, to = end, last


def renamed(code: Words, changes: Renames) -> Words:
    return tuple(changes.get(word, word) for word in code) if changes else code


def renamed_text(code: str, changes: Renames) -> str:
    return _WORD.sub(lambda word: changes.get(word[0], word[0]), code)


def is_renaming(old: Words, new: Words) -> bool:
    """Whether two pieces of code differ only in names that were changed throughout."""
    return len(old) == len(new) and renamed(old, renames(old, new)) == new
