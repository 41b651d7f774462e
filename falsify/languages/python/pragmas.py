"""The lines that `# pragma: no mutate` keeps from being mutated, in the forms that mutmut knows."""

import io
import re
import tokenize
from collections.abc import Iterator
from typing import NamedTuple

_PRAGMA = re.compile(r"#\s*pragma:.*?\bno mutate\b[:\s]*(block\b|start\b|end\b)?")
_LAYOUT = (tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


class _Logical(NamedTuple):
    """A simple statement's lines, or those of a compound statement's header."""

    first: int
    last: int
    indent: int


class _Pragma(NamedTuple):
    form: str | None
    line: int
    indent: int


def silenced_lines(text: str) -> set[int]:
    """`text` must parse, and have LF endings."""
    if "no mutate" not in text:
        return set()
    logicals, pragmas = _scan(text)
    end = text.count("\n") + 1
    lines: set[int] = set()
    for place, pragma in enumerate(pragmas):
        owner = next((each for each in logicals if each.first <= pragma.line <= each.last), None)
        first = last = pragma.line
        if owner and owner.last == pragma.line:
            first = owner.first
        if pragma.form == "start":
            last = next((later.line for later in pragmas[place:] if later.form == "end"), end)
        elif pragma.form == "block":
            last = next(_lines_outside(logicals, pragma, owner), end + 1) - 1
        lines.update(range(first, last + 1))
    return lines


def _lines_outside(logicals: list[_Logical], pragma: _Pragma, owner: _Logical | None) -> Iterator[int]:
    """On a header the pragma covers the block below, and on a line of its own the rest of the block that it is in."""
    following = [each for each in logicals if each.first > pragma.line]
    depth = owner.indent + 1 if owner else pragma.indent
    return (each.first for each in following if each.indent < depth)


def _scan(text: str) -> tuple[list[_Logical], list[_Pragma]]:
    logicals, pragmas = [], []
    start: tuple[int, int] | None = None
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT:
            if found := _PRAGMA.search(token.string):
                pragmas.append(_Pragma(found[1], *token.start))
        elif token.type == tokenize.NEWLINE and start:
            logicals.append(_Logical(start[0], token.start[0], start[1]))
            start = None
        elif token.type not in _LAYOUT:
            start = start or token.start
    return logicals, pragmas
