"""Code that no test should be asked to pin: logging, assertions, and the wording of messages."""

import re

from falsify.languages.grammars import defs
from falsify.languages.grammars.grammar import Grammar
from falsify.languages.grammars.tree import Node

_LOGS_OR_ASSERTS = re.compile(
    r"(?:\w+\.)*(?:console|_?s?log(?:ger)?)(?:\.|->|::)(?:print|trace|debug|info|warn|error|log)\w*!?\("
    r"|(?:tracing::)?(?:trace|debug|info|warn|error)!"
    r"|\w*assert\w*!?\s*\(|(?:std::)?unreachable!?\s*\(",
    re.IGNORECASE,
)
_CALLS = ("call_expression", "new_expression", "macro_invocation", "static_assert_declaration")
_TAKES_A_MESSAGE = re.compile(r"(?:errorf?|errors\.new|exception|\bpanic|\bbail|\banyhow|\.expect)$", re.IGNORECASE)


def is_idle(grammar: Grammar, node: Node) -> bool:
    """Whether a call or a statement only logs or asserts."""
    while node.kind == "expression_statement" and len(node.parts) == 1:
        node = node.parts[0]
    if node.kind in _CALLS:
        # In `log.info(a).then(b)`, the pattern fits only the inner call.
        found = _LOGS_OR_ASSERTS.match(node.whole, node.start)
        return found is not None and node.children[0].end <= found.end()
    branch = node.field("consequence") if node.kind in grammar.branches and not node.field("alternative") else None
    body = defs.statements(grammar, branch) if branch else []
    return bool(body) and all(is_idle(grammar, each) for each in body)


def is_wording(grammar: Grammar, node: Node) -> bool:
    """Whether it is the text of an error."""
    call = node.parent and node.parent.parent
    is_phrase = node.kind in grammar.literals and " " in node.text
    return bool(is_phrase and call and call.kind in _CALLS and _TAKES_A_MESSAGE.search(call.parts[0].text))


def is_noise(grammar: Grammar, node: Node) -> bool:
    """Whether an expression is part of what is idle, or is settled before the program runs."""
    for outer in node.ancestors():
        condition = outer.field("condition") if outer.kind.startswith("preproc") else None
        if grammar.is_inert(outer) or is_idle(grammar, outer):
            return True
        if condition and node.end <= condition.end:
            return True
    return False
