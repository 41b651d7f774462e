"""Finding a snippet in a tree. Nothing here changes anything."""

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from falsify.languages.choosing import matches_elsewhere, not_found, pick, quoted, where
from falsify.languages.pyast.trees import Index, fields, is_ellipsis, operands
from falsify.languages.python import scopes
from falsify.languages.python.model import Match
from falsify.languages.python.snippets import Item, Snippet
from falsify.languages.source import Source
from falsify.model import Edit

_OPEN_LISTS = frozenset({"args", "bases", "body", "elts", "finalbody", "items", "orelse"})


def _is_rest(pattern: Any) -> bool:
    """Whether this member of a list stands for any number of members."""
    if isinstance(pattern, tuple):
        return pattern[0] is None and is_ellipsis(pattern[1])
    if isinstance(pattern, ast.withitem):
        return is_ellipsis(pattern.context_expr) and pattern.optional_vars is None
    if isinstance(pattern, ast.keyword):
        return pattern.arg is None and is_ellipsis(pattern.value)
    return is_ellipsis(pattern.value if isinstance(pattern, ast.Expr) else pattern)


def fits(pattern: Any, node: Any) -> bool:
    """Whether `node` is the code that `pattern` describes."""
    if is_ellipsis(pattern):
        return isinstance(node, ast.expr)
    if type(pattern) is not type(node):
        return False
    if isinstance(pattern, list | tuple):
        return len(pattern) == len(node) and all(map(fits, pattern, node))
    if not isinstance(pattern, ast.AST):
        return bool(pattern == node)
    if isinstance(pattern, ast.BoolOp):
        return fits(pattern.op, node.op) and fits_list(operands(pattern), operands(node))
    if isinstance(pattern, ast.Dict):
        return fits_list(_items(pattern), _items(node))
    if isinstance(pattern, ast.Call):
        return fits(pattern.func, node.func) and _fits_arguments(pattern, node)
    for name in fields(pattern):
        wanted, found = getattr(pattern, name, None), getattr(node, name, None)
        # A snippet need not repeat a def's decorators.
        if name == "decorator_list" and not wanted:
            continue
        if not (fits_list if name in _OPEN_LISTS and isinstance(wanted, list) else fits)(wanted, found):
            return False
    return True


def _items(node: ast.Dict) -> list[Item]:
    return list(zip(node.keys, node.values, strict=True))


def _fits_arguments(pattern: ast.Call, call: ast.Call) -> bool:
    if not fits_list(pattern.args, call.args):
        return False
    if not any(map(_is_rest, [*pattern.args, *pattern.keywords])):
        return fits(pattern.keywords, call.keywords)
    named = [keyword for keyword in pattern.keywords if not _is_rest(keyword)]
    return all(any(fits(wanted, found) for found in call.keywords) for wanted in named)


def _ends(patterns: Sequence[Any], nodes: Sequence[Any], start: int) -> Sequence[int]:
    """Each place at which a run that begins at `start` and fits the patterns can end, nearest first."""
    ends: Sequence[int] = [start]
    for pattern in patterns:
        if _is_rest(pattern):
            ends = range(ends[0], len(nodes) + 1)
        else:
            ends = [end + 1 for end in ends if end < len(nodes) and fits(pattern, nodes[end])]
        if not ends:
            break
    return ends


def fits_list(patterns: Any, nodes: Any) -> bool:
    return len(nodes) in _ends(patterns, nodes, 0)


def expressions(pattern: ast.expr | None, index: Index) -> list[Match]:
    if pattern is None:
        return []
    nodes = index.of(ast.expr) if is_ellipsis(pattern) else index.like(pattern)
    found = [node for node in nodes if fits(pattern, node) and index.is_code(node)]
    return [Match("expression", (node,)) for node in found]


def statements(patterns: Sequence[ast.stmt], index: Index) -> list[Match]:
    """Runs of statements. A `...` between two statements takes as few as it can, and one at the end takes the rest."""
    if not patterns:
        return []
    found = []
    for first in index.of(ast.stmt) if _is_rest(patterns[0]) else index.like(patterns[0]):
        if first in index.parents and (_is_rest(patterns[0]) or fits(patterns[0], first)):
            block = index.block(first)
            start = block.index(first)
            if ends := _ends(patterns, block, start):
                run = block[start : ends[-1 if _is_rest(patterns[-1]) else 0]]
                found.append(Match("statements", tuple(run)))
    return found


def parts(snippet: Snippet, index: Index) -> list[Match]:
    """The keyword arguments, dict items and decorators that the snippet describes."""
    found = []
    if keyword := snippet.keyword:
        keywords = [node for node in index.like(keyword) if fits(keyword, node)]
        found += [Match("keyword", (node,)) for node in keywords]
    if item := snippet.item:
        pairs = [pair for node in index.of(ast.Dict) for pair in _items(node) if fits(item, pair)]
        found += [Match("item", (key, value) if key else (value,)) for key, value in pairs]
    if snippet.decorator:
        uses = expressions(snippet.decorator, index)
        found += [use._replace(role="decorator") for use in uses if index.parents[use.nodes[0]][1] == "decorator_list"]
    return found


def handlers(pattern: ast.ExceptHandler, star: bool, index: Index) -> list[ast.ExceptHandler]:
    """A snippet need not repeat a handler's `as` name, or its star."""
    return [
        node
        for node in index.of(ast.ExceptHandler)
        if fits(pattern.type, node.type)
        and pattern.name in (None, node.name)
        and fits_list(pattern.body, node.body)
        and not (star and isinstance(index.parents[node][0], ast.Try))
    ]


def in_order(source: Source, matches: Iterable[Match]) -> list[Match]:
    """Source order, with a match ahead of those inside it."""
    return sorted(matches, key=lambda match: (source.start(match.nodes[0]), -source.end(match.nodes[-1])))


def choose(
    edit: Edit,
    source: Source,
    snippet: str,
    search: Callable[[Index], list[Match]],
    noun: str = "code",
    pool: Callable[[Index], Iterable[ast.AST]] | None = None,
) -> list[Match]:
    """The matches to edit. `pool` gives the nodes in which to seek a near miss, and `noun` says what they are."""
    index = scopes.within(source, edit.scope)
    key = ("matches", edit.kind, edit.args, edit.scope, snippet)
    if found := source.cached(key, lambda: in_order(source, search(index))):
        return pick(edit, source, quoted(snippet), found, lambda match: source.start(match.nodes[0]))

    cause = f"No {noun} in {where(edit)} matches {quoted(snippet)}."
    if edit.scope and (elsewhere := in_order(source, search(source.index))):
        raise matches_elsewhere(source, cause, source.span(*elsewhere[0].nodes))
    nodes = pool(index) if pool else index.of(ast.stmt, ast.expr, ast.keyword, ast.excepthandler)
    spans = [source.span(node) for node in nodes if index.is_code(node)]
    raise not_found(source, cause, snippet, spans)
