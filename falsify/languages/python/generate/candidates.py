"""A file's mutants: each guard deleted, and each operator applied, apart from noise."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Set
from functools import cache
from typing import Any

from msgspec.structs import replace

from falsify import languages
from falsify.languages.candidate import Candidate
from falsify.languages.python import scopes
from falsify.languages.python.generate import changes
from falsify.languages.python.generate.drops import drops
from falsify.languages.python.generate.noise import noise
from falsify.languages.python.generate.pragmas import silenced_lines
from falsify.languages.python.kinds.delete_guard import conditions
from falsify.languages.python.trees import FUNCTIONS
from falsify.languages.source import exclusively, load, too_deep, unix
from falsify.model import Edit

_WAITING = re.compile(r"sleep|wait|poll|select|recv|timeout|deadline|monotonic|time\(", re.IGNORECASE)
_UNCONDITIONAL = (ast.BinOp, ast.UnaryOp, ast.Attribute, ast.Call, ast.keyword, ast.Subscript, ast.Tuple, ast.List)


def generate(path: str, data: bytes, lines: Set[int] | None = None) -> list[Candidate]:
    """The mutants on `lines`, or on every line, in source order. Raises Stale if the file does not parse."""
    with exclusively():
        try:
            file = _File(path, data, lines)
            found = {(each.edit, each.start): each for each in (*file.guards(), *file.operators())}
        except RecursionError:
            raise too_deep(path) from None
    return sorted(found.values(), key=lambda candidate: (candidate.line, not candidate.is_guard, candidate.start))


class _File:
    def __init__(self, path: str, data: bytes, lines: Set[int] | None) -> None:
        self._source = source = load(path, data)
        self._index = source.index
        self._lines = lines
        self._noise = noise(self._index)
        self._silenced = silenced_lines(unix(source.text))
        self._matches = cache(lambda edit: languages.matches(edit, data))
        self._scope = cache(lambda line: scopes.enclosing(source, line))
        self._spins = cache(self._has_busy_loop)

    def guards(self) -> Iterator[Candidate]:
        tests: list[Any] = [mark.node for mark in conditions(self._index)]
        guards_on = Counter(line for test in tests for line in self._reach(test))
        for test in filter(self._is_wanted, tests):
            owner = self._index.parents[test][0]
            if self._silenced.isdisjoint(_lines_of(test)) and getattr(owner, "lineno", 0) not in self._silenced:
                edit = Edit("delete_guard", (changes.snippet(self._source, test),))
                is_sole = guards_on[test.lineno] == 1
                yield from (replace(each, is_sole_guard=is_sole) for each in self._anchored(edit, test, test.lineno))

    def operators(self) -> Iterator[Candidate]:
        for node in self._index.nodes:
            if not (hasattr(node, "lineno") and self._is_wanted(node)):
                continue
            variants = changes.changes(self._source, node) if changes.is_mutable(node, self._index) else ()
            for target, old, new, line, key in (*variants, *drops(self._source, node)):
                is_silenced = not self._silenced.isdisjoint({line, target.lineno, node.lineno})
                if is_silenced or target in self._noise or (self._lines is not None and line not in self._lines):
                    continue
                edit = Edit("delete", (old,)) if new is None else Edit("replace", (old, new))
                yield from self._anchored(edit, target, line, key)

    def _is_wanted(self, node: ast.AST) -> bool:
        return node not in self._noise and (self._lines is None or not self._lines.isdisjoint(_lines_of(node)))

    def _reach(self, test: Any) -> range:
        """The lines by which someone might name this guard."""
        owner = self._index.parents[test][0]
        return range(min(getattr(owner, "lineno", test.lineno), test.lineno), test.end_lineno + 1)

    def _anchored(self, edit: Edit, node: Any, line: int, key: ast.AST | None = None) -> Iterator[Candidate]:
        """The edit with the `in` and `occurrence` that pick this node. Nothing, if no snippet can name it."""
        start, end = map(self._source.position, self._source.span(key or node, node))
        edit = replace(edit, file=self._source.path, scope=self._scope(node.lineno))
        try:
            places = self._matches(replace(edit, args=(edit.args[0],) * len(edit.args)))
        except (languages.Stale, languages.BadSnippet):
            return
        spans = [((place.line, place.column), (place.end_line, place.end_column)) for place in places]
        if (start, end) not in spans:
            return
        on_line = [span for span in spans if span[0][0] <= start[0] <= span[1][0]]
        yield Candidate(
            self._source.path,
            line,
            start,
            end,
            replace(edit, occurrence=spans.index((start, end)) + 1 if len(spans) > 1 else None),
            rank=on_line.index((start, end)) + 1 if len(on_line) > 1 else None,
            runs_with_line=self._runs_with_line(node),
            may_spin=self._spins(self._outermost(node)),
        )

    def _runs_with_line(self, node: Any) -> bool:
        above = [node, *(each for each, _ in self._index.ancestry(node))]
        depth = next(place for place, each in enumerate(above) if isinstance(each, ast.stmt))
        statement: Any = above[depth]
        is_first = statement.lineno == node.lineno and not self._source.before(self._source.start(statement)).strip()
        is_plain = all(isinstance(each, _UNCONDITIONAL) for each in above[1:depth])
        return is_first and is_plain and not isinstance(statement, ast.Match)

    def _outermost(self, node: ast.AST) -> ast.AST:
        """The function that the node is in, or else its statement in the module."""
        above = [node, *(each for each, _ in self._index.ancestry(node))]
        return next((each for each in reversed(above) if isinstance(each, FUNCTIONS)), above[-2])

    def _has_busy_loop(self, owner: ast.AST) -> bool:
        has_loop = any(isinstance(each, ast.While) for each in ast.walk(owner))
        return has_loop and not _WAITING.search(self._source.code(owner))


def _lines_of(node: Any) -> range:
    return range(node.lineno, node.end_lineno + 1)
