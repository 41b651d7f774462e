"""Ways to drop a `case` label that several languages share."""

from collections.abc import Iterator, Sequence

from falsify.languages.grammars.grammar import Label
from falsify.languages.grammars.tree import Node
from falsify.languages.splices import Splice


def among_several(labels: Sequence[Node]) -> Iterator[Label]:
    """Each label of a list such as `a, b` or `a | b`, if it has more than one."""
    for at, label in enumerate(labels if len(labels) > 1 else ()):
        start, end = labels[0].start, labels[-1].end
        gone = (label.start, labels[at + 1].start) if at + 1 < len(labels) else (labels[at - 1].end, label.end)
        yield Label(label, Splice(start, end, label.whole[start : gone[0]] + label.whole[gone[1] : end]))


def falling_through(arm: Node) -> Iterator[Label]:
    """As in C. The statements stay where the case before may run on into them."""
    colon, before, after = arm.token(":"), arm.sibling(-1), arm.sibling(1)
    if not (colon and before and after):
        return
    value, body = arm.field("value"), [part for part in arm.parts if part.start >= colon.end]
    does_nothing = all(part.kind == "break_statement" for part in body)
    joins_default = not body and after.text.startswith("default")
    if joins_default or (not value and does_nothing):
        return
    end = colon.end if before.is_named else arm.end
    yield Label(value or arm.children[0], Splice(arm.start, end, ""))
