"""Mutants that take out what fixes tend to add: an operand, an item, an exception type, a handler or a wrapper call."""

import ast
from collections.abc import Iterator
from typing import Any

from falsify.languages.python.generate.changes import STRICT_CALLS, Variant, snippet
from falsify.languages.python.syntax import unparse
from falsify.languages.source import Source

_MOST_ITEMS = 8
"""A longer collection is a table, of which no suite pins every row."""


def drops(source: Source, node: Any) -> Iterator[Variant]:
    """What can be dropped from this node itself, as against the code within it."""
    parent, field = source.index.parents.get(node, (None, ""))
    if isinstance(node, ast.BoolOp):
        yield from (_deleted(source, operand) for operand in node.values)
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        yield from (_replaced(source, node, operand) for operand in (node.left, node.right))
    elif isinstance(node, ast.Tuple | ast.List | ast.Set) and _is_open_ended(node, parent, field):
        yield from (_deleted(source, item) for item in node.elts if 1 < len(node.elts) <= _MOST_ITEMS)
    elif isinstance(node, ast.Dict) and 1 < len(node.keys) <= _MOST_ITEMS:
        for key, value in zip(node.keys, node.values, strict=True):
            if key:
                yield Variant(value, f"{snippet(source, key)}: {snippet(source, value)}", None, key.lineno, key)
    elif isinstance(node, ast.ExceptHandler):
        yield Variant(node, f"except {unparse(node.type)}" if node.type else "except", None, node.lineno)
    elif isinstance(node, ast.Call):
        if len(node.keywords) == 1 and not node.args:  # mutmut drops an argument only from among several
            yield _deleted(source, node.keywords[0])
        if not isinstance(parent, ast.Expr | ast.Await | ast.Raise | ast.withitem) and (inner := _wrapped(node)):
            yield _replaced(source, node, inner)


def _is_open_ended(node: Any, parent: ast.AST | None, field: str) -> bool:
    """Whether a collection can do with fewer items. A tuple often cannot, as when it is unpacked or formatted."""
    if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load) or field == "slice":
        return False
    if not isinstance(node, ast.Tuple) or field in ("type", "comparators", "iter"):
        return True
    if isinstance(parent, ast.Call):
        callee = getattr(parent.func, "id", None) or getattr(parent.func, "attr", None)
        return callee in ("isinstance", "issubclass", "startswith", "endswith")
    return isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Name)


def _wrapped(call: ast.Call) -> ast.expr | None:
    """The value that a call only passes through, as `x` in `abs(x)` and in `x.strip()`."""
    if call.keywords or len(call.args) > 1:
        return None
    if call.args:
        is_plain = isinstance(call.func, ast.Name) and call.func.id not in STRICT_CALLS
        is_value = not isinstance(call.args[0], ast.Constant | ast.Starred | ast.GeneratorExp)
        return call.args[0] if is_plain and is_value else None
    owner = call.func.value if isinstance(call.func, ast.Attribute) else None
    return None if owner is None or unparse(owner) in ("self", "cls", "super()") else owner


def _deleted(source: Source, node: Any) -> Variant:
    return Variant(node, snippet(source, node), None, node.lineno)


def _replaced(source: Source, node: Any, part: ast.expr) -> Variant:
    return Variant(node, snippet(source, node), snippet(source, part), node.lineno)
