"""A file's mutants: each guard deleted, each comparison changed and each operand of `&&` or `||` dropped."""

from collections.abc import Iterator, Sequence, Set
from functools import cache

from msgspec.structs import replace

from falsify.languages.candidate import Candidate
from falsify.languages.grammars import defs, finding, noise, snippets
from falsify.languages.grammars.grammar import Grammar, Guard
from falsify.languages.grammars.outline import outline
from falsify.languages.grammars.rewriting import COMPARISONS
from falsify.languages.grammars.tree import LOGICAL, Node, parse
from falsify.languages.model import BadSnippet, Span
from falsify.languages.outline import Statement
from falsify.languages.source import Source
from falsify.model import Edit

_LOOPS = ("while_statement", "do_statement", "for_statement", "while_expression", "loop_expression")


def generate(grammar: Grammar, source: Source, lines: Set[int] | None) -> list[Candidate]:
    root = parse(grammar, source.text)
    tests = list(_tests(outline(grammar, root)))
    search = cache(lambda edit: finding.search(grammar, edit, source, edit.scope))
    guards = finding.guards(grammar, list(root.walk()))
    guard_lines = [_lines(source, guard.owner.start, guard.condition.end) for guard in guards]
    found = []
    for node, edit in _edits(grammar, root, guards):
        own = _lines(source, *node.span)
        is_silenced = any("pragma: no mutate" in source.line(line) for line in own)
        if (lines is not None and lines.isdisjoint(own)) or is_silenced or noise.is_noise(grammar, node):
            continue
        if any(start <= node.start < end for start, end in tests):
            continue
        edit = replace(edit, file=source.path, scope=defs.enclosing(grammar, source, *node.span))
        try:
            runs = search(replace(edit, args=edit.args[:1]))
        except BadSnippet:
            continue
        if (node,) not in runs:
            continue
        on_line = [run for run in runs if own[0] in _lines(source, *finding.span_of(run))]
        candidate = Candidate(
            source.path,
            own[0],
            source.position(node.start),
            source.position(node.end),
            replace(edit, occurrence=runs.index((node,)) + 1 if len(runs) > 1 else None),
            rank=on_line.index((node,)) + 1 if len(on_line) > 1 else None,
            is_sole_guard=edit.kind == "delete_guard" and sum(own[0] in each for each in guard_lines) == 1,
            may_spin=any(each.kind in _LOOPS for each in node.ancestors()),
        )
        found.append(candidate)
    return sorted(found, key=lambda candidate: (candidate.line, not candidate.is_guard, candidate.start))


def _lines(source: Source, start: int, end: int) -> range:
    return range(source.line_at(start), source.line_at(end) + 1)


def _edits(grammar: Grammar, root: Node, guards: Sequence[Guard]) -> Iterator[tuple[Node, Edit]]:
    for guard in guards:
        # A condition that is one keyword or number, as in `if (0)`, guards against nothing.
        if guard.condition.children or guard.condition.kind.endswith("identifier"):
            yield guard.condition, Edit("delete_guard", (snippets.written(grammar, guard.condition),))
    for node in root.walk():
        if node.operator in COMPARISONS:
            left, right = (snippets.written(grammar, side) for side in (node.children[0], node.children[-1]))
            new = f"{left} {COMPARISONS[node.operator]} {right}"
            yield node, Edit("replace", (snippets.written(grammar, node), new))
        elif node.operator in LOGICAL:
            operands = [part.bare for part in node.parts if finding.is_operand(part)]
            for operand in (each for each in operands if each.operator != node.operator):
                yield operand, Edit("delete", (snippets.written(grammar, operand),))


def _tests(statements: Sequence[Statement]) -> Iterator[Span]:
    for statement in statements:
        if statement.is_test:
            yield statement.start, statement.end
        else:
            for block in statement.blocks:
                yield from _tests(block)
