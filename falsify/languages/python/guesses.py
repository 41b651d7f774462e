"""The structural edits that might turn one version of a Python file into another.

A guess need not be right. The caller applies each, and keeps one only if it gives the same syntax tree.
"""

import ast
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from falsify.languages.pyast import syntax, trees
from falsify.languages.source import Source
from falsify.model.forms import EditKind

Nodes = Sequence[ast.AST]
_Found = tuple[EditKind, tuple[str, ...], Any]
"""A kind of edit, its snippets, and the node at which it is made."""


class Guess(NamedTuple):
    """An edit, and the first and last of the old lines at which it is made."""

    kind: EditKind
    args: tuple[str, ...]
    line: int
    end_line: int


def guesses(old: Source, new: Source) -> Iterator[Guess]:
    """Those that say most of the intent come first. There are none unless both versions are Python that parses."""
    if old.python and old.parses and new.parses:
        for kind, args, node in _guesses(_differences(old.tree, new.tree)):
            yield Guess(kind, args, node.lineno, node.end_lineno)


def _differences(old: ast.AST, new: ast.AST) -> list[tuple[Nodes, Nodes]]:
    """Runs of old nodes and the new ones in their place, each of which holds the whole change. Innermost first."""
    found: list[tuple[Nodes, Nodes]] = []
    while type(old) is type(new):
        pairs = [(_listed(getattr(old, name, None)), _listed(getattr(new, name, None))) for name in trees.fields(old)]
        differing = [(olds, news) for olds, news in pairs if list(map(_dump, olds)) != list(map(_dump, news))]
        if len(differing) != 1 or not all(isinstance(node, ast.AST) for side in differing[0] for node in side):
            break
        olds, news = differing[0]
        for end in (0, -1):
            while olds and news and _dump(olds[end]) == _dump(news[end]):
                del olds[end], news[end]
        found.append((olds, news))
        if len(olds) != 1 or len(news) != 1:
            break
        old, new = olds[0], news[0]
    return [(olds, news) for olds, news in reversed(found) if olds and all(hasattr(node, "lineno") for node in olds)]


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list) else [] if value is None else [value]


def _dump(value: object) -> str:
    return ast.dump(value) if isinstance(value, ast.AST) else repr(value)


def _code(nodes: Nodes) -> str:
    return "\n".join(syntax.unparse(node).strip() for node in nodes)


def _guesses(differences: list[tuple[Nodes, Nodes]]) -> Iterator[_Found]:
    inner = [node for olds, _ in differences[:2] for node in olds]
    for node in inner:
        tests = [node.test] if isinstance(node, ast.If | ast.IfExp | ast.Assert) else []
        tests += [test for clause in getattr(node, "generators", ()) for test in clause.ifs]
        tests += [case.guard for case in getattr(node, "cases", ()) if case.guard]
        yield from (("delete_guard", (_code([test]),), test) for test in tests)
    for olds, news in differences[:2]:
        yield from _removals(olds, news)
        if len(olds) == len(news) > 1:
            yield "swap", (_code(olds[:1]), _code(olds[-1:])), olds[0]
    if len(differences) > 1 and len(differences[0][0]) > 1:
        [old], [new] = differences[1]
        if isinstance(new, trees.FUNCTIONS) and isinstance(end := new.body[-1], ast.Return):
            yield "stub", (_code([end.value]) if end.value else "None",), old
    # A lone name or number makes a poor anchor, and says little to a reader.
    telling = [pair for pair in differences if not isinstance(pair[0][0], ast.Name | ast.Constant)]
    for olds, news in [*telling[:1], *differences[:1], *telling[1:3]]:
        if not any(isinstance(node, trees.DEFS) for node in olds):
            yield "replace", (_code(olds), _code(news)), olds[0]


def _removals(olds: Nodes, news: Nodes) -> Iterator[_Found]:
    first = olds[0]
    if isinstance(first, ast.With | ast.AsyncWith | ast.If):
        yield "unwrap", (_header(first),), first
    for handler in [first] if isinstance(first, ast.ExceptHandler) else getattr(first, "handlers", ()):
        yield "unwrap", (_header(handler),), first
        yield "delete", (_header(handler),), handler
    if isinstance(first, ast.BoolOp):
        yield from (("delete", (_code([value]),), value) for value in first.values)
    if isinstance(first, ast.Dict):
        for key, value in zip(first.keys, first.values, strict=True):
            yield "delete", (_code([ast.Dict([key], [value])])[1:-1],), value
    if all(isinstance(node, ast.Pass) for node in news):
        yield "delete", (_code(olds),), first
        yield "delete", (f"@{_code(olds)}",), first


def _header(node: ast.AST) -> str:
    return _code([node]).partition("\n")[0].removesuffix(":")
