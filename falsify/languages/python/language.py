"""Python, behind the protocol that every language has."""

import ast
from collections.abc import Iterable, Set
from functools import partial

from falsify.languages.candidate import Proposal
from falsify.languages.kinds import revert
from falsify.languages.language import GuardSite, Language, Region
from falsify.languages.model import Span, Stale
from falsify.languages.outline import Statement
from falsify.languages.pyast import syntax
from falsify.languages.pyast.trees import FUNCTIONS, same
from falsify.languages.python import defects, kinds, scopes, structural
from falsify.languages.python.kinds import delete_guard
from falsify.languages.python.matching import in_order
from falsify.languages.python.model import Match, Rewrite
from falsify.languages.source import Source
from falsify.languages.workspace import Draft, Workspace
from falsify.model import Edit


class Python:
    name = "Python"

    def check(self, edit: Edit) -> None:
        kinds.of(edit).check(edit)

    def apply(self, edit: Edit, workspace: Workspace) -> None:
        draft = workspace.parsed(edit)
        if edit.kind == "revert":
            _revert_defs(edit, draft, revert.former(edit, workspace))
            return
        kind = kinds.of(edit)
        structural.apply(edit, draft, kind.locate(edit, draft.source), partial(kind.rewrite, edit))

    def matches(self, edit: Edit, source: Source) -> list[Span]:
        if edit.kind == "stub":
            return [source.span(node) for node in scopes.named(source, edit.scope or "") if isinstance(node, FUNCTIONS)]
        search = getattr(kinds.of(edit), "search", None)
        found = search(edit, scopes.within(source, edit.scope)) if search else []
        return [source.span(*match.nodes) for match in in_order(source, found)]

    def guards(self, source: Source) -> list[GuardSite]:
        tests = sorted(delete_guard.conditions(source.index), key=source.start)
        return [_guard(source, test) for test in tests]

    def definitions(self, source: Source, scope: str) -> list[Span]:
        return [source.span(node) for node in scopes.named(source, scope)]

    def scope_at(self, source: Source, line: int) -> str | None:
        return scopes.enclosing(source, line) if source.parses else None

    def scope_of(self, source: Source, span: Span) -> str | None:
        return scopes.enclosing(source, source.line_at(span[0]))

    def same(self, one: Source, other: Source) -> bool:
        return one.parses and other.parses and same(one.tree, other.tree)

    def examine(self, draft: Draft) -> str | None:
        return defects.examine(draft)

    def outline(self, source: Source) -> tuple[Statement, ...]:
        from falsify.languages.python.outline import outline

        return outline(source)

    def removals(self, source: Source, lines: Set[int] | None) -> Iterable[Proposal]:
        from falsify.languages.python.generate.removals import removals

        return removals(source, lines)

    def swaps(self, source: Source, lines: Set[int] | None) -> Iterable[Proposal]:
        from falsify.languages.python.generate.swaps import swaps

        return swaps(source, lines)

    def uses(self, source: Source, lines: Set[int] | None) -> Iterable[Span]:
        from falsify.languages.python.generate.swaps import uses

        return uses(source, lines)

    def platform_regions(self, source: Source) -> Iterable[Region]:
        from falsify.languages.python.platforms import regions

        return regions(source)


PYTHON: Language = Python()


def _guard(source: Source, test: ast.AST) -> GuardSite:
    owner, header = source.index.parents[test][0], range(0)
    if isinstance(owner, ast.If):
        header = range(owner.lineno, max((owner.test.end_lineno or 0) + 1, owner.body[0].lineno))
    elif isinstance(owner, ast.Assert):
        header = range(owner.lineno, (owner.end_lineno or 0) + 1)
    return GuardSite(syntax.unparse(test), source.span(test), header)


def _revert_defs(edit: Edit, draft: Draft, then: Source) -> None:
    current = scopes.named(draft.source, edit.scope or "")
    try:
        former = scopes.definitions(then).get(edit.scope or "", [])
    except Stale as error:
        raise Stale(f"At `{edit.args[0]}`, {error.cause}", "Name another revision.", error.excerpt) from None
    pairs = revert.paired(edit, draft.source, current, former, draft.source.start, same)
    olds = iter([old for _, old in pairs])

    def rewrite(source: Source, match: Match) -> Rewrite:
        from falsify.languages.python import cst

        old: ast.AST = next(olds)
        return cst.replace_statements(source, match.nodes, [old], cst.standalone(then, old))

    structural.apply(edit, draft, [Match("def", (node,)) for node, _ in pairs], rewrite)
