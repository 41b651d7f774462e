"""From an operator's version of a node to the smallest edit that says the same."""

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from falsify.languages.python import syntax
from falsify.languages.python.generate import operators
from falsify.languages.python.trees import Index, arguments, fields, same
from falsify.languages.source import Source

_STATEMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Break, ast.Continue, ast.Match)
# No operator changes these themselves, and a large table is slow to parse.
_INERT = (ast.Attribute, ast.Dict, ast.JoinedStr, ast.List, ast.Set, ast.Slice, ast.Starred, ast.Subscript, ast.Tuple)
# Changing the arguments of these only raises TypeError.
STRICT_CALLS = ("isinstance", "issubclass", "len")
_DEEPEST = 200  # libcst's parser is recursive, and ends the process if it runs out of stack


class Variant(NamedTuple):
    """`node` is written as `old` in a spec and becomes `new`, or goes if that is None. They first differ on `line`."""

    node: Any
    old: str
    new: str | None
    line: int
    key: ast.AST | None = None
    """Where `node` is the value of a dict's item, the key with which the item begins."""


def is_mutable(node: ast.AST, index: Index) -> bool:
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", None) not in STRICT_CALLS
    if isinstance(node, ast.expr):
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        return is_read and not isinstance(node, _INERT) and index.is_code(node)
    return isinstance(node, _STATEMENTS)


def changes(source: Source, node: Any) -> Iterator[Variant]:
    is_statement = isinstance(node, ast.stmt)
    code = _code(source, node)
    if len(code) > _DEEPEST and _is_too_deep(node):
        return
    for variant in operators.variants(code, is_statement):
        mutated = Source(source.path, variant)
        if not mutated.parses:
            continue
        statement: Any = mutated.tree.body[0]
        new = statement if is_statement else statement.value
        if same(node, new) or _repeats_guard(node, new):
            continue
        old, new = _narrowed(node, new)
        if gone := _missing_member(old, new):
            if isinstance(old, ast.Call):
                yield Variant(gone, snippet(source, gone), None, gone.lineno)
            else:
                yield Variant(old, syntax.unparse(old), syntax.unparse(new), gone.pattern.lineno)
        else:
            pairs = zip(_code(source, old).split("\n"), _code(mutated, new).split("\n"), strict=False)
            line = old.lineno + next((place for place, (a, b) in enumerate(pairs) if a != b), 0)
            yield Variant(old, snippet(source, old), snippet(mutated, new), line)


def snippet(source: Source, node: ast.AST) -> str:
    """The code as its author spelt it, unless that would not fit on a command line."""
    code = _code(source, node)
    return code if code.isprintable() else syntax.unparse(node)


def _code(source: Source, node: ast.AST) -> str:
    # Before Python 3.12, positions inside an f-string may point at other code.
    is_quoted = any(isinstance(above, ast.JoinedStr) for above, _ in source.index.ancestry(node))
    return syntax.unparse(node) if is_quoted or isinstance(node, ast.Match) else source.code(node)


def _is_too_deep(node: ast.AST) -> bool:
    level, depth = [node], 0
    while level and depth <= _DEEPEST:
        depth += 1 + max((len(each.values) for each in level if isinstance(each, ast.BoolOp)), default=0)
        level = [child for each in level for child in ast.iter_child_nodes(each)]
    return bool(level)


def _repeats_guard(old: ast.AST, new: ast.AST) -> bool:
    """Whether this forces a conditional expression into its `else` arm, as deleting its guard does."""
    if not (isinstance(old, ast.IfExp) and isinstance(new, ast.IfExp) and isinstance(new.test, ast.BoolOp)):
        return False
    return isinstance(new.test.op, ast.And) and getattr(new.test.values[-1], "value", None) is False


def _narrowed(old: Any, new: Any) -> tuple[Any, Any]:
    """The innermost pair of nodes that holds the whole difference."""
    while type(old) is type(new) and isinstance(old, ast.Call | ast.Assign | ast.AnnAssign | ast.Lambda):
        pairs = [pair for name in fields(old) for pair in _paired(getattr(old, name), getattr(new, name))]
        differing = [(a, b) for a, b in pairs if not (same(a, b) if isinstance(a, ast.AST) else a == b)]
        if len(differing) != 1 or not isinstance(differing[0][0], ast.expr | ast.keyword):
            break
        old, new = differing[0]
    return old, new


def _paired(old: Any, new: Any) -> list[tuple[Any, Any]]:
    return list(zip(old, new, strict=True)) if isinstance(old, list) and len(old) == len(new) else [(old, new)]


def _missing_member(old: Any, new: Any) -> Any:
    """The argument or case that `new` lacks, if that is how they differ."""
    if type(old) is not type(new) or not isinstance(old, ast.Call | ast.Match):
        return None
    before, after = (each.cases if isinstance(each, ast.Match) else arguments(each) for each in (old, new))
    if len(before) != len(after) + 1 or (isinstance(old, ast.Call) and not same(old.func, new.func)):
        return None
    for place, member in enumerate(before):
        if all(map(same, [*before[:place], *before[place + 1 :]], after)):
            return member
    return None
