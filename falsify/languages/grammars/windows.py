"""Parsing only the statements around an edit, so that a mutant costs the same in a file of any length."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from falsify.languages.grammars import defs
from falsify.languages.grammars.finding import LISTS
from falsify.languages.grammars.grammar import HOLE, Grammar
from falsify.languages.grammars.tree import Node, holding, inside, parse, parse_code
from falsify.languages.model import Span
from falsify.languages.splices import Splice, spliced

_LONG_LIST = 1000
"""In a list of more characters than this, a few items are parsed in place of the statement that holds them."""


class Reparsed(NamedTuple):
    """A part of a file after an edit. An offset in the file is one in `root` plus `shift`."""

    root: Node
    shift: int
    span: Span
    """The part of the edited file that `root` has."""
    has_new_errors: bool


def after(grammar: Grammar, text: str, splices: Sequence[Splice]) -> Reparsed:
    """The tree of the code around the splices, once they are made. That is the whole file if no less will do."""
    root = parse(grammar, text)
    start, end = min(each.start for each in splices), max(each.end for each in splices)
    for run in _runs_around(grammar, root, start, end):
        if found := _in_context(grammar, run):
            context, errors = found
            first, last = run[0].start, run[-1].end
            code = spliced(text[first:last], [each.shifted(-first) for each in splices])
            part = _parse_part(grammar, context.replace(HOLE, code))
            return Reparsed(part, first - context.index(HOLE), (first, first + len(code)), len(part.errors) > errors)
    whole = parse(grammar, spliced(text, splices))
    return Reparsed(whole, 0, whole.span, len(whole.errors) > len(root.errors))


_parse_part = lru_cache(maxsize=2)(parse_code)


def _runs_around(grammar: Grammar, root: Node, start: int, end: int) -> Iterator[tuple[Node, ...]]:
    """The statements or items that a span touches, with a neighbour on each side, from the innermost block out."""
    innermost = holding(root, start, end)
    for block in (innermost, *innermost.ancestors()):
        if block.kind in grammar.blocks or (block.kind in LISTS and block.end - block.start > _LONG_LIST):
            members = defs.members(block)
            first = max(bisect_right(members, start, key=lambda node: node.end) - 1, 0)
            run = members[first : bisect_left(members, end, key=lambda node: node.start) + 1]
            # A neighbour that does not parse, or is markup, would not read the same elsewhere.
            run = [node for node in run if (start <= node.end and node.start <= end) or _is_sound(node)]
            if run and run[0].start <= start and end <= run[-1].end:
                yield tuple(run)


def _is_sound(node: Node) -> bool:
    return node.kind != "markup" and not node.errors


@lru_cache(maxsize=32)
def _in_context(grammar: Grammar, run: tuple[Node, ...]) -> tuple[str, int] | None:
    """A context in which these nodes read as they do in their file, and the number of errors that they have there."""
    code, wanted = run[0].whole[run[0].start : run[-1].end], _layout(run, run[0].start)
    for context in grammar.statements:
        root, start = parse_code(grammar, context.replace(HOLE, code)), context.index(HOLE)
        found = [node for node in inside(root, start, start + len(code)) if node.is_named]
        if _layout(found, start) == wanted and len(root.errors) == sum(len(node.errors) for node in run):
            return context, len(root.errors)
    return None


def _layout(nodes: Sequence[Node], origin: int) -> list[tuple[str, int, int]]:
    return [(each.kind, each.start - origin, each.end - origin) for node in nodes for each in node.walk()]
