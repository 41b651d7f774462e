"""Putting many mutants into one file, each behind a switch, so that one build serves them all.

A mutant becomes `if on { mutated copy } else { original }` around the smallest code that can be written twice with no
change of meaning: a condition, a statement that declares nothing, or the inside of a block.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from falsify.coverage.dialect import Dialect, Switching
from falsify.coverage.probes import Probes
from falsify.languages.grammars import finding
from falsify.languages.grammars.grammar import HOLE, Grammar
from falsify.languages.grammars.tree import Node, holding, inside, parse, parse_code
from falsify.languages.model import Span
from falsify.languages.splices import Splice, spliced

_MOST_COPIED = 4000
"""Characters for one mutant. Larger copies would slow the shared build more than a build alone costs."""
_COPY = re.compile(r"/\*falsify (\d+)\*/.*?/\*falsify\*/", re.DOTALL)
_PLAIN = ("_statement", "_expression", "_loop", "macro_invocation")
_JUMPS_IN_OR_ON = ("labeled_statement", "case_statement", "fallthrough_statement")


class _Site(NamedTuple):
    """The code that is copied."""

    node: Node
    span: Span
    is_condition: bool = False


class Switcher:
    """Adds the switches of one file."""

    def __init__(self, probes: Probes, grammar: Grammar, dialect: Dialect, switching: Switching) -> None:
        self._probes, self._grammar, self._dialect, self._switching = probes, grammar, dialect, switching
        self._root = parse(grammar, probes.source.text)
        # Here a switch may never be compiled, and its mutant would seem to survive.
        self._uncertain = [region.span for region in grammar.compiled_regions(self._root) or ()]

    def add(self, mutants: Mapping[str, Sequence[Splice]]) -> dict[str, int]:
        """Switch the mutants that allow it. Return the number that turns each one on."""
        numbers, wrappers = {}, []
        for name, splices in mutants.items():
            splices = [splice for splice in splices if not self._spares_import(splice)]
            site = self._site(splices) if splices else None
            if not site or (copy := self._copy(site, splices)) is None:
                continue
            slot = self._probes.slot()
            numbers[name] = self._probes.numbers[slot]
            template = self._switching.condition if site.is_condition else self._switching.statement
            on = self._switching.is_on(self._probes, site.node, slot)
            before, _, after = template.partition(HOLE)
            new = f"/*falsify {numbers[name]}*/{copy}/*falsify*/"
            wrappers.append((site.span, before.format(on=on, new=new), after.format()))
        self._probes.wrap_all(wrappers)
        return numbers

    def _spares_import(self, splice: Splice) -> bool:
        """Whether it only keeps an import that the mutant leaves unused. The original code still uses that."""
        above = holding(self._root, splice.start, splice.end).ancestors()
        return splice.text == "_ " and any(node.kind in self._grammar.imports for node in above)

    def _site(self, splices: Sequence[Splice]) -> _Site | None:
        start, end = min(each.start for each in splices), max(each.end for each in splices)
        if any(first < end and start < last for first, last in self._uncertain):
            return None
        dialect, innermost = self._dialect, holding(self._root, start, end)
        found, is_in_function = None, False
        for node in reversed([innermost, *innermost.ancestors()]):
            if dialect.is_static(node) and not node.is_error:
                return None
            if node.kind in dialect.functions:
                is_in_function = not node.errors
            elif is_in_function:
                found = next(self._sites_at(node, start, end), found)
                if dialect.is_verbatim(node):
                    break
                is_in_function = not dialect.is_constant(node)
        return found

    def _sites_at(self, node: Node, start: int, end: int) -> Iterator[_Site]:
        """The parts of a node that hold a span and can be copied, smallest first."""
        dialect = self._dialect
        condition = finding.condition_of(node) if node.kind in dialect.conditionals else None
        is_plain = condition and not (finding.is_binding(condition) or node.token("constexpr"))
        if condition and is_plain and condition.start <= start and end <= condition.end:
            yield _Site(node, condition.span, is_condition=True)
        is_block = node.kind in dialect.blocks and node.token("{") and node.within != "switch_statement"
        if is_block and start == end == node.start + 1:  # a stub
            yield _Site(node, (start, end))
        if node.end - node.start > _MOST_COPIED or any(each.kind == "labeled_statement" for each in node.walk()):
            return
        if is_block and node.start < start and end < node.end and not self._switching.shares_scope(node):
            yield _Site(node, (node.start + 1, node.end - 1))
        elif node.within in dialect.blocks | dialect.cases and finding.is_member(node) and _declares_nothing(node):
            yield _Site(node, node.span)

    def _copy(self, site: _Site, splices: Sequence[Splice]) -> str | None:
        """The site's mutated code, if that is of a kind that can stand beside the original."""
        first, last = site.span
        code = spliced(self._probes.source.text[first:last], [each.shifted(-first) for each in splices])
        if len(code) > _MOST_COPIED or "\ufffd" in code:
            return None
        context = (self._grammar.expressions if site.is_condition else self._grammar.statements)[0]
        whole, start = context.replace(HOLE, code), context.index(HOLE)
        root = parse_code(self._grammar, whole)
        nodes = inside(root, start, start + len(code))
        if root.errors or len({node.parent for node in nodes}) > 1 or any(node.kind in ("{", "}") for node in nodes):
            return None
        has_own_scope = site.is_condition or site.span == (site.node.start + 1, site.node.end - 1)
        if not has_own_scope and not all(_declares_nothing(node) for node in nodes if node.is_named):
            return None
        return _on_one_line(nodes) if self._switching.keeps_lines else code


def _declares_nothing(statement: Node) -> bool:
    return statement.kind.endswith(_PLAIN) and statement.kind not in _JUMPS_IN_OR_ON


def _on_one_line(nodes: Sequence[Node]) -> str | None:
    """The code without its comments and line breaks. None if a string has one."""
    parts, done = [], nodes[0].start if nodes else 0
    for token in (each for node in nodes for each in node.walk() if not each.children):
        parts += [" " * (token.start > done), token.text]
        done = token.end
    return None if any("\n" in part for part in parts) else "".join(parts)


def blamed(grammar: Grammar, dialect: Dialect, text: str, offsets: Sequence[int]) -> set[int]:
    """The numbers of the switches in `text` that may have caused a compiler's errors at these offsets.

    That is the one whose copy has the error, or else all those in its function, or else all.
    """
    copies = {int(found[1]): found.span() for found in _COPY.finditer(text)}
    numbers: set[int] = set()
    for offset in offsets:
        own = {number for number, (start, end) in copies.items() if start <= offset < end}
        if not own:
            above = holding(parse(grammar, text), offset, offset + 1).ancestors()
            first, last = min((node.span for node in above if node.kind in dialect.functions), default=(0, 0))
            own = {number for number, (start, _) in copies.items() if first <= start < last}
        numbers |= own or set(copies)
    return numbers
