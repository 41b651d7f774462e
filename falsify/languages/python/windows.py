"""A part of a file that can be parsed and compiled alone, so that a mutant costs the same in a file of any length."""

import ast
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from falsify.languages.pyast.trees import DEFS, changed
from falsify.languages.source import Source


class Window(NamedTuple):
    """`source` is the lines of `root`, from `start` to `end`, with padding in front that keeps their numbers.

    Its tree has the file's own nodes. `shift` turns one of its offsets into one of the file's.
    """

    source: Source
    root: ast.AST
    start: int
    end: int
    shift: int


def around(source: Source, start: int, end: int) -> list[Window]:
    """The windows that hold a span, widest first: the file, then a top-level statement, then a member of a class."""
    found = [Window(source, source.tree, 0, len(source.text), 0)]
    block, owner = source.tree.body, None
    while len(found) < 3 and (node := _holder(source, block, start, end)):
        found.append(_window(source, node, owner))
        if not isinstance(node, ast.ClassDef):
            break
        block, owner = node.body, node
    return found


def _lines(source: Source, node: ast.stmt) -> tuple[int, int]:
    return source.line_start(source.line_at(source.start(node))), source.line_start((node.end_lineno or 0) + 1)


def _holder(source: Source, block: Sequence[ast.stmt], start: int, end: int) -> ast.stmt | None:
    place = bisect_right(block, start, key=lambda node: _lines(source, node)[0]) - 1
    node = block[place] if place >= 0 else None
    if not isinstance(node, (*DEFS, ast.Assign, ast.AnnAssign)) or end > _lines(source, node)[1]:
        return None
    first, last = source.span(node)
    after = source.text[last : _lines(source, node)[1]].strip()
    continued = source.text[max(first - len(source.before(first)) - 3, 0) : first].rstrip().endswith("\\")
    return None if source.before(first).strip() or continued or after[:1] not in ("", "#") else node


def _window(source: Source, node: ast.stmt, owner: ast.ClassDef | None) -> Window:
    def compute() -> Window:
        start, end = _lines(source, node)
        heading = f"class {owner.name}:" if owner else ""
        padding = heading + source.newline * (source.line_at(start) - 1)
        part = source.with_text(padding + source.text[start:end])
        top = changed(owner, bases=[], keywords=[], decorator_list=[], type_params=[], body=[node]) if owner else node
        part.tree = ast.Module([top], [])
        return Window(part, node, start, end, start - len(padding))

    return source.cached(("window", node), compute)
