"""C and C++."""

import re
from collections.abc import Iterator
from dataclasses import replace

from falsify.languages.grammars.grammar import NO_VALUE, CompiledRegion, Grammar, Guard, kinds
from falsify.languages.grammars.labels import falling_through
from falsify.languages.grammars.language import TableLanguage
from falsify.languages.grammars.tree import Node
from falsify.languages.splices import Splice

_SCOPES = kinds("class_specifier struct_specifier union_specifier namespace_definition")
_TESTS = (
    r"(?:DOCTEST_|CATCH_|TYPED_|TEMPLATE_)?(?:(?P<group>TEST_SUITE)|TEST(?:_[FP]|_CASE\w*)?|SCENARIO)\s*\(\s*"
    r"""(?:\w+,\s*(?="))?(?P<title>"(?:[^"\\]|\\.)*"|\w+,\s*\w+)"""
)
_MACRO = r"\b(?:[A-Z_]{2}[A-Z\d_]+)\b"
_ANNOTATION = re.compile(
    rf"""
      (?P<directive> ^[ \t]*\#(?:.*\\\r?\n)*.* )
    | (?P<blank> ^{_MACRO}(?=[ \t]*\r?$) | (?:(?<=class\ )|(?<=struct\ )){_MACRO}(?=\s+(?!final)\w+\s*[:{{f]) )
    | {_MACRO}(?=\s+[\w:]+(?:<.*>)?[\s*&]+[\w:~])
    | (?:(?<=\)\ )|(?<=\)\ const\ )){_MACRO}(?=\s*[{{:])
    """,
    re.MULTILINE | re.VERBOSE,
)
_DIRECTIVE = re.compile(
    r"""
      //.* | /\*(?s:.*?)\*/ | '(?:\\.|[^\\'\n])' | "(?:\\.|[^\\"\n])*"
    | ^[ \t]*\#[ \t]*(?P<word>if|ifn?def|elif|elifn?def|else|endif)\b(?:/\*(?s:.*?)\*/|\\\r?\n|.)*\n?
    """,
    re.MULTILINE | re.VERBOSE,
)
_INCLUDE_GUARD = re.compile(r"\s*#\s*ifndef\s+(\w+)\s*#\s*define\s+\1[ \t]*\r?\n")


def _hide_macros(text: str) -> str:
    """Hides macros such as `BEGIN_NAMESPACE`, and passes off those in `API int f() NOEXCEPT` as `const`."""

    def hidden(found: re.Match[str]) -> str:
        stand_in = "" if found["blank"] or len(found[0]) < len("const") else "const"
        return found["directive"] or stand_in.ljust(len(found[0]))

    return _ANNOTATION.sub(hidden, text)


def _declarators(node: Node) -> list[Node]:
    """From the outermost, such as the `*` of a pointer that is returned, to the name."""
    inner = node.field("declarator") or (node.kind.endswith("_declarator") and node.parts and node.parts[-1])
    return [inner, *_declarators(inner)] if inner else []


def _definition(node: Node) -> tuple[str, Node] | None:
    if not ((node.kind == "function_definition" or node.kind in _SCOPES) and node.field("body")):
        return None
    names = _declarators(node)[-1:] if node.kind == "function_definition" else node.fields("name")
    if not names:
        return None
    name = names[0].text.partition("()")[0] if "operator()" not in names[0].text else names[0].text
    while (plain := re.sub(r"(?<!operator)<[^<>]*>", "", name)) != name:
        name = plain
    return "".join(name.split()).replace("::", "."), node


def _assertion(node: Node) -> Guard | None:
    arguments = node.kind == "call_expression" and node.children[0].text == "assert" and node.parts[-1]
    return Guard(arguments.parts[0].bare, node, is_filter=True) if arguments and arguments.parts else None


def _skip_declaration(guard: Guard) -> Splice | None:
    """`if (auto p = find())` moves into a branch that is never taken, unless its `else` needs the name."""
    owner, branch = guard.owner, guard.owner.field("consequence")
    if guard.condition.kind != "declaration" or not branch:
        return None
    name, rest = _declarators(guard.condition)[-1].text, owner.field("alternative")
    if rest and any(node.text == name for node in rest.walk() if not node.children):
        return Splice(*guard.condition.span, f"{guard.condition.text}; false && {name}")
    return Splice(owner.start, branch.end, f"if (false) {{ {owner.whole[owner.start : branch.end]} }}")


def _zero(function: Node, other: str) -> str | None:
    """`other` is for a type of the project's own, with `TYPE` for its name."""
    result, declarators = function.field("type"), _declarators(function)
    trailing = next((arrow for each in declarators if (arrow := each.token("trailing_return_type"))), None)
    written = trailing.parts[-1].text if trailing else result.text if result else "auto"
    if result and result.kind == "macro_type_specifier":  # as in `PUBLIC(int) f()`
        result = result.parts[-1].parts[0]
        written = result.parent.text if result.parent else written
    if any(each.kind == "pointer_declarator" for each in declarators) or written.endswith("*"):
        return "{}" if other == "{}" else "0"
    if any(each.kind == "reference_declarator" for each in declarators) or re.search(r"auto|&$", written):
        return None
    if written == "void":
        return NO_VALUE
    if result and result.kind in ("primitive_type", "sized_type_specifier"):
        return "false" if written == "bool" else "0"
    if other != "{}" and re.search(r"\breturn\s+(?:-?\d|true\b|false\b|NULL\b)", function.text):
        return "0"  # a scalar under another name. C90 has no compound literals.
    return other.replace("TYPE", written)


def _is_prototype(node: Node) -> bool:
    """In a function, `Lock lock(mutex);` has the same form. A default argument is code."""
    node = node.parts[-1] if node.kind == "template_declaration" else node
    if node.kind not in ("declaration", "field_declaration") or node.within in ("compound_statement", "case_statement"):
        return False
    function = next((each for each in _declarators(node)[-2:] if each.kind == "function_declarator"), None)
    return function is not None and "=" not in function.parts[1].text


def _optional_members(node: Node) -> list[Node]:
    """The items of an array that takes its length from them, or of a standard container."""
    declaration = node.parent and node.parent.parent
    if node.kind != "initializer_list" or node.within != "init_declarator" or not declaration or len(node.parts) < 2:
        return []
    is_open = re.search(r"\[\]|\b(?:vector|set|map|list|unordered_\w+)<", node.whole[declaration.start : node.start])
    return node.parts if is_open else []


def _imported(node: Node) -> Iterator[tuple[str, str]]:
    yield "*", node.parts[-1].text.strip('<>"')


def _preprocessor_regions(root: Node) -> Iterator[CompiledRegion]:
    """They are read from the text, since the parser loses its way where an arm is not a whole statement."""
    text = root.whole
    opened: list[re.Match[str]] = []
    for directive in (found for found in _DIRECTIVE.finditer(text) if found["word"]):
        if not directive["word"].startswith("if") and opened:
            start = opened.pop()
            span = start.end(), directive.start()
            if text[slice(*span)].strip() and not _INCLUDE_GUARD.match(text, start.start()):
                condition = start.start(), start.start() + len(start[0].rstrip())
                yield CompiledRegion(span, condition)
        if directive["word"] != "endif":
            opened.append(directive)


_C = Grammar(
    name="C",
    parser="c",
    blocks=kinds(
        "translation_unit compound_statement declaration_list field_declaration_list case_statement "
        "preproc_if preproc_ifdef preproc_elif preproc_else"
    ),
    literals=kinds("string_literal raw_string_literal char_literal"),
    definition=_definition,
    functions=kinds("function_definition"),
    namespaces=kinds("namespace_definition linkage_specification"),
    wrappers=kinds("template_declaration"),
    imports=kinds("preproc_include using_declaration"),
    is_prototype=_is_prototype,
    test_mark=_TESTS,
    expressions=("void f() { x = (§\n); }", "void f() { T x = §\n; }", "void f() { if (§\n) {} }"),
    statements=("void f() {\n§\n}", "§\n", "T x = {§\n};", "void f() { g(§\n); }", "struct S {\n§\n};"),
    branches=kinds("if_statement conditional_expression"),
    other_guard=_assertion,
    skip_binding=_skip_declaration,
    declares_first=True,
    true="1",
    false="0",
    stub_value=lambda function: _zero(function, "(TYPE){0}"),
    needs_uses=True,
    checks_returns=True,
    imported=_imported,
    cases=kinds("case_statement"),
    drop_labels=falling_through,
    optional_members=_optional_members,
    compiled_regions=_preprocessor_regions,
    make_plainer=_hide_macros,
    has_preprocessor=True,
)
_CPP = replace(_C, name="C++", parser="cpp", declares_first=False, stub_value=lambda function: _zero(function, "{}"))

C = TableLanguage(_C)
CPP = TableLanguage(replace(_CPP, true="true", false="false"))
HEADER = TableLanguage(_CPP)
"""A `.h` file may be either. C++'s grammar reads both, and `0` and `1` need no `#include`."""
