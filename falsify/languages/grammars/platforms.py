"""The code that runs only on some platforms or versions, in the languages that have a table."""

import re
from collections.abc import Iterator

from falsify.languages.grammars import defs, finding, variables
from falsify.languages.grammars.grammar import Grammar
from falsify.languages.grammars.tree import Node, outermost, parse
from falsify.languages.language import Region
from falsify.languages.model import Span
from falsify.languages.source import Source

_LEAVES = re.compile(r"(?:return|throw|break|continue|exit)\b")


def regions(grammar: Grammar, source: Source) -> Iterator[Region]:
    root = parse(grammar, source.text)
    for span, condition in grammar.compiled_regions(root) or ():
        yield Region(source.lines_of(span), span, condition, is_compile_time=True)
    if not re.search(grammar.platform_test, source.text):
        return
    asks = _platform_test(grammar, root)
    for node in root.walk():
        guard = finding.guard_of(grammar, node) if node.children else None
        cases = [each for part in (node, *node.fields("body")) for each in part.parts if each.kind in grammar.cases]
        test = guard.condition if guard else node.field("value") if cases else None
        if test and asks.search(test.text):
            for span in _arms(grammar, node, test) if guard else [case.span for case in cases]:
                yield Region(source.lines_of(span), span, test.span)


def _platform_test(grammar: Grammar, root: Node) -> re.Pattern[str]:
    """It takes in the names that hold the answer, as after `const windows = process.platform === "win32"`."""
    direct, flags = re.compile(grammar.platform_test), []
    for node in root.walk():
        names = variables.declared(node)
        if names and direct.search(node.text) and not any(each.kind in grammar.blocks for each in node.walk()):
            flags += [rf"(?<![\w.]){re.escape(name.text)}\b" for name in names]
    return re.compile("|".join([grammar.platform_test, *flags]))


def _arms(grammar: Grammar, owner: Node, condition: Node) -> Iterator[Span]:
    arms = [part for part in owner.parts if part.start >= condition.end]
    for arm in arms:
        inner = arm.parts[0] if arm.kind == "else_clause" and arm.parts else arm
        if statements := defs.statements(grammar, inner):
            yield statements[0].start, statements[-1].end
    statement = outermost(owner)
    first = defs.statements(grammar, arms[0]) if arms else []
    block = defs.members(statement.parent) if statement.parent and statement.within in grammar.blocks else []
    rest = [each for each in block if each.start >= statement.end]
    if first and rest and _LEAVES.match(first[-1].text):
        yield rest[0].start, rest[-1].end
