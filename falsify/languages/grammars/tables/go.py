"""Go."""

import re

from falsify.languages.grammars.grammar import NO_VALUE, Grammar, Guard, kinds
from falsify.languages.grammars.language import TableLanguage
from falsify.languages.grammars.tree import Node
from falsify.languages.splices import Splice

_ZEROS = {
    r"bool": "false",
    r"string": '""',
    r"u?int\d*|uintptr|float\d+|byte|rune": "0",
    r"error|any|(?:\*|\[\]|map\[|(?:<-)?chan\b|func\b|interface\b).*": "nil",
}


def _definition(node: Node) -> tuple[str, Node] | None:
    if node.kind not in ("function_declaration", "method_declaration", "type_spec", "var_spec"):
        return None
    name, receiver = node.field("name"), node.field("receiver")
    if node.kind == "var_spec":
        value = node.parts[-1].token("func_literal")
        return (name.text, value) if name and value else None
    if not name or not (node.kind == "type_spec" or node.field("body")):
        return None
    types = [each.text for each in receiver.walk() if each.kind == "type_identifier"] if receiver else []
    return ".".join([*types[:1], name.text]), node


def _case(node: Node) -> Guard | None:
    """A `switch` on nothing is a chain of `if`s."""
    is_chain = node.kind == "expression_case" and node.parent and not node.parent.field("value")
    values = node.field("value") if is_chain else None
    return Guard(values.parts[0].bare, node) if values and len(values.parts) == 1 else None


def _zero_values(function: Node) -> str:
    result = function.field("result")
    if not result:
        return NO_VALUE
    types = [result]
    if result.kind == "parameter_list":
        types = [each.parts[-1] for each in result.parts for _ in each.fields("name") or [each]]
    zeros = (
        next((zero for form, zero in _ZEROS.items() if re.fullmatch(form, each.text, re.DOTALL)), f"*new({each.text})")
        for each in types
    )
    return ", ".join(zeros) or NO_VALUE


def _spare_imports(before: Node, after: Node) -> list[Splice]:
    """Names `_` each import whose last use the edit took away, since Go refuses an unused import."""
    lost = _qualifiers(before) - _qualifiers(after)
    splices = []
    for spec in (node for node in after.walk() if lost and node.kind == "import_spec"):
        alias, path = spec.field("name"), spec.parts[-1]
        package = re.sub(r"[./]v\d+$", "", path.text[1:-1]).rpartition("/")[2].removeprefix("go-")
        if (alias.text if alias else package) in lost:
            splices.append(Splice(spec.start, path.start, "_ "))
    return splices


def _qualifiers(root: Node) -> set[str]:
    return {node.children[0].text for node in root.walk() if node.kind in ("selector_expression", "qualified_type")}


def _dissolve_statement_lists(node: Node) -> None:
    if node.token("statement_list"):
        node.adopt([each for child in node.children for each in _spread(child)])


def _spread(node: Node) -> list[Node]:
    return node.children if node.kind == "statement_list" else [node]


GO = TableLanguage(
    Grammar(
        name="Go",
        parser="go",
        blocks=kinds(
            "source_file block expression_switch_statement type_switch_statement select_statement "
            "expression_case type_case communication_case default_case"
        ),
        literals=kinds("interpreted_string_literal raw_string_literal"),
        definition=_definition,
        functions=kinds("function_declaration method_declaration func_literal"),
        wrappers=kinds("type_declaration var_declaration"),
        imports=kinds("import_declaration"),
        is_inert=lambda node: node.kind == "package_clause",
        expressions=("func f() { return §\n}",),
        statements=("func f() {\n§\n}", "§\n", "var x = T{§}", "var x = f(§)", "func f() { switch {\n§\n} }"),
        branches=kinds("if_statement"),
        other_guard=_case,
        if_="if {} {{ {} }};",
        stub_value=_zero_values,
        needs_uses=True,
        tidy=_spare_imports,
        reshape=_dissolve_statement_lists,
    )
)
