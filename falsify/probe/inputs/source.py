"""What the search needs to know of a file's syntax."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from importlib.util import decode_source
from typing import NamedTuple

from .values import is_atom


class Function(NamedTuple):
    """A function that is not within another. Its lines count from 1, and include its decorators."""

    node: ast.FunctionDef | ast.AsyncFunctionDef
    classes: tuple[str, ...]
    first: int
    last: int


class Source:
    """`path` is absolute, and `data` has no probes."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.lines = path, lines_of(data)
        self.tree = ast.parse("\n".join(self.lines))
        self.functions = list(_functions(self.tree, ()))
        self.names = {
            (each.first, each.node.name): ".".join([*each.classes, each.node.name]) for each in self.functions
        }
        """The dotted name of each function, by what its code object has as the first line and the name."""

    def changed(self, other: list[str]) -> tuple[int, int]:
        """How many lines another version has in common with this one at the start, and at the end."""
        head = _common(self.lines, other)
        return head, _common(self.lines[head:][::-1], other[head:][::-1])

    def function_around(self, other: list[str]) -> Function | None:
        """The function whose body may hold all that differs in another version."""
        head, tail = self.changed(other)
        around = (each for each in self.functions if each.first <= head <= each.last)
        return next((each for each in around if len(self.lines) - tail <= each.last), None)


def lines_of(data: bytes) -> list[str]:
    return decode_source(data).split("\n")


def literals(tree: ast.AST, lines: range | None = None) -> list[object]:
    """The constants on some lines, or on all, without the docstrings."""
    prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in prose)
    return [node.value for node in constants if is_atom(node.value) and (lines is None or node.lineno in lines)]


def _common(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(one), len(other)))


def _functions(parent: ast.AST, classes: tuple[str, ...]) -> Iterator[Function]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = min(each.lineno for each in (node, *node.decorator_list))
            yield Function(node, classes, first, node.end_lineno or first)
        elif not isinstance(node, ast.expr):
            yield from _functions(node, (*classes, node.name) if isinstance(node, ast.ClassDef) else classes)
