"""JavaScript and TypeScript, with JSX."""

import re
from dataclasses import replace

from falsify.languages.grammars.grammar import Grammar, Guard, kinds
from falsify.languages.grammars.language import TableLanguage
from falsify.languages.grammars.tree import Node

_VALUES = kinds("arrow_function function_expression generator_function")
_FUNCTIONS = _VALUES | kinds("function_declaration generator_function_declaration method_definition")
_DECLARED = _FUNCTIONS | kinds("class class_declaration abstract_class_declaration internal_module")
_HOLDERS = kinds("variable_declarator pair field_definition public_field_definition assignment_expression")
_TYPES = kinds(
    "abstract_method_signature accessibility_modifier ambient_declaration function_signature interface_declaration "
    "method_signature override_modifier type_alias_declaration type_annotation type_arguments type_parameters "
    "type_predicate_annotation implements_clause"
)
_TESTS = (
    r"""(?:(?P<group>describe|suite)|it|test)(?:\.\w+)*\(\s*(?P<title>(?P<quote>["'`]).*?(?P=quote))"""
    r"|if\s*\(import\.meta\.vitest\)"
)
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression")


def _definition(node: Node) -> tuple[str, Node] | None:
    """A function, class or object of functions takes the name of the variable or key that holds it."""
    if node.kind in _HOLDERS:
        key, value = node.field("name", "key", "property", "left"), node.field("value", "right")
        if key and value and (value.kind in _VALUES | {"class"} or _has_methods(value)):
            name = re.sub(r"^(?:module\.)?exports\b\.?|^this\.|\.prototype\b", "", key.text.strip("'\""))
            return (name, value) if re.fullmatch(r"[\w$#.]+", name) else None
    elif node.kind in _DECLARED and not (node.parent and node.within in _HOLDERS and _definition(node.parent)):
        if key := node.field("name"):
            return key.text.strip("'\""), node
        return ("default", node) if node.within == "export_statement" else None
    return None


def _has_methods(value: Node) -> bool:
    members = (part.field("value") or part for part in value.parts) if value.kind == "object" else ()
    return any(member.kind in _FUNCTIONS for member in members)


def _assertion(node: Node) -> Guard | None:
    arguments = node.kind == "call_expression" and node.children[0].text in ("assert", "assert.ok") and node.parts[-1]
    return Guard(arguments.parts[0].bare, node, is_filter=True) if arguments and arguments.parts else None


def _is_inert(node: Node) -> bool:
    if node.kind == "export_statement":
        return bool(node.token("type")) or any(part.kind in _TYPES for part in node.parts)
    return node.kind in _TYPES or bool(node.parent and node.within in _CASTS and node is not node.parent.children[0])


def _stub_value(function: Node, value: str = "undefined") -> str | None:
    name = function.field("name")
    return None if name and name.text == "constructor" else value


_JAVASCRIPT = Grammar(
    name="JavaScript",
    parser="javascript",
    blocks=kinds("program statement_block class_body switch_body switch_case switch_default"),
    literals=kinds("string regex"),
    definition=_definition,
    functions=_FUNCTIONS,
    wrappers=kinds("export_statement lexical_declaration variable_declaration expression_statement"),
    imports=kinds("import_statement"),
    test_mark=_TESTS,
    expressions=("x = (§\n);",),
    statements=(
        "async function* f() {\n§\n}",
        "x = {§\n};",
        "f(§\n);",
        "class C {\n§\n}",
        "§\nclass C {}",
        "switch (x) {\n§\n}",
        "x = <a §\n/>;",
    ),
    branches=kinds("if_statement ternary_expression"),
    other_guard=_assertion,
    stub_value=_stub_value,
)
_TYPESCRIPT = replace(
    _JAVASCRIPT,
    name="TypeScript",
    parser="typescript",
    is_inert=_is_inert,
    # After a plain `false &&`, the compiler takes the code as unreachable, and stops narrowing its types.
    true="!false",
    false="!true",
    stub_value=lambda function: _stub_value(function, "undefined as never"),
)

JAVASCRIPT = TableLanguage(_JAVASCRIPT)
TYPESCRIPT = TableLanguage(_TYPESCRIPT)
TSX = TableLanguage(replace(_TYPESCRIPT, parser="tsx"))
