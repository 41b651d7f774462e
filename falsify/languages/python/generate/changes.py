"""From an operator's version of a node to the smallest edit that says the same."""

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from falsify.languages.pyast import syntax
from falsify.languages.pyast.trees import Index, arguments, fields, same
from falsify.languages.python.generate import operators
from falsify.languages.source import Source

_STATEMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Break, ast.Continue)
# No operator changes these themselves, and a large table is slow to parse.
_INERT = (ast.Attribute, ast.Dict, ast.JoinedStr, ast.List, ast.Set, ast.Slice, ast.Starred, ast.Subscript, ast.Tuple)
# Changing the arguments of these only raises TypeError.
STRICT_CALLS = ("isinstance", "issubclass", "len")
_DEEPEST = 200  # libcst's parser is recursive, and ends the process if it runs out of stack


class Variant(NamedTuple):
    """`node` is written as `old` in a spec and becomes `new`. They first differ on `line`."""

    node: Any
    old: str
    new: str
    line: int
    is_unwrapping: bool = False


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
        if same(node, new) or _forces_condition(node, new):
            continue
        old, new = _narrowed(node, new)
        if not _drops_argument(old, new):
            pairs = zip(_code(source, old).split("\n"), _code(mutated, new).split("\n"), strict=False)
            line = old.lineno + next((place for place, (a, b) in enumerate(pairs) if a != b), 0)
            yield Variant(old, snippet(source, old), snippet(mutated, new), line)


def snippet(source: Source, node: ast.AST) -> str:
    """The code as its author spelt it, unless that would not fit on a command line."""
    code = _code(source, node)
    return code if code.isprintable() else syntax.unparse(node).strip()


def _code(source: Source, node: ast.AST) -> str:
    # Before Python 3.12, positions inside an f-string may point at other code.
    is_quoted = any(isinstance(above, ast.JoinedStr) for above, _ in source.index.ancestry(node))
    return syntax.unparse(node) if is_quoted else source.code(node)


def _is_too_deep(node: ast.AST) -> bool:
    level, depth = [node], 0
    while level and depth <= _DEEPEST:
        depth += 1 + max((len(each.values) for each in level if isinstance(each, ast.BoolOp)), default=0)
        level = [child for each in level for child in ast.iter_child_nodes(each)]
    return bool(level)


def _forces_condition(old: ast.AST, new: ast.AST) -> bool:
    """Whether this forces a conditional expression into one arm, which is one of the removals."""
    if not (isinstance(old, ast.IfExp) and isinstance(new, ast.IfExp) and isinstance(new.test, ast.BoolOp)):
        return False
    return isinstance(getattr(new.test.values[-1], "value", None), bool)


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


def _drops_argument(old: ast.AST, new: ast.AST) -> bool:
    """Whether `new` is the call without an argument, which is one of the removals."""
    return isinstance(old, ast.Call) and isinstance(new, ast.Call) and len(arguments(new)) < len(arguments(old))
