"""Changes that put one expression in the place of another."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

import libcst as cst

from falsify.languages.model import Span
from falsify.languages.pyast.trees import Substitutions, changed
from falsify.languages.python.cst.fragments import printed, read_expression, rewrite
from falsify.languages.python.model import Rewrite
from falsify.languages.source import Source


def _expression(
    source: Source, old: ast.AST, substitutions: Substitutions, build: Callable[[], Any], focus: Span | None = None
) -> Rewrite:
    """Puts what `build` gives in place of `old`: bare, then in parentheses, then in two pairs.

    The second pair is for a call's sole generator, whose span takes in the call's own parentheses.
    """

    def codes() -> Iterator[tuple[Span, str]]:
        node = build()
        yield source.span(old), printed([node])
        for _ in range(2 if isinstance(node, cst.BaseExpression) else 0):
            node = node.with_changes(lpar=[cst.LeftParen(), *node.lpar], rpar=[*node.rpar, cst.RightParen()])
            yield source.span(old), printed([node])

    return rewrite(source, substitutions, codes, focus)


def replace_expression(source: Source, old: ast.AST, new: ast.AST, code: str) -> Rewrite:
    """`code` is the text of `new`."""

    def build() -> Any:
        if isinstance(new, ast.Starred | ast.Slice):  # these cannot be parsed outside brackets
            return read_expression(f"_[\n{code}\n]").slice[0].slice
        return read_expression(code)

    return _expression(source, old, {old: [new]}, build)


def keep_else_arm(source: Source, node: ast.IfExp) -> Rewrite:
    """`a if c else b` becomes `b`."""
    return _expression(source, node, {node: [node.orelse]}, lambda: read_expression(source.code(node)).orelse)


def delete_operand(source: Source, operation: ast.BoolOp, operand: Any) -> Rewrite:
    kept = [value for value in operation.values if value is not operand]
    position = operation.values.index(operand)

    def drop(node: Any, last: int) -> Any:
        # libcst nests `a or b or c` to the left.
        if position == last:
            return node.left
        return node.right if last == 1 else node.with_changes(left=drop(node.left, last - 1))

    return _expression(
        source,
        operation,
        {operation: [changed(operation, values=kept) if len(kept) > 1 else kept[0]]},
        lambda: drop(read_expression(source.code(operation)), len(kept)),
        source.span(operand),
    )


def delete_filter(source: Source, clause: ast.comprehension, test: Any) -> Rewrite:
    """A comprehension loses one `if`."""
    whole: Any = source.index.parents[clause][0]
    position = clause.ifs.index(test)

    def drop(loop: Any, skipped: int) -> Any:
        if skipped:
            return loop.with_changes(inner_for_in=drop(loop.inner_for_in, skipped - 1))
        return loop.with_changes(ifs=[*loop.ifs[:position], *loop.ifs[position + 1 :]])

    def build() -> Any:
        node = read_expression(source.code(whole))
        return node.with_changes(for_in=drop(node.for_in, whole.generators.index(clause)))

    return _expression(source, whole, {test: []}, build, source.span(test))
