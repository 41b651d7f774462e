"""The mutants that exchange one operator or literal for its counterpart, in the languages that have a table."""

import re
from collections.abc import Iterator

from falsify.languages.candidate import Proposal, SwapKind
from falsify.languages.grammars import snippets
from falsify.languages.grammars.grammar import kinds
from falsify.languages.grammars.proposing import Proposer
from falsify.languages.grammars.rewriting import COMPARISONS
from falsify.languages.grammars.tree import Node


def _both_ways(pairs: str) -> dict[str, str]:
    words = pairs.split()
    return dict(zip(words[::2], words[1::2], strict=True)) | dict(zip(words[1::2], words[::2], strict=True))


_OPERATORS = COMPARISONS | _both_ways("+ - * / && || & | << >> += -= *= /= &= |= ++ -- -eq -ne -lt -le -gt -ge -z -n")
_OPERATORS |= {"%": "/"}
_NAMES = _both_ways(
    "min max floor ceil Min Max toLowerCase toUpperCase ToLower ToUpper to_lowercase to_uppercase some every any all "
    "startsWith endsWith HasPrefix HasSuffix starts_with ends_with trimStart trimEnd trim_start trim_end "
    "indexOf lastIndexOf is_some is_none is_ok is_err"
)
_BOOLEANS = _both_ways("true false")
_OPERATIONS = kinds(
    "binary_expression augmented_assignment_expression assignment_expression compound_assignment_expr "
    "assignment_statement update_expression inc_statement dec_statement"
)
_NUMBERS = kinds("number number_literal int_literal integer_literal float_literal")
_STRINGS = kinds("string string_literal interpreted_string_literal")
_FIXED_PLACES = kinds(
    "array_declarator array_type literal_type field_declaration linkage_specification concatenated_string"
)
"""Where another literal would not build."""


class Swapper(Proposer):
    def all(self) -> Iterator[Proposal]:
        for node in self.nodes():
            if node.kind in _OPERATIONS:
                yield from self._operator(node)
            elif node.kind == "unary_expression" and node.children[0].kind == "!":
                yield from self._swap("operator", node, node.children[0], "")
            elif node.kind == "test_operator" and node.text in _OPERATORS:
                yield self.textual("operator", node, node.span, _OPERATORS[node.text])
            elif node.kind == "call_expression":
                *_, name = node.children[0].walk()
                if name.text in _NAMES:
                    yield from self._swap("name", node, name, _NAMES[name.text])
            elif (literal := self._other_literal(node)) and node.within not in _FIXED_PLACES:
                yield from self._swap("literal", node, next(iter(node.children), node), literal)

    def _operator(self, node: Node) -> Iterator[Proposal]:
        operator = next((child for child in node.children if not child.is_named and child.kind in _OPERATORS), None)
        if not operator:
            return
        joins_text = operator.kind in ("+", "+=", "<<") and any(each.kind in _STRINGS for each in node.walk())
        if not joins_text:
            yield from self._swap("operator", node, operator, _OPERATORS[operator.kind])

    def _other_literal(self, node: Node) -> str | None:
        if node.kind in ("true", "false", "boolean_literal"):
            return _BOOLEANS.get(node.text)
        if node.kind in _NUMBERS and (
            number := re.fullmatch(r"(0|[1-9]\d{0,17})(\.\d*)?([uif]\d+|[uUlLfn]*)", node.text)
        ):
            return f"{int(number[1]) + 1}{node.text[number.end(1) :]}"
        is_value = not (node.parent and (node.within == "expression_statement" or node is node.parent.field("key")))
        is_module = node.within == "export_statement" or node.whole.endswith(("require(", "import("), 0, node.start)
        if node.kind in _STRINGS and node.text[0] in "'\"" and is_value and not is_module:
            return f"{node.text[0]}XX{node.text[1:-1]}XX{node.text[-1]}"
        return None

    def _swap(self, kind: SwapKind, node: Node, token: Node, new: str) -> Iterator[Proposal]:
        """`node` with `new` in place of one token."""
        if self.is_wanted(token) and not node.errors:
            code = snippets.written(self.grammar, node, {token: new})
            fallback = node.whole[node.start : token.start] + new + node.whole[token.end : node.end]
            yield self.structural(kind, node, "replace", code, line=self.source.line_at(token.start), fallback=fallback)
