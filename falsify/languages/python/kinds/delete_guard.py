"""`delete_guard`: the guard with a condition goes."""

import ast
import re
from collections.abc import Sequence
from functools import partial

from falsify.languages.model import BadSnippet
from falsify.languages.pyast.trees import Index
from falsify.languages.python import matching, snippets
from falsify.languages.python.matching import choose
from falsify.languages.python.model import Match, Rewrite
from falsify.languages.source import Source
from falsify.model import Edit

# Where conditions stand, and whether each is a filter, which acts on what does not meet it.
_GUARDS: dict[object, bool] = {
    (ast.If, "test"): False,
    (ast.IfExp, "test"): False,
    (ast.Assert, "test"): True,
    (ast.comprehension, "ifs"): True,
    (ast.match_case, "guard"): True,
}


def check(edit: Edit) -> ast.expr:
    snippet = snippets.read(edit.args[0], wild=True)
    if snippet.expression:
        return snippet.expression
    if keyword := re.match(r"\s*(if|elif|assert)\b", snippet.text):
        raise BadSnippet(f"`delete_guard` takes only the condition: leave out `{keyword[1]}` and all that follows it.")
    raise snippet.refusal("delete_guard", "a condition")


def conditions(index: Index, among: Sequence[ast.AST] | None = None) -> dict[ast.AST, bool]:
    """The nodes that are a guard's condition, each with whether deleting the guard makes it always true."""
    places = ((node, *index.parents.get(node, (None, ""))) for node in (index.nodes if among is None else among))
    return {node: _GUARDS[type(parent), name] for node, parent, name in places if (type(parent), name) in _GUARDS}


def search(edit: Edit, index: Index) -> list[Match]:
    found = [match.nodes[0] for match in matching.expressions(check(edit), index)]
    return [Match("expression", (node,)) for node in conditions(index, found)]


def locate(edit: Edit, source: Source) -> list[Match]:
    return choose(edit, source, edit.args[0], partial(search, edit), "guard's condition", conditions)


def rewrite(edit: Edit, source: Source, match: Match) -> Rewrite:
    from falsify.languages.python import cst

    test = match.nodes[0]
    guard = source.index.parents[test][0]
    if isinstance(guard, ast.If):
        return cst.delete_branch(source, guard)
    if isinstance(guard, ast.IfExp):
        return cst.keep_else_arm(source, guard)
    if isinstance(guard, ast.comprehension):
        return cst.delete_filter(source, guard, test)
    if not isinstance(guard, ast.match_case):
        return cst.replace_statements(source, [guard])
    # Python refuses a case that matches everything unless it is the last, or has a guard.
    if _matches_everything(guard.pattern) and guard is not getattr(*source.index.parents[guard])[-1]:
        return cst.replace_expression(source, test, ast.Constant(True), "True")
    return cst.delete_case_guard(source, guard, test)


def _matches_everything(pattern: ast.pattern) -> bool:
    if isinstance(pattern, ast.MatchOr):
        return any(map(_matches_everything, pattern.patterns))
    return isinstance(pattern, ast.MatchAs) and (pattern.pattern is None or _matches_everything(pattern.pattern))
