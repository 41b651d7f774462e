"""JavaScript and TypeScript, with JSX."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from falsify.languages.grammars import components
from falsify.languages.grammars.grammar import Grammar, Guard, kinds
from falsify.languages.grammars.labels import falling_through
from falsify.languages.grammars.language import TableLanguage
from falsify.languages.grammars.rewriting import COMPARISONS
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
_OF_TYPE = {"boolean|\\w+ is .*": "false", "number": "0", "string": '""', r"[\w.]+\[\]|Array<.*>": "[]"}
_OF_TYPE |= {r"[A-Z][\w.]*(?:<.*>)?|\{.*\}": "{} as never"}
_OF_KIND = {"true": "false", "false": "false", "number": "0", "string": '""', "template_string": '""'}
_OF_KIND |= {"array": "[]", "object": "{}"}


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
    if node.kind == "accessibility_modifier":
        return not node.within.endswith("parameter")  # there it makes a field
    if node.kind == "export_statement":
        return bool(node.token("type")) or any(part.kind in _TYPES for part in node.parts)
    return node.kind in _TYPES or bool(node.parent and node.within in _CASTS and node is not node.parent.children[0])


def _stub_value(function: Node, placeholder: str = "undefined") -> str | None:
    """A value of the kind that its type or its `return`s show, or else the placeholder."""
    name, body, type_ = function.field("name"), function.field("body"), function.field("return_type")
    if not body or (name and name.text == "constructor"):
        return None
    if type_:
        written = re.sub(r"^:\s*(?:Promise<(.*)>$)?", r"\1", type_.text)
        return next((value for form, value in _OF_TYPE.items() if re.fullmatch(form, written)), placeholder)
    values = (_like(each) for each in _returned(body)) if not function.token("*") else ()
    return next(filter(None, values), placeholder)


def _returned(body: Node) -> list[Node]:
    if body.kind != "statement_block":
        return [body]
    nodes = [body]
    for node in nodes:
        nodes += (part for part in node.parts if part.kind not in _FUNCTIONS)
    return [node.parts[0] for node in nodes if node.kind == "return_statement" and node.parts]


def _like(value: Node) -> str | None:
    value = value.bare
    if value.kind == "ternary_expression" or value.operator in ("+", "&&", "||", "??"):
        return next(filter(None, map(_like, reversed(value.parts[-2:]))), None)
    if value.operator:
        return "false" if value.operator in (*COMPARISONS, "in", "instanceof") else "0"
    return "false" if value.kind == "unary_expression" and value.token("!") else _OF_KIND.get(value.kind)


def _optional_members(node: Node, *, typed: bool = False) -> list[Node]:
    """Under types, only the last of several arguments is at all likely to be optional."""
    parts = node.parts
    if node.kind != "arguments":
        return (
            [] if len(parts) < 2 else [part for part in parts if (part.field("value") or part).kind not in _FUNCTIONS]
        )
    if node.parent and node.parent.children[0].text in ("require", "import"):
        return []
    if len(parts) == 1 and (typed or parts[0].kind not in _OF_KIND):
        return []
    return [part for part in (parts[-1:] if typed else parts) if part.kind not in _FUNCTIONS]


def _imported(node: Node) -> Iterator[tuple[str, str]]:
    source, clause = node.field("source"), node.token("import_clause")
    module = source.text[1:-1] if source else ""
    for each in clause.walk() if clause else ():
        if each.kind == "import_specifier":
            yield each.parts[-1].text, f"{module}:{each.parts[0].text}"
        elif each.kind == "identifier" and each.within != "import_specifier":
            yield each.text, module if each.within == "namespace_import" else f"{module}:default"
    if not clause:
        yield "", module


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
    imported=_imported,
    directives=r"\A#!.*\S|^/\*\*? *@jsx.*\S",
    cases=kinds("switch_case switch_default"),
    drop_labels=falling_through,
    optional_members=_optional_members,
    platform_test=r"\bprocess\.(?:platform|arch|versions?)\b|\bos\.(?:platform|type|arch)\(|\btypeof (?:Deno|Bun)\b",
    stub_value=_stub_value,
)
_TYPESCRIPT = replace(
    _JAVASCRIPT,
    name="TypeScript",
    parser="typescript",
    is_inert=_is_inert,
    optional_members=partial(_optional_members, typed=True),
    checks_returns=True,
    # After a plain `false &&`, the compiler takes the code as unreachable, and stops narrowing its types.
    true="!false",
    false="!true",
    stub_value=lambda function: _stub_value(function, "undefined as never"),
)

JAVASCRIPT = TableLanguage(_JAVASCRIPT)
TYPESCRIPT = TableLanguage(_TYPESCRIPT)
TSX = TableLanguage(replace(_TYPESCRIPT, parser="tsx"))
COMPONENT, TYPED_COMPONENT = (
    TableLanguage(replace(grammar, only_code=components.only_scripts, add_the_rest=components.add_markup))
    for grammar in (_JAVASCRIPT, _TYPESCRIPT)
)
