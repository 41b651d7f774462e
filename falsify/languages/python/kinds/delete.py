"""`delete`: statements, a decorator, an argument, an item, an operand or a handler goes."""

import ast
from functools import partial

from falsify.languages.choosing import quoted
from falsify.languages.model import Stale
from falsify.languages.pyast.trees import Index
from falsify.languages.python import matching, snippets
from falsify.languages.python.matching import choose
from falsify.languages.python.model import Match, Rewrite
from falsify.languages.source import Source
from falsify.model import Edit

_FORMS = "a statement, a decorator, an argument, an item, an operand or a handler"


def check(edit: Edit) -> None:
    if snippets.handler(edit.args[0]):
        return
    snippet = snippets.read(edit.args[0], wild=True)
    readings = (snippet.statements, snippet.expression, snippet.keyword, snippet.item, snippet.decorator)
    if not any(readings):
        raise snippet.refusal("delete", _FORMS)


def _is_member(node: ast.AST, index: Index) -> bool:
    parent, name = index.parents[node]
    return isinstance(parent, ast.BoolOp) or name in ("args", "bases", "elts", "keywords")


def search(edit: Edit, index: Index) -> list[Match]:
    if clause := snippets.handler(edit.args[0]):
        return [Match("handler", (node,)) for node in matching.handlers(*clause, index)]
    snippet = snippets.read(edit.args[0], wild=True)
    patterns = snippet.statements or ([ast.Expr(snippet.expression)] if snippet.expression else [])
    members = [match for match in matching.expressions(snippet.expression, index) if _is_member(match.nodes[0], index)]
    return [*matching.statements(patterns, index), *members, *matching.parts(snippet, index)]


def locate(edit: Edit, source: Source) -> list[Match]:
    return choose(edit, source, edit.args[0], partial(search, edit), "code that can be deleted")


def rewrite(edit: Edit, source: Source, match: Match) -> Rewrite:
    from falsify.languages.python import cst

    node = match.nodes[-1]
    parent = source.index.parents[node][0]
    if match.role == "statements":
        return cst.replace_statements(source, match.nodes)
    if match.role == "handler":
        return cst.delete_handler(source, parent, node)
    if match.role == "decorator":
        return cst.delete_decorator(source, parent, node)
    if isinstance(parent, ast.BoolOp):
        return cst.delete_operand(source, parent, node)
    if match.role == "item" or _is_member(node, source.index):
        return cst.delete_member(source, match.nodes)
    raise Stale(
        f"Deleting each {quoted(source.code(node))} would leave an `and` or `or` with no operand.",
        "Pick one with `occurrence`, or use `replace`.",
    )
