"""The places where each kind of edit can be made, and choosing among them."""

from collections.abc import Sequence

from falsify.languages.choosing import matches_elsewhere, not_found, pick, quoted, where
from falsify.languages.grammars import defs, snippets
from falsify.languages.grammars.grammar import Grammar, Guard, kinds
from falsify.languages.grammars.snippets import Run, Snippet
from falsify.languages.grammars.tree import LOGICAL, Node, innermost, outermost
from falsify.languages.grammars.variables import MEMBER_NAMES
from falsify.languages.model import BadSnippet, Span
from falsify.languages.source import Source
from falsify.model import Edit

LISTS = kinds(
    "arguments argument_list array array_expression field_initializer_list initializer_list literal_value object "
    "tuple_expression command"
)
SHORTHANDS = ("shorthand_property_identifier", "shorthand_field_initializer")
_NAMING_A_USE = ("generic_type", "struct_expression", "template_", "jsx_opening", "jsx_self")
"""Kinds whose field `name` refers to a name. In the others it defines one, or is the end of a longer one."""


def target(grammar: Grammar, edit: Edit) -> Snippet:
    """The edit's first snippet. Raises BadSnippet."""
    text = edit.args[0]
    if edit.kind == "delete_guard":
        if text.split()[:1] == ["if"] or text.lstrip().startswith("if("):
            raise BadSnippet("`delete_guard` takes only the condition: leave out `if` and the block.")
        # A condition may come with the statement before it, as in Go's `err := f(); err != nil`.
        return snippets.required(grammar, edit.kind, text, wild=True, expression="" if ";" in text else "a condition")
    if edit.kind == "reroute":
        return snippets.required(grammar, "reroute.from", text, wild=False, expression="a name")
    return snippets.required(grammar, "replace.from" if edit.kind == "replace" else edit.kind, text, wild=True)


def guard_of(grammar: Grammar, node: Node) -> Guard | None:
    """The guard that this statement or expression is."""
    if guard := grammar.other_guard(node):
        return guard
    condition = condition_of(node) if node.kind in grammar.branches else None
    return Guard(condition, node) if condition else None


def condition_of(node: Node) -> Node | None:
    """The condition of a branch or a loop, without the parentheses or other clauses that the grammar puts with it."""
    condition = (node.token("for_clause") or node).field("condition")
    if node.kind == "for_statement" and not node.token("(", "for_clause", "range_clause") and node.parts[1:]:
        condition = node.parts[0]  # Go's `for` with only a condition
    if condition and condition.kind == "condition_clause":
        condition = condition.field("value") or condition
    if condition and condition.kind == "expression_statement":
        condition = condition.parts[0]
    return condition.bare if condition and condition.kind not in ("empty_statement", ";") else None


def is_binding(condition: Node) -> bool:
    """Whether a condition declares names for its branches, so that nothing can stand around it."""
    return condition.kind in ("let_condition", "let_chain", "declaration")


def is_member(node: Node) -> bool:
    """Whether a node is among its parent's statements, and not in the header, as the label of a `case` is."""
    return node.parent is not None and node in defs.members(node.parent)


def guards(grammar: Grammar, nodes: Sequence[Node]) -> list[Guard]:
    """In the order of their conditions. One that does not parse is left out, since no snippet could name it."""
    found = [guard for node in nodes if node.children and (guard := guard_of(grammar, node))]
    return sorted((guard for guard in found if not guard.condition.errors), key=lambda guard: guard.condition.start)


def guard_on(grammar: Grammar, condition: Node) -> Guard | None:
    owners = (guard_of(grammar, node) for node in condition.ancestors())
    return next((guard for guard in owners if guard and innermost(guard.condition) is innermost(condition)), None)


def is_statement(grammar: Grammar, node: Node) -> bool:
    is_in_block = node.within in grammar.blocks or node.kind in grammar.cases
    return is_in_block or node.kind.endswith("_statement") or node.kind in defs.ATTRIBUTES


def is_operand(node: Node) -> bool:
    return bool(node.parent and node.parent.operator in LOGICAL and node.kind != "let_condition")


def is_use(grammar: Grammar, node: Node, *, stores: bool) -> bool:
    """Whether a name is used here, and not defined or imported. `stores` counts an assignment to it as a use."""
    if node.kind in MEMBER_NAMES or any(each.kind in grammar.imports for each in node.ancestors()):
        return False
    node = node.parent if node.parent and node.within == "expression_list" else node
    if not (parent := node.parent) or parent.kind.startswith(_NAMING_A_USE):
        return True
    roles = ["name", "declarator", "pattern", "parameter", *["left"] * (not stores and not parent.operator)]
    binds = parent.kind.endswith(("_pattern", "parameters", "reference_declarator")) and node is not parent.field(
        "right"
    )
    return not binds and not any(node in parent.fields(role) for role in roles)


def search(grammar: Grammar, edit: Edit, source: Source, scope: str | None) -> list[Run]:
    index = source.cached(("index", scope), lambda: snippets.SearchIndex(defs.within(grammar, source, scope)))
    found = snippets.search(target(grammar, edit), index)
    if edit.kind == "delete_guard":
        return [(run[-1].bare,) for run in found if guard_on(grammar, run[-1])]
    if edit.kind == "delete":
        tops = [outermost(run[0]) for run in found]
        return [
            run
            for run, top in zip(found, tops, strict=True)
            if is_statement(grammar, top) or top.within in LISTS or is_operand(top)
        ]
    if edit.kind == "reroute":
        return [run for run in found if is_use(grammar, run[0], stores=False)]
    return [run for run in found if not run[0].kind.endswith("identifier") or is_use(grammar, run[0], stores=True)]


def span_of(run: Run) -> Span:
    return run[0].start, run[-1].end


def choose(grammar: Grammar, edit: Edit, source: Source) -> list[Run]:
    """The matches to edit. Raises Stale, with the nearest code."""
    snippet = edit.args[0]
    if found := search(grammar, edit, source, edit.scope):
        return pick(edit, source, quoted(snippet), found, lambda run: run[0].start)
    is_guard = edit.kind == "delete_guard"
    noun = "guard's condition" if is_guard else "use of a name" if edit.kind == "reroute" else "code"
    cause = f"No {noun} in {where(edit)} matches {quoted(snippet)}."
    if edit.scope and (elsewhere := search(grammar, edit, source, None)):
        raise matches_elsewhere(source, cause, span_of(elsewhere[0]))
    nodes = defs.within(grammar, source, edit.scope)
    near = [guard.condition for guard in guards(grammar, nodes)] if is_guard else nodes
    raise not_found(source, cause, snippet, [node.span for node in near if node.is_named])
