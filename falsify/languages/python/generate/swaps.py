"""Python's mutants that put other code in a place: mutmut's operators, and a value without its wrapper."""

import ast
from collections.abc import Iterator, Set
from typing import Any

from falsify.languages.candidate import Proposal, SwapKind
from falsify.languages.model import Span
from falsify.languages.pyast.syntax import unparse
from falsify.languages.python.generate import changes
from falsify.languages.python.generate.changes import STRICT_CALLS, Variant, snippet
from falsify.languages.python.generate.proposing import noise_of, propose
from falsify.languages.python.notes import notes_of
from falsify.languages.python.pragmas import silenced_lines
from falsify.languages.source import Source, unix
from falsify.model import Edit

_OPERATIONS = (ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.AugAssign, ast.Break, ast.Continue)


def swaps(source: Source, lines: Set[int] | None) -> Iterator[Proposal]:
    notes, noise, silenced = notes_of(source), noise_of(source), silenced_lines(unix(source.text))
    for node in source.index.nodes:
        is_wanted = hasattr(node, "lineno") and notes.get(node) in (None, "assert") and node not in noise
        if not is_wanted or not source.is_on(source.span(node), lines):
            continue
        variants = changes.changes(source, node) if changes.is_mutable(node, source.index) else ()
        for variant in (*variants, *_unwrapped(source, node)):
            if variant.line not in silenced and (lines is None or variant.line in lines):
                edit = Edit("replace", (variant.old, variant.new))
                yield propose(source, _kind(variant), variant.node, edit, line=variant.line)


def _kind(variant: Variant) -> SwapKind:
    node = variant.node.value if isinstance(variant.node, ast.keyword) else variant.node
    if variant.new == "None" or variant.new.replace(" ", "").endswith("=None") or variant.is_unwrapping:
        return "expression"
    if isinstance(node, ast.Constant):
        return "literal"
    if isinstance(node, _OPERATIONS):
        return "operator"
    return "name" if isinstance(node, ast.Name | ast.Call) else "expression"


def _unwrapped(source: Source, node: Any) -> Iterator[Variant]:
    """The node replaced by a part of it: one flag of `A | B`, or the `x` of `abs(x)` and `x.strip()`."""
    parts: list[ast.expr] = []
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        parts = [node.left, node.right]
    elif isinstance(node, ast.Call):
        is_value = not isinstance(source.index.parents[node][0], ast.Expr | ast.Await | ast.Raise | ast.withitem)
        parts = [inner] if is_value and (inner := _wrapped(node)) else []
    for part in parts:
        yield Variant(node, snippet(source, node), snippet(source, part), node.lineno, is_unwrapping=True)


def _wrapped(call: ast.Call) -> ast.expr | None:
    """The value that a call only passes through."""
    if call.keywords or len(call.args) > 1:
        return None
    if call.args:
        is_plain = isinstance(call.func, ast.Name) and call.func.id not in STRICT_CALLS
        is_value = not isinstance(call.args[0], ast.Constant | ast.Starred | ast.GeneratorExp)
        return call.args[0] if is_plain and is_value else None
    owner = call.func.value if isinstance(call.func, ast.Attribute) else None
    return None if owner is None or unparse(owner) in ("self", "cls", "super()") else owner


def uses(source: Source, lines: Set[int] | None) -> Iterator[Span]:
    """The names and dotted names that are read, outside annotations."""
    names: list[ast.Name | ast.Attribute] = [*source.index.of(ast.Name), *source.index.of(ast.Attribute)]
    for node in names:
        if isinstance(node.ctx, ast.Load) and node not in notes_of(source) and source.is_on(source.span(node), lines):
            yield source.span(node)
