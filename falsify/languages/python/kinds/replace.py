"""`replace`: an expression, statements, a keyword argument or a dict item becomes another."""

import ast
from collections.abc import Sequence
from functools import partial

from falsify.languages.choosing import quoted
from falsify.languages.model import BadSnippet, Stale
from falsify.languages.pyast.trees import Index, is_ellipsis
from falsify.languages.python import matching, snippets
from falsify.languages.python.matching import choose
from falsify.languages.python.model import Match, Rewrite
from falsify.languages.python.snippets import Snippet
from falsify.languages.source import Source
from falsify.model import Edit

_FORMS = "an expression, statements, a keyword argument or a dict item"


def _snippets(edit: Edit) -> tuple[Snippet, Snippet]:
    return snippets.read(edit.args[0], wild=True), snippets.read(edit.args[1], wild=False)


def check(edit: Edit) -> None:
    old, new = _snippets(edit)
    if not (old.statements or old.expression or old.keyword or old.item or old.decorator):
        raise old.refusal("replace.from", _FORMS)
    if not new.text.strip():
        raise BadSnippet("`replace.to` is empty: to remove code, use `delete`.")
    if not new.is_python:
        raise new.refusal("replace.to", _FORMS)
    if not (
        (new.statements and (old.statements or old.expression))
        or ((new.expression or new.arguments) and (old.expression or old.keyword))
        or (new.expression and old.statements)
        or (new.items and old.item)
        or (new.decorator and old.decorator)
    ):
        raise BadSnippet(f"{quoted(new.text)} is not the kind of code that can take the place of {quoted(old.text)}.")


def search(edit: Edit, index: Index) -> list[Match]:
    old = snippets.read(edit.args[0], wild=True)
    runs = [] if old.expression and len(old.statements) == 1 else matching.statements(old.statements, index)
    return [*runs, *matching.expressions(old.expression, index), *matching.parts(old, index)]


def locate(edit: Edit, source: Source) -> list[Match]:
    old, new = _snippets(edit)
    found = choose(edit, source, old.text, partial(search, edit))
    for match in found:
        _refuse_carried_wildcard(old, new, match)
    return found


def _has_ellipsis(nodes: Sequence[ast.AST | None]) -> bool:
    return any(is_ellipsis(each) for node in nodes if node for each in ast.walk(node))


def _refuse_carried_wildcard(old: Snippet, new: Snippet, match: Match) -> None:
    """`f(...)` to `g(...)` would pass `Ellipsis` to `g`, and the TypeError would look like a break that was caught."""

    def has_one(snippet: Snippet) -> bool:
        parts = [*snippet.statements, snippet.expression, *snippet.arguments, snippet.decorator]
        return "..." in snippet.text and _has_ellipsis([*parts, *(part for item in snippet.items for part in item)])

    if new.text.strip() != "..." and has_one(old) and has_one(new) and not _has_ellipsis(match.nodes):
        raise Stale(
            "`...` is a wildcard only in `from`: in `to` it would put a literal `Ellipsis` in the code.",
            "Write the code out in `to`, or replace only the part that changes.",
        )


def rewrite(edit: Edit, source: Source, match: Match) -> Rewrite:
    from falsify.languages.python import cst

    new, node = _snippets(edit)[1], match.nodes[-1]
    parent, name = source.index.parents[node]
    if match.role == "decorator" and new.decorator:
        return cst.replace_expression(source, node, new.decorator, new.text.strip()[1:])
    if match.role == "item" and new.items:
        return cst.replace_member(source, match.nodes, new.items, new.text)
    if match.role == "statements" or (isinstance(parent, ast.Expr) and len(new.statements) > bool(new.expression)):
        run = match.nodes if match.role == "statements" else [parent]
        if new.statements:
            return cst.replace_statements(source, run, new.statements, new.text)
        if new.expression:
            return cst.replace_statements(source, run, [ast.Expr(new.expression)], f"({new.text}\n)")
    if match.role == "expression" and new.expression:
        return cst.replace_expression(source, node, new.expression, new.text)
    given = new.arguments or ([new.expression] if new.expression else [])
    if given and name in ("args", "bases", "keywords") and isinstance(parent, ast.Call | ast.ClassDef):
        # The parentheses are for a tuple or a generator.
        codes = (new.text, f"({new.text.strip()})")
        return Rewrite.first_of([cst.replace_member(source, match.nodes, given, code) for code in codes])
    line = source.line_at(source.start(node))
    raise Stale(
        f"{quoted(new.text)} is not the kind of code that can stand where {quoted(source.code(*match.nodes))} does.",
        "Put the whole statement in `from`, or make `to` the same kind of code.",
        source.listing(line, line),
    )
