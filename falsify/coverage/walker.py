"""Where probes go in the languages that ast-grep parses. A `Dialect` has all that differs between them."""

from collections import defaultdict
from collections.abc import Set

from falsify.coverage.dialect import Dialect
from falsify.coverage.probes import Probes
from falsify.languages.grammars.finding import condition_of, is_binding
from falsify.languages.grammars.grammar import Grammar
from falsify.languages.grammars.tree import Node
from falsify.model.coverage import UNPROBED, Slots

_OUTSIDE: Slots = (UNPROBED,)
# Compilers look at these to tell whether a loop ends. They always go the same way.
_LITERALS = ("true", "false", "boolean_literal", "number", "number_literal")


class Walker:
    """Each method takes the `slots` of which one is hit before the node runs. Outside functions there are none.

    A function that covers one of the lines to `avoid` gets no probes, since the compiler refused them there.
    """

    def __init__(self, probes: Probes, grammar: Grammar, dialect: Dialect, avoid: Set[int]) -> None:
        self._probes, self._grammar, self._dialect, self._avoid = probes, grammar, dialect, avoid
        self._slots: defaultdict[Node, int] = defaultdict(probes.slot)
        self._function = _OUTSIDE

    def file(self, root: Node) -> int | None:
        """Probe a whole file. Return the slot that stands for its being loaded, if it runs from the top."""
        loaded = self._probes.slot() if self._dialect.runs_from_top else None
        self._function = _OUTSIDE if loaded is None else (loaded,)
        self._probes.cover((0, len(self._probes.source.text)), *self._function)
        self._visit(root, self._function)
        return loaded

    def _hit(self, node: Node, slot: int) -> str:
        return self._dialect.hit(self._probes, node, slot)

    def _visit(self, node: Node, slots: Slots) -> None:
        dialect = self._dialect
        if not node.children:
            return
        if dialect.is_static(node) and not node.is_error:
            self._probes.cover(node.span, UNPROBED)
        elif node.kind in dialect.functions and (body := node.field("body")):
            self._enter(node, body, slots)
        elif slots == _OUTSIDE or dialect.is_constant(node):
            self._inside(node, _OUTSIDE)
        elif any(part.kind in dialect.cases for part in node.parts):
            self._switch(node, slots)
        elif node.kind in dialect.blocks:
            self._block(node, slots)
        elif node.kind in dialect.conditionals and (condition := condition_of(node)):
            self._conditional(node, condition, slots)
        elif (guard := self._grammar.other_guard(node)) and is_binding(guard.condition):  # `let ... else`
            refused = self._first_probe(node.field("alternative")) or _OUTSIDE
            self._probes.condition(guard.condition.span, _OUTSIDE, refused, acts_when=False)
            self._inside(node, slots)
        elif guard:
            true, false = self._condition(guard.condition, slots, acts_when=not guard.is_filter)
            if node.kind == "list":  # the shell's `command || action`
                self._probes.cover(node.children[-1].span, *(false if guard.is_filter else true))
            self._inside(node, slots, but=guard.condition)
        elif node.kind in dialect.loops and (body := node.field("body")) and body.kind not in dialect.blocks:
            self._inside(node, slots, but=body)
            self._wrapped(body, "{{ {hit}; § }}")
        else:
            self._inside(node, slots)

    def _inside(self, node: Node, slots: Slots, but: Node | None = None) -> None:
        """Visit the node's children, or if one holds `but`, all of that child but that."""
        for child in () if self._dialect.is_verbatim(node) else node.children:
            if but is None or not child.start <= but.start <= but.end <= child.end:
                self._visit(child, slots)
            elif child is not but:
                self._inside(child, slots, but)

    def _enter(self, function: Node, body: Node, slots: Slots) -> None:
        lines = range(self._probes.source.line_at(function.start), self._probes.source.line_at(function.end) + 1)
        if function.errors or any(line in lines for line in self._avoid):
            self._probes.cover(function.span, UNPROBED)
            if function.errors:  # a macro can make a namespace or a class look like a function
                self._inside(function, _OUTSIDE)
            return
        entered = self._entry(body)
        # The header stands for the code around it too, if there is any.
        self._probes.cover(function.span, *entered, *(() if slots == _OUTSIDE else slots))
        outer, self._function = self._function, entered
        self._body(body)
        self._function = outer

    def _entry(self, body: Node) -> Slots:
        """The slot of the probe that runs first in a block, an arm or an expression."""
        if body.kind not in self._dialect.blocks | self._dialect.cases:
            return (self._slots[body],)
        first = self._statements(body)[:1]
        return (self._slots[first[0] if first and self._has_room(first[0]) else body],)

    def _body(self, body: Node) -> None:
        """Probe the body of a function or an arm, so that its `_entry` is hit."""
        if body.kind not in self._dialect.blocks | self._dialect.cases:
            self._wrapped(body, self._dialect.expression_body)
            return
        entered = self._entry(body)
        if body in self._slots and (opening := body.token("{", ":")):
            directives = [part for part in body.parts if _is_directive(part)]
            self._probes.insert(
                [opening, *directives][-1].end, f"{';' * bool(directives)} {self._hit(body, *entered)};"
            )
        self._block(body, entered)

    def _wrapped(self, node: Node, template: str) -> None:
        slot = self._slots[node]
        self._probes.cover(node.span, slot)
        with self._probes.around(node.span, template.format(hit=self._hit(node, slot))):
            self._visit(node, (slot,))

    def _statements(self, block: Node) -> list[Node]:
        """The parts of a block, or of a `case` after its label. An attribute counts as a part of what follows it."""
        colon = block.token(":") if block.kind in self._dialect.cases else None
        parts = (part for part in block.parts if not colon or part.start >= colon.end)
        return [part for part in parts if part.kind != "attribute_item" and not _is_directive(part)]

    def _has_room(self, node: Node) -> bool:
        is_jumped_to = node.kind == "labeled_statement" and "goto" in node.whole
        return bool(self._dialect.is_statement(node)) and not is_jumped_to

    def _block(self, block: Node, slots: Slots) -> None:
        statements, first = self._statements(block), slots
        if block.token("{") and statements and self._has_room(statements[0]):
            self._probes.cover(block.span, self._slots[statements[0]])
        for node in statements:
            start = node
            while (before := start.sibling(-1)) and before.kind == "attribute_item":
                start = before
            if self._has_room(node):
                slots = (self._slots[node],)
                self._probes.insert(start.start, f"{self._hit(node, *slots)}; ")
            else:  # it may be hoisted, or be jumped to
                slots = self._function if node.kind == "labeled_statement" else first
            # A statement also stands for the comments after it.
            self._probes.cover((start.start, statements[-1].end), *slots)
            self._visit(node, slots)

    def _conditional(self, node: Node, condition: Node, slots: Slots) -> None:
        first, other = node.field("consequence", "body"), node.field("alternative")
        for child in node.children:
            if child not in (first, other, condition):
                self._inside(child, slots, but=condition)
        if condition.kind in _LITERALS or node.token("constexpr", "consteval"):
            true = false = slots
        elif is_binding(condition):
            true, false = self._binding(condition, first, other, slots)
        else:
            true, false = self._condition(condition, slots)
        for branch, taken in ((first, slots if node.kind == "do_statement" else true), (other, false)):
            if branch:
                self._probes.cover(branch.span, *taken)
                self._visit(branch, taken)

    def _binding(self, condition: Node, first: Node | None, other: Node | None, slots: Slots) -> tuple[Slots, Slots]:
        """A condition that declares a name shows its value only by the branch that is taken."""
        self._visit(condition, slots)
        ways = [self._first_probe(branch) for branch in (first, other and other.parts[-1])]
        self._probes.condition(condition.span, ways[0] or _OUTSIDE, ways[1] or _OUTSIDE)
        return ways[0] or slots, ways[1] or slots

    def _first_probe(self, block: Node | None) -> Slots:
        statements = self._statements(block) if block and block.kind in self._dialect.blocks else []
        return (self._slots[statements[0]],) if statements and self._has_room(statements[0]) else ()

    def _condition(self, node: Node, slots: Slots, acts_when: bool = True) -> tuple[Slots, Slots]:
        """Return the slots of its being true, and false."""
        true, false = self._probes.slot(), self._probes.slot()
        self._probes.condition(node.span, (true,), (false,), acts_when)
        template = self._dialect.condition.format(true=self._hit(node, true), false=self._hit(node, false))
        with self._probes.around(node.span, template):
            self._visit(node, slots)
        return (true,), (false,)

    def _switch(self, node: Node, slots: Slots) -> None:
        arms = [part for part in node.parts if part.kind in self._dialect.cases]
        entries: dict[Node, Slots] = {}
        following = _OUTSIDE
        for arm in reversed(arms):
            is_empty = self._dialect.falls_through and not self._statements(arm)
            entries[arm] = following = following if is_empty else self._entry(_arm_body(arm))
        is_exhaustive = any(arm.token("default", "=>") for arm in arms)
        for part in node.parts:
            if part not in entries:
                self._visit(part, slots)
                continue
            label = part.field("pattern", "value")
            guard = self._grammar.other_guard(part) or (label and self._grammar.other_guard(label))
            if guard:
                self._condition(guard.condition, slots, acts_when=not guard.is_filter)
            elif label:
                others = {slot for arm in arms if arm is not part for slot in entries[arm]}
                self._probes.condition(label.span, entries[part], (*sorted(others), *_OUTSIDE * (not is_exhaustive)))
            if self._statements(part) or not self._dialect.falls_through:
                self._body(_arm_body(part))


def _arm_body(arm: Node) -> Node:
    """An arm with `=>` has a body, and one with `:` is its own."""
    return (arm.field("value") if arm.token("=>") else None) or arm


def _is_directive(node: Node) -> bool:
    """Whether this must stay first in its block, as `"use strict"` must."""
    is_string = node.kind == "expression_statement" and [part.kind for part in node.parts] == ["string"]
    return is_string or node.kind in ("inner_attribute_item", "hash_bang_line")
