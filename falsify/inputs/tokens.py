"""The words, literals and operators on some lines, in any language, and what two versions of them do not share."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

CONNECTIVES = frozenset({"if", "elif", "else", "then", "fi", "for", "in", "return", "pass"})
"""Words that only join parts, each of which has breaks of its own."""
_TOKEN = r"""(?xs) (?P<comment> %s )
    | (?P<literal> [A-Za-z]{0,2} (?: \"\"\".*?\"\"\" | '''.*?'''
        | (?P<quote>["'`]) (?:\\.|(?!(?P=quote))[^\\\n])* (?P=quote) )
      | \d[\w.]* )
    | (?P<operator> \b(?: not\s+in | is\s+not | not | is | and | or )\b | [-+*/%%&|^<>=!~@?]+ )
    | (?P<word> return\s+None(?=[ \t]*(?:\#|\r|\n|$)) | [\w$]+ )
    | (?P<mark> \S )"""
_HASH_COMMENTS = re.compile(_TOKEN % r"(?<![$\w{])\#[^\n]*")
_SLASH_COMMENTS = re.compile(_TOKEN % r"//[^\n]*|/\*.*?\*/")
_TEMPLATE = re.compile(r'(?i)r?fr?"|`')
_FIELD = re.compile(r"\{([^{}]+?)(?:![rsa])?\}")


class Token(NamedTuple):
    """`kind` is `word`, `connective`, `literal`, `operator` or `mark`. `key` is the same for each way to spell it."""

    kind: str
    key: str
    start: int
    end: int


def tokens_of(text: str, span: tuple[int, int], language: str) -> list[Token]:
    found = []
    for match in (_HASH_COMMENTS if language.lower() in ("python", "shell") else _SLASH_COMMENTS).finditer(text, *span):
        kind, key = match.lastgroup or "", match[0]
        key = key.removeprefix("u").replace("'", '"') if kind == "literal" else " ".join(key.split())
        key = "return" if key == "return None" else key
        found += [] if kind == "comment" else [Token("connective" if key in CONNECTIVES else kind, key, *match.span())]
        if kind == "literal" and _TEMPLATE.match(key):  # the code within it counts too
            for field in _FIELD.finditer(text, *match.span()):
                found += tokens_of(text, field.span(1), language)
    return found


def surplus(ours: Sequence[Token], theirs: Sequence[Token]) -> Counter[str]:
    return Counter(token.key for token in ours) - Counter(token.key for token in theirs)


def counterparts(ours: Sequence[Token], theirs: Sequence[Token]) -> Iterator[tuple[Token, Token]]:
    """Each literal, name or operator of one version, with each that may have taken its place in the other."""
    lost, gained = surplus(ours, theirs), surplus(theirs, ours)
    our_places, their_places = _in_context(ours), _in_context(theirs)
    our_triples, their_triples = ({(a, token.key, b) for a, token, b in each} for each in (our_places, their_places))
    for before, token, after in our_places:
        for their_before, other, their_after in their_places:
            kinds = {token.kind, other.kind}
            if token.key == other.key or not (kinds <= {"word", "literal"} or kinds == {"operator"}):
                continue
            shared = (before == their_before) + (after == their_after)
            is_exchanged = token.key in lost and other.key in gained and (shared or "word" not in kinds)
            is_moved = (before, token.key, after) not in their_triples and (before, other.key, after) not in our_triples
            if is_exchanged or (shared == 2 and is_moved and CONNECTIVES.isdisjoint((before, after))):
                yield token, other


def unwrappings(ours: Sequence[Token], theirs: Sequence[Token]) -> Iterator[tuple[int, int, tuple[int, int]]]:
    """Each call that the other version has less often, with the span of an argument that could stand in its place.

    For a method, the call without its object is given too, with an empty span.
    """
    lost = surplus(ours, theirs)
    for place, (name, bracket) in enumerate(pairwise(ours)):
        if name.kind != "word" or name.key not in lost or bracket.key != "(":
            continue
        first, depth, cuts = place, 0, [bracket]
        while first > 1 and ours[first - 1].key == "." and ours[first - 2].kind == "word":
            first -= 2
        for token in ours[place + 1 :]:
            depth += (token.key in ("(", "[", "{")) - (token.key in (")", "]", "}"))
            cuts += [token] if depth == 0 or (depth == 1 and token.key == ",") else []
            if depth == 0:
                if not first or ours[first - 1].key != ".":
                    inner = ((a.end, b.start) for a, b in pairwise(cuts) if a.end < b.start)
                    yield from ((ours[first].start, token.end, span) for span in inner)
                if place and ours[place - 1].key == ".":
                    yield ours[place - 1].start, token.end, (0, 0)
                break


def _in_context(tokens: Sequence[Token]) -> list[tuple[str, Token, str]]:
    keys = ["", *(token.key for token in tokens), ""]
    return [(keys[place], token, keys[place + 2]) for place, token in enumerate(tokens)]
