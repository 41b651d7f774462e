"""`swap`: two statements, or two expressions, trade places."""

import ast
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from falsify.languages.choosing import quoted, where
from falsify.languages.model import Stale
from falsify.languages.pyast.trees import Index
from falsify.languages.python import matching, scopes, snippets
from falsify.languages.python.matching import choose
from falsify.languages.python.model import Match, Rewrite
from falsify.languages.python.snippets import Snippet
from falsify.languages.source import Source
from falsify.languages.splices import Splice
from falsify.model import Edit


def check(edit: Edit) -> list[Snippet]:
    pair = [snippets.read(text, wild=True) for text in edit.args]
    for snippet in pair:
        if not (snippet.statements or snippet.expression):
            raise snippet.refusal("swap", "a statement or an expression")
    return pair


def _search(snippet: Snippet, as_expression: bool, index: Index) -> list[Match]:
    if as_expression:
        return matching.expressions(snippet.expression, index)
    return matching.statements(snippet.statements or [ast.Expr(snippet.expression or ast.Constant(None))], index)


def locate(edit: Edit, source: Source) -> list[Match]:
    pair = check(edit)
    as_expressions = all(snippet.expression for snippet in pair)
    searches = [partial(_search, snippet, as_expressions) for snippet in pair]
    counts = [len(search(scopes.within(source, edit.scope))) for search in searches]
    sides = []
    for snippet, search, count in zip(pair, searches, counts, strict=True):
        # `occurrence` is for the snippet that needs it.
        plain = Edit(edit.kind, edit.args, edit.file, edit.scope)
        sides.append(choose(plain if count == 1 and max(counts) != 1 else edit, source, snippet.text, search))
    if len(sides[0]) != len(sides[1]):
        raise Stale(
            f"The snippets match {counts[0]} and {counts[1]} times in {where(edit)}, so they cannot be paired.",
            "Narrow them with `in`, or give `occurrence` a number.",
        )

    pairs = []
    for one, other in zip(*sides, strict=True):
        (start, end), (other_start, other_end) = source.span(*one.nodes), source.span(*other.nodes)
        if start < other_end and other_start < end:
            raise Stale(
                f"{quoted(edit.args[0])} and {quoted(edit.args[1])} overlap, so they cannot trade places.",
                "Name two separate pieces of code, or use `replace`.",
                source.listing(source.line_at(start), source.line_at(start)),
            )
        pairs.append(Match(one.role, one.nodes + other.nodes, len(one.nodes)))
    return pairs


def rewrite(edit: Edit, source: Source, match: Match) -> Rewrite:
    from falsify.languages.python import cst

    def put(old: Sequence[ast.AST], new: Sequence[ast.AST]) -> Rewrite:
        if match.role == "expression":
            return cst.replace_expression(source, old[0], new[0], source.code(*new))
        return cst.replace_statements(source, old, new, cst.standalone(source, *new))

    one, other = match.nodes[: match.split], match.nodes[match.split :]
    first, second = put(one, other), put(other, one)

    def spellings() -> Iterator[list[Splice]]:
        for left, right in product(first.spellings, second.spellings):
            yield [*left, *right]

    return Rewrite({**first.substitutions, **second.substitutions}, spellings())
