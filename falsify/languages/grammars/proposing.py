"""What the generated mutants of these languages share: the code that may be mutated, and its notes."""

from collections.abc import Iterator, Set
from typing import Any

from falsify.languages.candidate import CandidateKind, Proposal, text_edit
from falsify.languages.grammars import defs, notes, snippets
from falsify.languages.grammars.grammar import Grammar, kinds
from falsify.languages.grammars.outline import outline_of
from falsify.languages.grammars.tree import Node, innermost, parse
from falsify.languages.model import Span
from falsify.languages.outline import walk
from falsify.languages.source import Source
from falsify.model import Edit
from falsify.model.forms import EditKind

LOOPS = kinds(
    "while_statement do_statement for_statement for_in_statement while_expression loop_expression for_expression"
)


class Proposer:
    """Makes the proposals for some lines of a file."""

    def __init__(self, grammar: Grammar, source: Source, lines: Set[int] | None) -> None:
        self.grammar = grammar
        self.source = source
        self.lines = lines

    def is_wanted(self, node: Node) -> bool:
        return self.source.is_on(node.span, self.lines)

    def starts_on_a_line(self, node: Node) -> bool:
        return self.source.is_on((node.start, node.start), self.lines)

    def nodes(self) -> Iterator[Node]:
        """The nodes on the lines, but for tests, imports, and what is settled before the program runs."""
        grammar, root = self.grammar, parse(self.grammar, self.source.text)
        tests = {each.start: each.end for each, _ in walk(outline_of(grammar, self.source)) if each.is_test}
        pending, skipped = root.children[::-1], 0
        while pending:
            node = pending.pop()
            skipped = max(skipped, tests.get(node.start, 0))
            if node.start < skipped or node.kind in grammar.imports or node.kind == "attribute_item":
                continue
            if node.is_named and self.is_wanted(node):
                yield node
                directive = node.field("condition") if node.kind.startswith("preproc") else None
                pending += (child for child in reversed(node.children) if child is not directive)

    def structural(self, kind: CandidateKind, node: Node, edit: EditKind, *new: str, **more: Any) -> Proposal:
        """The proposal of an edit whose first snippet is this node. `more` sets other fields."""
        code = snippets.written(self.grammar, node)
        return self.proposal(kind, node, Edit(edit, (code, *new)))._replace(match=innermost(node).span, **more)

    def textual(self, kind: CandidateKind, node: Node, span: Span, new: str, **more: Any) -> Proposal:
        """The proposal of a `text` edit that puts `new` in a span."""
        return self.proposal(kind, node, text_edit(self.source, span, new))._replace(match=span, **more)

    def proposal(self, kind: CandidateKind, node: Node, edit: Edit) -> Proposal:
        own_lines = (node.start, node.start) if node.kind in self.grammar.blocks or kind == "stub" else node.span
        note = "pragma" if notes.has_pragma(self.source, own_lines) else notes.note_of(self.grammar, node)
        may_spin = any(each.kind in LOOPS for each in node.ancestors())
        return Proposal(kind, node.span, edit, note=note, is_noise=note == "assert", may_spin=may_spin)


def is_last(grammar: Grammar, statement: Node, until: Set[str]) -> bool:
    """Whether the nearest node of one of the kinds `until` has nothing left to run after this statement."""
    for above in statement.ancestors():
        is_block = above.kind in grammar.blocks and statement.kind not in grammar.cases
        if is_block and defs.members(above)[-1:] != [statement]:
            return False
        if above.kind in until or above.kind in LOOPS | grammar.functions:
            return above.kind in until
        statement = above
    return False
