"""`unwrap`: a `with`, `if` or `try` goes and its body stays."""

import ast
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from falsify.languages.choosing import quoted
from falsify.languages.model import BadSnippet
from falsify.languages.pyast.trees import Index, changed
from falsify.languages.python import matching, snippets
from falsify.languages.python.matching import choose
from falsify.languages.python.model import Match, Rewrite
from falsify.languages.source import Source
from falsify.model import Edit


def check(edit: Edit) -> Callable[[Index], list[Any]]:
    """The search that the snippet asks for."""
    text = edit.args[0].strip()
    if clause := snippets.handler(text):
        return lambda index: list(dict.fromkeys(index.parents[node][0] for node in matching.handlers(*clause, index)))
    # A `try` that has no handler needs another name.
    if word := re.fullmatch(r"(try|finally)\s*:?", text):
        return lambda index: [node for node in _tries(index) if word[1] == "try" or node.finalbody]
    pattern = snippets.header(re.sub(r"^elif\b", "if", text))
    if not isinstance(pattern, ast.With | ast.AsyncWith | ast.If):
        raise BadSnippet(
            "`unwrap` takes the start of a `with`, an `if` or a handler, such as `with lock` or `except KeyError`, "
            f"and {quoted(text)} is not one."
        )
    return lambda index: [node for node in index.of(type(pattern)) if _opens(pattern, node)]


def _tries(index: Index) -> list[Any]:
    return [node for node in index.of(ast.stmt) if hasattr(node, "handlers")]


def _opens(pattern: Any, node: Any) -> bool:
    """A snippet need not repeat an `else`, or the `as` of a `with`."""
    if isinstance(pattern, ast.If):
        return matching.fits(pattern, node if pattern.orelse else changed(node, orelse=[]))
    if not any(item.optional_vars for item in pattern.items):
        node = changed(node, items=[changed(item, optional_vars=None) for item in node.items])
    return matching.fits(pattern, node)


def search(edit: Edit, index: Index) -> list[Match]:
    return [Match("statements", (node,)) for node in check(edit)(index)]


def locate(edit: Edit, source: Source) -> list[Match]:
    def pool(index: Index) -> list[ast.AST]:
        return index.of(ast.With, ast.AsyncWith, ast.If, ast.ExceptHandler)

    return choose(edit, source, edit.args[0], partial(search, edit), "`with`, `if` or `try`", pool)


def rewrite(edit: Edit, source: Source, match: Match) -> Rewrite:
    from falsify.languages.python import cst

    return cst.unwrap(source, match.nodes[0])
