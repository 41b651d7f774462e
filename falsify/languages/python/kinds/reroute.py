"""`reroute`: one use of a name points elsewhere."""

import ast
from functools import partial
from keyword import iskeyword

from falsify.languages.choosing import quoted
from falsify.languages.model import BadSnippet
from falsify.languages.pyast.trees import Index
from falsify.languages.python import matching, snippets
from falsify.languages.python.matching import choose
from falsify.languages.python.model import Match, Rewrite
from falsify.languages.source import Source
from falsify.model import Edit


def check(edit: Edit) -> None:
    old, new = edit.args
    snippet = snippets.read(old, wild=True)
    if not isinstance(snippet.expression, ast.Name | ast.Attribute):
        raise snippet.refusal("reroute.from", "a name, such as `Parser` or `self.parse`")
    if not _imported(new) and not snippets.read(new, wild=False).expression:
        raise BadSnippet(
            f"`reroute.to` takes a name, such as `Parser` or `pkg.mod:Parser`, and {quoted(new)} is not one."
        )


def _imported(target: str) -> tuple[str, str] | None:
    module, _, name = target.strip().partition(":")
    words = [*module.split("."), *name.split(".")]
    return (module, name) if all(word.isidentifier() and not iskeyword(word) for word in words) else None


def _uses(index: Index) -> list[ast.expr]:
    names: list[ast.Name | ast.Attribute] = [*index.of(ast.Name), *index.of(ast.Attribute)]
    return [node for node in names if isinstance(node.ctx, ast.Load)]


def search(edit: Edit, index: Index) -> list[Match]:
    found = matching.expressions(snippets.read(edit.args[0], wild=True).expression, index)
    return [match for match in found if isinstance(getattr(match.nodes[0], "ctx", None), ast.Load)]


def locate(edit: Edit, source: Source) -> list[Match]:
    return choose(edit, source, edit.args[0], partial(search, edit), "use of a name", _uses)


def rewrite(edit: Edit, source: Source, match: Match) -> Rewrite:
    from falsify.languages.python import cst

    codes = [edit.args[1]]
    if imported := _imported(edit.args[1]):
        code = _import_expression(*imported)
        # In an f-string, only the other kind of quote will do.
        codes = [code, code.replace('"', "'")]
    new = snippets.read(codes[0], wild=False).expression
    assert new
    return Rewrite.first_of([cst.replace_expression(source, match.nodes[0], new, code) for code in codes])


def _import_expression(module: str, dotted: str) -> str:
    """An expression, so that it runs exactly when the name would have been read, and binds nothing.

    `__import__(module).name` is shorter, but a misspelt name would raise AttributeError there, and pass for a break
    that a test caught. A real import raises ImportError.
    """
    name, dot, rest = dotted.partition(".")
    run = '__import__("builtins").exec'  # the file may have an `exec` of its own
    return f'(lambda ns: {run}("from {module} import {name}", ns) or ns["{name}"])({{}}){dot}{rest}'
