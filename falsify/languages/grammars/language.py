"""A grammar's table, behind the protocol that every language has."""

import re
from collections.abc import Iterable, Sequence, Set

from falsify.languages.candidate import Proposal
from falsify.languages.choosing import pick
from falsify.languages.grammars import defs, finding, notes, outline, platforms, rewriting, snippets, windows
from falsify.languages.grammars.defs import Def
from falsify.languages.grammars.grammar import NO_VALUE, Grammar
from falsify.languages.grammars.proposing import Proposer
from falsify.languages.grammars.removals import Remover
from falsify.languages.grammars.swaps import Swapper
from falsify.languages.grammars.tree import Node, Shape, innermost, inside, parse
from falsify.languages.kinds import revert
from falsify.languages.language import GuardSite, Region
from falsify.languages.model import BadSnippet, Span, Stale
from falsify.languages.outline import Statement
from falsify.languages.source import Source, unix
from falsify.languages.splices import Splice, compose, rewrite_span, spliced
from falsify.languages.workspace import Draft, Workspace
from falsify.model import Edit

_SEARCHING = ("delete_guard", "reroute", "replace", "delete")
_MACRO = re.compile(r"\b(?:[A-Z][A-Z\d_]{2,}|__\w+|va_arg)\b|#")


class TableLanguage:
    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar

    @property
    def name(self) -> str:
        return self.grammar.name

    def _root(self, source: Source) -> Node:
        return parse(self.grammar, source.text)

    def check(self, edit: Edit) -> None:
        if edit.kind in _SEARCHING:
            finding.target(self.grammar, edit)
            if len(edit.args) > 1:
                rewriting.replacement(self.grammar, edit)
        elif edit.kind != "stub":
            raise BadSnippet(f"`{edit.kind}` works only in Python. In {self.name}, use `replace` or `text`.")
        elif not edit.scope:
            raise BadSnippet("`stub` needs `in`, to name the function.")
        elif edit.args[0].strip() not in ("", NO_VALUE):
            wanted = f"the value to return, or `{NO_VALUE}` for none"
            snippets.required(self.grammar, "stub", edit.args[0], wild=False, expression=wanted)

    def apply(self, edit: Edit, workspace: Workspace) -> None:
        draft = workspace.target(edit)
        before = draft.source
        if edit.kind == "revert":
            splices = self._reverted(edit, before, revert.former(edit, workspace))
        else:
            splices = self._stubs(edit, before) if edit.kind == "stub" else self._rewritten(edit, before)
        draft.apply([*splices, *(self.grammar.tidy(self._root(before), splices) or ())])

    def _rewritten(self, edit: Edit, source: Source) -> list[Splice]:
        """From the last match to the first, since each can change what the one before it needs, such as a comma."""
        runs: list[snippets.Run] = []
        for run in finding.choose(self.grammar, edit, source):
            if not runs or run[0].start >= runs[-1][-1].end:
                runs.append(run)
        total = [rewriting.rewrite(self.grammar, edit, source, runs.pop())]
        for span in map(finding.span_of, reversed(runs)):
            now = source.with_text(spliced(source.text, total))
            found = (run for run in finding.search(self.grammar, edit, now, None) if finding.span_of(run) == span)
            if again := next(found, None):
                total = compose(total, now.text, [rewriting.rewrite(self.grammar, edit, now, again)])
        return total

    def _functions(self, edit: Edit, source: Source) -> dict[Node, Def]:
        """The functions that `in` names."""
        scope = (edit.scope or "").replace("::", ".")
        named = defs.named(self.grammar, source, scope)
        return {each.function: each for each in named if each.function and scope in (each.name, each.short)}

    def _stubs(self, edit: Edit, source: Source) -> list[Splice]:
        functions = list(self._functions(edit, source))
        if not functions:
            raise Stale(f"`{edit.scope}` is a type, and `stub` needs a function.", "Name one of its methods in `in`.")
        chosen = pick(edit, source, f"`{edit.scope}`", functions, lambda node: node.start, hint_in=False)
        return [splice for function in chosen for splice in rewriting.stub(self.grammar, edit, source, function)]

    def _reverted(self, edit: Edit, source: Source, then: Source) -> list[Splice]:
        def shapes(each: Def) -> list[Shape]:
            return [node.shape for node in each.nodes]

        now, old = defs.named(self.grammar, source, edit.scope or ""), defs.find(self.grammar, then, edit.scope or "")
        pairs = revert.paired(edit, source, now, old, lambda each: each.span[0], lambda a, b: shapes(a) == shapes(b))
        return [
            rewrite_span(source, new.span, unix(then.text[slice(*was.span)]), (new.span[1], new.span[0]))
            for new, was in pairs
        ]

    def matches(self, edit: Edit, source: Source) -> list[Span]:
        if edit.kind == "stub":
            return [each.span for each in self._functions(edit, source).values()]
        runs = finding.search(self.grammar, edit, source, edit.scope) if edit.kind in _SEARCHING else []
        return [finding.span_of(run) for run in runs]

    def guards(self, source: Source) -> list[GuardSite]:
        found = []
        for condition, owner, _ in finding.guards(self.grammar, list(self._root(source).walk())):
            body = owner.field("consequence")
            last = source.line_at(body.start if body and body.kind in self.grammar.blocks else condition.end)
            is_expression = owner.kind in ("ternary_expression", "conditional_expression")
            header = range(0) if is_expression else range(source.line_at(owner.start), last + 1)
            found.append(GuardSite(snippets.written(self.grammar, condition), innermost(condition).span, header))
        return found

    def definitions(self, source: Source, scope: str) -> list[Span]:
        return [each.span for each in defs.named(self.grammar, source, scope)]

    def scope_at(self, source: Source, line: int) -> str | None:
        start = source.line_start(line)
        nodes = inside(self._root(source), start, source.line_start(line + 1))
        nodes = [node for node in nodes if node.is_named] or nodes[:1]
        return defs.enclosing(self.grammar, source, *((nodes[0].start, nodes[-1].end) if nodes else (start, start + 1)))

    def scope_of(self, source: Source, span: Span) -> str | None:
        return defs.enclosing(self.grammar, source, *span)

    def same(self, one: Source, other: Source) -> bool:
        """A guard that has been switched off counts as gone."""
        texts = (rewriting.without_dead_guards(self.grammar, source.text) for source in (one, other))
        return len({parse(self.grammar, text).shape for text in texts}) == 1

    def examine(self, draft: Draft) -> str | None:
        """Only a file that parsed before the edit can show that the edit broke it. Otherwise the build must tell."""
        if self._root(draft.original).errors or not draft.splices:
            return None
        is_suspect = windows.after(self.grammar, draft.original.text, draft.splices).has_new_errors
        if not (is_suspect and (errors := self._root(draft.source).errors)):
            return None
        if self.grammar.has_preprocessor and _brings_macro(draft.source, draft.splices, errors[0]):
            return None
        return f"The mutant does not parse as {self.name} (`{draft.path}:{draft.source.line_at(errors[0].start)}`)."

    def outline(self, source: Source) -> tuple[Statement, ...]:
        return outline.outline_of(self.grammar, source)

    def removals(self, source: Source, lines: Set[int] | None) -> Iterable[Proposal]:
        return Remover(self.grammar, source, lines).all()

    def swaps(self, source: Source, lines: Set[int] | None) -> Iterable[Proposal]:
        return Swapper(self.grammar, source, lines).all()

    def uses(self, source: Source, lines: Set[int] | None) -> Iterable[Span]:
        for node in Proposer(self.grammar, source, lines).nodes():
            is_name = node.kind in ("identifier", "type_identifier") or node.within == "command_name"
            if is_name and finding.is_use(self.grammar, node, stores=False) and not notes.note_of(self.grammar, node):
                yield node.span

    def platform_regions(self, source: Source) -> Iterable[Region]:
        return platforms.regions(self.grammar, source)


def _brings_macro(source: Source, splices: Sequence[Splice], error: Node) -> bool:
    """Whether the new text, or the line that does not parse, may need the preprocessor."""
    return any(map(_MACRO.search, [source.line(source.line_at(error.start)), *(each.text for each in splices)]))
