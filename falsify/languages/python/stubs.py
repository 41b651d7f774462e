"""What a Python function's stub returns: a wrong value of the right kind, so that a test must check it to notice."""

import ast
from typing import Any

from falsify.languages.candidate import OTHER_VALUES
from falsify.languages.pyast.syntax import unparse
from falsify.languages.pyast.trees import is_ellipsis, is_generator, is_string, last_name, own_nodes
from falsify.languages.python.notes import text_of

_EMPTY = {
    "bool": "False",
    "int": "0",
    "float": "0.0",
    "str": '""',
    "bytes": 'b""',
    "list": "[]",
    "dict": "{}",
    "set": "set()",
    "frozenset": "frozenset()",
    "tuple": "()",
}
_ALIASES = {"sequence": "list", "iterable": "list", "sorted": "list", "mapping": "dict", "len": "int", "sum": "int"}
_ALIASES |= dict.fromkeys(("all", "any", "isinstance", "startswith", "endswith", "compare"), "bool")
_ALIASES |= dict.fromkeys(("join", "lower", "upper", "strip", "format", "repr"), "str")
_ALIASES |= {"listcomp": "list", "dictcomp": "dict", "setcomp": "set", "split": "list"}


def stub_value(function: Any) -> str:
    """Empty if a stub could not change the function."""
    body = [node for node in function.body if not _does_nothing(node)]
    if not body:
        return ""
    if is_generator(function):
        return "None"
    returned = [node.value for node in own_nodes(function) if isinstance(node, ast.Return) and node.value]
    value = _of_type(function.returns) or next(filter(None, map(_of_value, returned)), "None")
    is_same = bool(returned) and all(unparse(each).replace("'", '"') == value for each in returned)
    if is_same and len(body) == 1 and isinstance(body[0], ast.Return):
        return OTHER_VALUES.get(value, "None")
    return OTHER_VALUES.get(value, value) if is_same else value


def _empty(name: str) -> str:
    return _EMPTY.get(_ALIASES.get(name.lower(), name.lower()), "")


def _of_type(annotation: ast.expr | None) -> str:
    if isinstance(annotation, ast.BinOp):
        return _of_type(annotation.left) or _of_type(annotation.right)
    if not isinstance(annotation, ast.Subscript):
        return "" if last_name(annotation) == "Any" else _empty(last_name(annotation))
    name, parts = last_name(annotation.value), getattr(annotation.slice, "elts", [annotation.slice])
    if name == "Optional":
        return _of_type(parts[0])
    if name.lower() == "tuple" and len(parts) > 1 and not is_ellipsis(parts[-1]):
        return f"({', '.join(_of_type(part) or 'None' for part in parts)})"
    return _empty(name)


def _of_value(node: ast.expr) -> str:
    if text_of(node) and not isinstance(node, ast.Call | ast.BinOp):
        return '""'
    if isinstance(node, ast.Constant):
        return _empty(type(node.value).__name__)
    if isinstance(node, ast.Call):
        return _empty(last_name(node)) if last_name(node).islower() and last_name(node) != "compare" else ""
    if isinstance(node, ast.UnaryOp):
        return "False" if isinstance(node.op, ast.Not) else "0"
    if isinstance(node, ast.BinOp):
        is_numeric = isinstance(node.op, ast.Mult | ast.FloorDiv | ast.Pow | ast.Sub)
        return _of_value(node.left) or _of_value(node.right) or ("0" if is_numeric else "")
    if isinstance(node, ast.BoolOp):
        return _of_value(node.values[-1])
    if isinstance(node, ast.IfExp):
        return _of_value(node.body) or _of_value(node.orelse)
    if isinstance(node, ast.Tuple) and len(node.elts) > 1:
        return f"({', '.join(_of_value(part) or 'None' for part in node.elts)})"
    return _empty(type(node).__name__)


def _does_nothing(node: ast.stmt) -> bool:
    if isinstance(node, ast.Raise):
        return node.exc is not None and unparse(node.exc).startswith("NotImplementedError")
    if isinstance(node, ast.Return):
        return node.value is None or (isinstance(node.value, ast.Constant) and node.value.value is None)
    return isinstance(node, ast.Pass) or is_string(node) or (isinstance(node, ast.Expr) and is_ellipsis(node.value))
