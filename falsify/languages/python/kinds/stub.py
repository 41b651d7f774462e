"""`stub`: a function's body becomes one `return`."""

import ast
from typing import Any

from falsify.languages.choosing import pick
from falsify.languages.model import BadSnippet, Stale
from falsify.languages.pyast.trees import FUNCTIONS, is_generator, is_string
from falsify.languages.python import scopes, snippets
from falsify.languages.python.model import Match, Rewrite
from falsify.languages.python.snippets import Snippet
from falsify.languages.source import Source
from falsify.model import Edit


def check(edit: Edit) -> Snippet:
    snippet = snippets.read(edit.args[0], wild=False)
    if not snippet.expression or isinstance(snippet.expression, ast.Starred):
        raise snippet.refusal("stub", "the expression to return, such as `None`")
    if not edit.scope:
        raise BadSnippet("`stub` needs `in`, to name the function.")
    return snippet


def locate(edit: Edit, source: Source) -> list[Match]:
    functions = [node for node in scopes.named(source, edit.scope or "") if isinstance(node, FUNCTIONS)]
    if not functions:
        raise Stale(f"`{edit.scope}` is a class, and `stub` needs a function.", "Name one of its methods in `in`.")
    chosen = pick(edit, source, f"`def {functions[0].name}`", functions, source.start, hint_in=False)
    return [Match("def", (node,)) for node in chosen]


def _body(function: Any, value: ast.expr | None, code: str) -> str:
    """A caller that cannot iterate fails whatever its test asserts, so a generator stays iterable."""
    if is_generator(function):
        if isinstance(value, ast.Constant) and value.value is None:
            return "return\nyield"
        if isinstance(function, ast.AsyncFunctionDef):
            return f"for _item in {code}:\n    yield _item"
    return f"return {code}"


def rewrite(edit: Edit, source: Source, match: Match) -> Rewrite:
    from falsify.languages.python import cst

    function: Any = match.nodes[0]
    value = check(edit)
    bodies = [
        _body(function, value.expression, code)
        for code in (value.text.strip(), f"({value.text.strip()})", f"({value.text}\n)")
    ]
    new, run = list(snippets.read(bodies[-1], wild=False).statements), function.body
    # The docstring stays: help texts and doctests are made from it, and they are not what the stub is meant to break.
    kept = ""
    if is_string(run[0]) and len(run) > 1:
        run = run[1:]
    elif is_string(run[0]):
        new, kept = [*run, *new], f"{source.code(*run)}\n"
    readable = [body for body in bodies if snippets.read(body, wild=False).statements]
    return Rewrite.first_of([cst.replace_statements(source, run, new, kept + body) for body in readable])
