"""What `in` names."""

import ast
from collections.abc import Iterator

from falsify.languages.choosing import unknown_scope
from falsify.languages.pyast.trees import BLOCKS, DEFS, Def, Index
from falsify.languages.source import Source


def definitions(source: Source) -> dict[str, list[Def]]:
    """Each dotted name, with its defs in source order. `@overload` stubs are left out."""

    def compute() -> dict[str, list[Def]]:
        found: dict[str, list[Def]] = {}
        for name, node in sorted(_walk(source.tree), key=lambda pair: pair[1].lineno):
            found.setdefault(name, []).append(node)
        return found

    return source.cached("definitions", compute)


def _walk(tree: ast.Module) -> Iterator[tuple[str, Def]]:
    overload = {"overload"}
    pending: list[tuple[str, ast.AST]] = [("", tree)]
    for prefix, node in pending:
        if isinstance(node, ast.ImportFrom):
            overload |= {alias.asname for alias in node.names if alias.name == "overload" and alias.asname}
        pending += [
            (f"{prefix}{node.name}." if isinstance(node, DEFS) else prefix, child)
            for block in BLOCKS
            for child in getattr(node, block, ())
        ]
    for prefix, node in pending:
        if isinstance(node, DEFS):
            decorators = {getattr(each, "id", None) or getattr(each, "attr", None) for each in node.decorator_list}
            if not decorators & overload:
                yield prefix + node.name, node


def named(source: Source, scope: str) -> list[Def]:
    known = definitions(source)
    if scope in known:
        return known[scope]
    raise unknown_scope(source, scope, {name: nodes[0].lineno for name, nodes in known.items()}, "def or class")


def within(source: Source, scope: str | None) -> Index:
    """The nodes that an edit with this `in` can see."""
    if scope is None:
        return source.index
    return source.cached(("within", scope), lambda: Index(named(source, scope)))


def enclosing(source: Source, line: int) -> str | None:
    """The dotted name of the innermost def or class that covers this line."""

    def compute() -> dict[int, str]:
        # An outer def has the shorter name, so the defs within it overwrite its lines.
        return {
            number: name
            for name, nodes in sorted(definitions(source).items(), key=lambda pair: len(pair[0]))
            for node in nodes
            for number in range(source.line_at(source.start(node)), (node.end_lineno or 0) + 1)
        }

    return source.cached("scope by line", compute).get(line)
