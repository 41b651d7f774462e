"""The code whose surviving mutants are only notes: wording, logging, assertions and types."""

import re
from functools import lru_cache

from falsify.languages.grammars import defs
from falsify.languages.grammars.grammar import Grammar, kinds
from falsify.languages.grammars.tree import Node
from falsify.languages.model import Span
from falsify.languages.outline import Note
from falsify.languages.source import Source
from falsify.languages.wording import is_prose

_LOGS_OR_ASSERTS = re.compile(
    r"(?:\w+\.)*(?:console|_?s?log(?:ger)?)(?:\.|->|::)(?:print|trace|debug|info|warn|error|log)\w*!?\("
    r"|(?:debug|log|trace)\((?=\s*[\"'`])"
    r"|(?:tracing::)?(?:trace|debug|info|warn|error)!"
    r"|(?P<assertion>(?:(?:debug|static)_|_Static_|(?-i:[A-Z]+_))?assert(?:_eq|_ne|\.ok)?!?\s*\("
    r"|(?:std::)?unreachable!?\s*\()",
    re.IGNORECASE,
)
_CALLS = kinds("call_expression new_expression macro_invocation static_assert_declaration command")
_TAKES_A_MESSAGE = re.compile(
    r"(?:errorf?|errors\.(?:new|wrapf?)|exception|\bpanic|\bbail|\banyhow|\.expect|\.context|^die|^fail|^warn)$",
    re.IGNORECASE,
)
_FORMATS = re.compile(r"format|fmt\.Sprintf")
_PARTS_OF_A_MESSAGE = kinds("arguments argument_list binary_expression parenthesized_expression token_tree")
_PRAGMA = re.compile(r"pragma:.*\bno mutate\b")


@lru_cache(maxsize=4096)
def only_reports(grammar: Grammar, node: Node) -> Note | None:
    """`logging` or `assert`, if that is all that a call or a statement does."""
    while node.kind == "expression_statement" and len(node.parts) == 1:
        node = node.parts[0]
    if node.kind in _CALLS:
        # In `log.info(a).then(b)`, the pattern fits only the inner call.
        found = _LOGS_OR_ASSERTS.match(node.whole, node.start)
        return (
            None if not found or node.children[0].end > found.end() else "assert" if found["assertion"] else "logging"
        )
    branch = node.field("consequence") if node.kind in grammar.branches and not node.field("alternative") else None
    notes = [only_reports(grammar, each) for each in defs.statements(grammar, branch)] if branch else []
    return notes[0] if notes and all(notes) else None


def is_wording(grammar: Grammar, node: Node) -> bool:
    """Whether it is prose in the message of an error."""
    if not (node.kind in grammar.literals or node.kind == "template_string") or not is_prose(node.text):
        return False
    for above in node.ancestors():
        if above.kind in _CALLS and not _FORMATS.fullmatch(above.parts[0].text):
            to_stderr = above.within == "redirected_statement" and above.parent and above.parent.text.endswith(">&2")
            return bool(to_stderr or _TAKES_A_MESSAGE.search(above.parts[0].text))
        if above.kind not in _CALLS | _PARTS_OF_A_MESSAGE:
            break
    return False


def has_pragma(source: Source, span: Span) -> bool:
    def compute() -> set[int]:
        return {source.line_at(found.start()) for found in _PRAGMA.finditer(source.text)}

    return source.is_on(span, source.cached("pragmas", compute))


def note_of(grammar: Grammar, node: Node) -> Note | None:
    """The note of a node, or of the code that it is part of."""
    for outer in (node, *node.ancestors()):
        if grammar.is_inert(outer):
            return "annotation"
        if note := only_reports(grammar, outer):
            return note
    return "wording" if is_wording(grammar, node) else None
