"""The ways to take something away from code in the languages that have a table."""

import re
from collections.abc import Iterator

from falsify.languages.candidate import MOST_ITEMS, Proposal, RemovalKind
from falsify.languages.grammars import defs, finding, notes, rewriting, snippets, variables
from falsify.languages.grammars.grammar import Guard, kinds
from falsify.languages.grammars.proposing import LOOPS, Proposer, is_last
from falsify.languages.grammars.tree import LOGICAL, Node, outermost
from falsify.model import Edit

_COMMANDS = kinds("command pipeline redirected_statement unset_command variable_assignment")
_PLAIN_STATEMENTS = _COMMANDS | kinds(
    "expression_statement assignment_statement inc_statement dec_statement send_statement defer_statement go_statement "
    "return_statement throw_statement break_statement continue_statement"
)
_LEAVES = re.compile(r"(?:return|throw|break|continue|panic|unreachable|todo|exit|abort)\b")
_NEEDED = re.compile(r"""super\(|(?:module\.)?exports\b|["']use\ |(?:set|source|shopt|\.|:|true)(?:\s|$)""")
"""Statements that later code cannot do without, or that do nothing."""
_MIN_OR_MAX = re.compile(r"(?:(?:[Mm]ath\.|(?:\w+::)+)?(?P<function>(?i:min|max))|.*\.(?:min|max))", re.DOTALL)


class Remover(Proposer):
    def all(self) -> Iterator[Proposal]:
        functions = {each.function: each for each in defs.defs_of(self.grammar, self.source.text)}
        for node in self.nodes():
            if node.children and (guard := finding.guard_of(self.grammar, node)):
                yield from self._guard(guard)
            if node.kind in _PLAIN_STATEMENTS and self._can_drop(node):
                yield self.structural("statement", node, "delete")
            if node.operator in LOGICAL:
                yield from self._operands(node)
            elif node.operator == "??":
                left = snippets.written(self.grammar, node.parts[0])
                yield self.structural("operand", node, "replace", left, span=node.parts[-1].span, enclosing=node.span)
            elif bounds := _bounds(node):
                yield from self._either(node, bounds)
            elif node.kind in finding.LISTS:
                yield from self._members(node)
            elif node.kind in self.grammar.cases:
                yield from self._case(node)
            elif node.kind in LOOPS:
                yield from self._loop(node)
            elif node.kind == "decorator":
                yield self.structural("decorator", node, "delete")
            elif node in functions:
                yield from self._stub(functions[node], node)

    def _is_variable(self, condition: Node) -> bool:
        """A condition that is one keyword or number, as in `if (0)`, decides nothing."""
        is_constant = not (condition.children or condition.kind.endswith("identifier")) or condition.text in (
            "true",
            ":",
        )
        return self.is_wanted(condition) and not is_constant and not condition.errors

    def _guard(self, guard: Guard) -> Iterator[Proposal]:
        condition = guard.condition
        if not self._is_variable(condition):
            return
        by_deletion: RemovalKind = "always-true" if guard.is_filter else "never-true"
        yield self.structural(by_deletion, condition, "delete_guard", enclosing=condition.span)
        # An assertion that always fails shows nothing, and a condition that binds names cannot be forced.
        if notes.only_reports(self.grammar, guard.owner) != "assert" and not self.grammar.skip_binding(guard):
            yield self._forced(condition, not guard.is_filter)

    def _loop(self, loop: Node) -> Iterator[Proposal]:
        condition = finding.condition_of(loop)
        if condition and not (finding.is_binding(condition) or loop.token("until")) and self._is_variable(condition):
            yield self._forced(condition, False)

    def _forced(self, condition: Node, value: bool) -> Proposal:
        new = rewriting.fixed(self.grammar, snippets.written(self.grammar, condition), value)
        kind: RemovalKind = "always-true" if value else "never-true"
        fallback = rewriting.fixed(self.grammar, condition.text, value)
        return self.structural(kind, condition, "replace", new, enclosing=condition.span, fallback=fallback)

    def _operands(self, node: Node) -> Iterator[Proposal]:
        whole = node
        while (above := outermost(whole).parent) and (above.operator in LOGICAL or above.kind == "unary_expression"):
            whole = above
        # In `cmd || die`, the two sides are a guard's condition and its action.
        if node.kind == "list" and not finding.guard_on(self.grammar, whole) and finding.guard_of(self.grammar, node):
            return
        for operand in (part.bare for part in node.parts if finding.is_operand(part)):
            if operand.operator != node.operator and self.is_wanted(operand):
                yield self.structural("operand", operand, "delete", enclosing=whole.span)

    def _can_drop(self, node: Node) -> bool:
        """Whether dropping a statement leaves code that builds, and does what no other removal does."""
        grammar, parent = self.grammar, node.parent
        is_compound = node.kind == "expression_statement" and node.parts and node.parts[0].field("body", "consequence")
        is_inner = node.kind in _COMMANDS and node.within not in grammar.blocks
        if not parent or is_compound or is_inner or node.errors or (not node.parts and node.text == ";"):
            return False
        if grammar.parser == "rust" and not node.text.endswith(";"):
            return False  # a block, which may be the value of the one around it
        if node.kind == "variable_assignment" and not variables.is_set_earlier(node):
            return False  # under `set -u`, its readers would fail on a name that is not there
        if node.within.startswith("for_") and node is not parent.field("body"):
            return False
        if _NEEDED.match(node.text) or node.token(*grammar.blocks, *LOOPS) or any(map(grammar.definition, node.parts)):
            return False
        if any(
            finding.guard_of(grammar, part)
            for part in node.parts
            if part.kind in ("call_expression", "macro_invocation")
        ):
            return False  # an assertion, which is a guard
        body = parent if parent.kind in grammar.blocks and defs.members(parent) == [node] else node
        if (owner := body.parent) and owner.kind in grammar.branches and not owner.field("alternative"):
            guard = finding.guard_of(grammar, owner)
            if guard and not owner.token("else_clause", "elif_clause") and self._is_variable(guard.condition):
                return False
        if owner and owner.kind in grammar.functions and self.starts_on_a_line(owner) and defs.is_named(grammar, owner):
            return False
        return not (_LEAVES.match(node.text) and self._must_leave(node))

    def _must_leave(self, node: Node) -> bool:
        """Whether a `return` or the like is needed for the code to build, or else makes no difference."""
        grammar = self.grammar
        if node.text.startswith("continue") and is_last(grammar, node, LOOPS):
            return True
        if node.text.startswith("break") and is_last(grammar, node, grammar.cases):
            return True
        is_empty = re.fullmatch(r"return(?: (?:false|null|undefined))?;?", node.text)
        if is_last(grammar, node, grammar.functions) and (grammar.checks_returns or is_empty):
            return True
        # In Rust, a block that leaves can stand where a value of any type is needed.
        holder = node.parent and node.parent.parent
        is_plain_if = holder and holder.kind == "if_expression" and not holder.field("alternative")
        return grammar.parser == "rust" and not is_plain_if

    def _members(self, node: Node) -> Iterator[Proposal]:
        whole = node.parent if node.parent and node.kind.startswith("argument") else node
        members = [] if _bounds(whole) else self.grammar.optional_members(node) or []
        for member in members if len(members) <= MOST_ITEMS else ():
            if self.is_wanted(member):
                yield self.structural("argument", member.bare, "delete", enclosing=whole.span)

    def _either(self, call: Node, bounds: list[Node]) -> Iterator[Proposal]:
        """`max(x, 0)` without `0` is `x`."""
        is_method = bounds[0].start == call.start
        for kept, gone in (bounds,) if is_method else (bounds, bounds[::-1]):
            if self.is_wanted(gone) and not (self.grammar.needs_uses and variables.has_only_use(self.grammar, gone)):
                new = snippets.written(self.grammar, kept)
                yield self.structural("argument", call, "replace", new, span=gone.span, enclosing=call.span)

    def _case(self, arm: Node) -> Iterator[Proposal]:
        for label, splice in self.grammar.drop_labels(arm) or ():
            if not self.source.is_on((label.start, label.start), self.lines):
                continue
            if splice:
                span = splice.start, splice.end
                yield self.textual("case", label, span, splice.text, enclosing=arm.span)
            else:
                yield self.structural("case", arm, "delete", enclosing=arm.span, fallback="")

    def _stub(self, definition: defs.Def, function: Node) -> Iterator[Proposal]:
        value, body = rewriting.stub_value(self.grammar, function), function.field("body")
        if value and body and self.starts_on_a_line(function):
            found = self.proposal("stub", function, Edit("stub", (value,)))
            inner = [notes.only_reports(self.grammar, each) for each in defs.statements(self.grammar, body)]
            note = found.note or (inner[0] if inner and all(inner) else None)
            yield found._replace(span=definition.span, line=self.source.line_at(function.start), note=note)


def _bounds(node: Node) -> list[Node]:
    """The two values of a call such as `max(x, 0)`, or Rust's `x.max(0)`."""
    if node.kind != "call_expression" or not (found := _MIN_OR_MAX.fullmatch(node.parts[0].text)):
        return []
    callee, arguments = node.parts[0], node.parts[-1].parts
    values = arguments if found["function"] else [*callee.fields("value"), *arguments]
    is_plain = all(each.kind not in ("spread_element", "variadic_argument") for each in values)
    return values if len(values) == 2 and is_plain and (found["function"] or len(arguments) == 1) else []
