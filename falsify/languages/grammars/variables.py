"""What a statement does to variables: which it declares and reads, and whether other code needs them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

from falsify.languages.grammars.grammar import Grammar, kinds
from falsify.languages.grammars.tree import Node

MEMBER_NAMES = kinds("property_identifier private_property_identifier field_identifier")
_DECLARED_IN = {
    "variable_declarator": "name",
    "var_spec": "name",
    "const_spec": "name",
    "const_item": "name",
    "static_item": "name",
    "preproc_def": "name",
    "short_var_declaration": "left",
    "range_clause": "left",
    "let_declaration": "pattern",
    "for_expression": "pattern",
    "declaration": "declarator",
    "variable_assignment": "name",
}
"""Each kind of node that declares variables, with its field that has their names."""
_PATTERNS = kinds("expression_list tuple_pattern array_pattern object_pattern mut_pattern reference_declarator")
_SCOPES = ("for_", "if_", "while_")
_EFFECT_FREE = kinds(
    "lexical_declaration variable_declaration variable_declarator declaration init_declarator let_declaration "
    "binary_expression parenthesized_expression array object pair type_annotation"
)
_MAY_HAVE_EFFECTS = ("/", "%", "<<", ">>", "type_identifier", "shorthand_property_identifier_pattern")


def is_name(node: Node) -> bool:
    return not node.children and ("identifier" in node.kind or node.kind in ("variable_name", "word"))


def declared(node: Node) -> list[Node]:
    """The names that this one node declares."""
    field = _DECLARED_IN.get(node.kind)
    if node.kind == "range_clause" and not node.token(":="):
        return []
    if node.kind == "for_in_statement" and node.token("const", "let"):
        field = "left"
    return [name for part in node.fields(field) for name in _names(part)] if field else []


def _names(pattern: Node) -> Iterator[Node]:
    if is_name(pattern):
        yield pattern
    else:
        for part in pattern.parts if pattern.kind in _PATTERNS else pattern.fields("declarator"):
            yield from _names(part)


def function_around(grammar: Grammar, node: Node) -> Node | None:
    return next((each for each in node.ancestors() if each.kind in grammar.functions), None)


@lru_cache(maxsize=64)
def word_counts(node: Node) -> Counter[str]:
    """Strings count too, since Rust's format strings name variables."""
    return Counter(re.findall(r"[\w$]+", node.text))


def has_only_use(grammar: Grammar, node: Node) -> bool:
    """Whether a local might be left unused, which fails a strict build, if this code went."""
    functions = [each for each in node.ancestors() if each.kind in grammar.functions]
    if not functions:
        return False
    local = {name.text for name in _locals(functions[-1]) if not node.start <= name.start < node.end}
    counts = word_counts(functions[-1])
    return any(counts[name] - count < 2 for name, count in word_counts(node).items() if name in local)


@lru_cache(maxsize=4)
def _locals(function: Node) -> list[Node]:
    return [name for node in function.walk() for name in declared(node)]


def is_set_earlier(assignment: Node) -> bool:
    """Whether the variable of a shell's assignment has another one further up in the file."""
    name = re.escape(assignment.children[0].text)
    return re.compile(rf"(?<![\w$-]){name}=").search(assignment.whole, 0, assignment.start) is not None


def is_unused(grammar: Grammar, statement: Node) -> bool:
    """Whether it only declares locals that nothing reads, from an expression that has no effect."""
    if statement.kind not in _EFFECT_FREE or not (function := function_around(grammar, statement)):
        return False
    nodes = list(statement.walk())
    if any(each.kind not in _EFFECT_FREE if each.children else each.kind in _MAY_HAVE_EFFECTS for each in nodes):
        return False
    names = [name.text for each in nodes for name in declared(each)]
    return bool(names) and all(word_counts(function)[name] == 1 for name in names)


def numbered_locals(grammar: Grammar, function: Node) -> dict[Node, str]:
    """A canonical name for each mention of a local. A name that may also stand for anything else keeps its own."""
    scopes: dict[str, list[tuple[Node, Node]]] = defaultdict(list)
    mentions: dict[str, list[Node]] = defaultdict(list)
    quoted = set()
    for node in function.walk():
        for name in declared(node):
            holders = (
                each
                for each in (node, *node.ancestors())
                if each.kind in grammar.blocks or each.kind.startswith(_SCOPES)
            )
            scopes[name.text].append((name, next(holders)))
        if is_name(node) and node.kind not in MEMBER_NAMES:
            mentions[node.text].append(node)
        elif node.kind in grammar.literals:
            quoted |= set(re.findall(r"\{(\w+)", node.text))

    def is_local(node: Node) -> bool:
        is_key = (
            node.within == "literal_element" and (after := node.parent and node.parent.sibling(1)) and after.kind == ":"
        )
        if node.kind != "identifier" or is_key or node.within.startswith("shorthand"):
            return False
        return any(name.start <= node.start < scope.end for name, scope in scopes[node.text])

    local = [name for name in list(scopes) if name not in quoted and all(map(is_local, mentions[name]))]
    return {node: f"${number}" for number, name in enumerate(local) for node in mentions[name]}
