"""Rust."""

import re
from collections.abc import Iterator

from falsify.languages.grammars.finding import is_binding
from falsify.languages.grammars.grammar import NO_VALUE, CompiledRegion, Grammar, Guard, Label, kinds
from falsify.languages.grammars.labels import among_several
from falsify.languages.grammars.language import TableLanguage
from falsify.languages.grammars.tree import Node, inside, parse_part
from falsify.languages.splices import Splice

_ITEMS = kinds("function_item struct_item enum_item union_item trait_item mod_item")
_ZEROS = {
    r"\(\)": NO_VALUE,
    r"bool": "false",
    r"[iu](?:\d+|size)": "0",
    r"f\d+": "0.0",
    r"&('\w+ )?str": '""',
    r"&('\w+ )?\[[^;]*\]": "&[]",
    r"Option<.*": "None",
    r"fmt::Result|(?:core|std)::fmt::Result": "Ok(())",
    r"(?:\w+::)*Ordering": "core::cmp::Ordering::Equal",
    r"(?:\w+::)*(?:char|String|PathBuf|Duration|(?:Vec\w*|Cow|(?:Hash|BTree)(?:Map|Set))<.*)": "Default::default()",
}
_INERT = re.compile(r"#!?\[(?:allow|warn|deny|forbid|expect|doc|inline|cold|must_use|deprecated|rustfmt)\b")


def _definition(node: Node) -> tuple[str, Node] | None:
    """An `impl` has the name of its type, whatever its trait."""
    name = node.field("type") if node.kind == "impl_item" else node.field("name") if node.kind in _ITEMS else None
    while name and (inner := name.field("type", "name")):
        name = inner
    return (name.text, node) if name else None


def _other_guard(node: Node) -> Guard | None:
    if node.kind == "let_declaration" and (binding := node.token("let_condition")):
        return Guard(binding, node)
    if node.kind == "match_pattern" and (condition := node.field("condition")) and not is_binding(condition):
        return Guard(condition.bare, node, is_filter=True)
    if node.kind == "macro_invocation" and node.children[0].text in ("assert", "debug_assert"):
        arguments = node.token("arguments")
        return Guard(arguments.parts[0].bare, node, is_filter=True) if arguments and arguments.parts else None
    return None


def _skip_binding(guard: Guard) -> Splice | None:
    owner = guard.owner
    branch = owner.field("consequence", "alternative")
    if not (branch and is_binding(guard.condition)):
        return None
    if owner.kind == "let_declaration":
        # The names that follow have no value without a match, so what the guard kept out now panics.
        return Splice(*branch.span, f'{{ if false {branch.text} panic!("the `else` of this `let` was deleted") }}')
    code = owner.whole[owner.start : branch.end]
    return Splice(owner.start, branch.end, f"if false {{ {code} else {{ unreachable!() }} }}")


def _stub_value(function: Node) -> str | None:
    result = function.field("return_type")
    return _zero(result) if result else NO_VALUE


def _zero(type_: Node) -> str | None:
    """A value of a type, if the file shows how to make one."""
    written, arguments = " ".join(type_.text.split()), type_.field("type_arguments")
    if arguments and re.match(r"(?:\w+::)*Result<", written):
        value = _zero(arguments.parts[0])
        return value and f"Ok({value})"
    if arguments and written.startswith("Option<") and (value := _zero(arguments.parts[0])):
        return f"Some({value})"  # a test that checks nothing would still trip over `None`
    if type_.kind == "tuple_type":
        values = [value for part in type_.parts if (value := _zero(part))]
        return f"({', '.join(values)},)" if len(values) == len(type_.parts) else None
    if written == "Self":
        owners = (_definition(node) for node in type_.ancestors() if node.kind == "impl_item")
        written = next((owner[0] for owner in owners if owner), written)
    name = re.escape(written.partition("<")[0])
    if re.search(rf"\bDefault(?: for|\b[^;{{}}]*\b(?:struct|enum)) {name}\b", type_.whole):
        return "Default::default()"
    return next((zero for form, zero in _ZEROS.items() if re.fullmatch(form, written)), None)


def _labels(arm: Node) -> Iterator[Label]:
    """A `match` must cover every value, so a label can go only if the last arm takes whatever is left."""
    pattern, last = arm.field("pattern"), arm.parent and arm.parent.parts[-1]
    rest = last and last.field("pattern")
    if not (pattern and rest) or arm is last or not re.fullmatch(r"(?!true|false)[a-z_]\w*", rest.text):
        return
    labels = _alternatives(pattern.children[0])
    yield from among_several(labels)
    if len(labels) == 1 and not pattern.field("condition") and (arrow := arm.token("=>")):
        yield Label(pattern, Splice(pattern.start, arrow.end, f"{pattern.text} if false =>"))


def _alternatives(pattern: Node) -> list[Node]:
    return (
        [each for part in pattern.parts for each in _alternatives(part)] if pattern.kind == "or_pattern" else [pattern]
    )


def _optional_members(node: Node) -> list[Node]:
    """An array's length is part of its type, unless it is borrowed or is a macro's, as in `vec![...]`."""
    is_open = node.kind == "array_expression" and node.within in ("macro_invocation", "reference_expression")
    return node.parts if is_open and node.token(",") and len(node.parts) > 1 else []


def _imported(node: Node, prefix: str = "") -> Iterator[tuple[str, str]]:
    path = node.field("path")
    if node.kind in ("use_declaration", "use_list", "scoped_use_list"):
        inner = f"{prefix}{path.text}::" if path else prefix
        for part in (each for each in node.parts if each is not path and each.kind != "visibility_modifier"):
            yield from _imported(part, inner)
        return
    alias = node.field("alias")
    written = node.field("name") if node.kind == "extern_crate_declaration" else path if alias else None
    target = (prefix + (written or node).text).removesuffix("::self")
    module, _, name = target.rpartition("::")
    # A trait's methods are called without its name, so any name that may be a trait's stands for others too.
    yield alias.text if alias else name, f"{module}:{name}" if module else name
    if name[:1].isupper():
        yield "*", f"{module}:{name}"


def _cfg_regions(root: Node) -> Iterator[CompiledRegion]:
    for node in root.walk():
        if not node.kind.endswith("attribute_item") or not re.match(r"#!?\[cfg\((?!test\))", node.text):
            continue
        if node.kind == "inner_attribute_item" and (module := node.parent):
            yield CompiledRegion(module.span, node.span)
            continue
        item = node.sibling(1)
        while item and item.kind == "attribute_item":
            item = item.sibling(1)
        if item:
            yield CompiledRegion((node.start, item.end), node.span)


def _reshape(node: Node) -> None:
    if node.kind == "let_declaration" and (keyword := node.token("else")):
        # `let ... else` gets the same node for its condition as `if let` has.
        at = node.children.index(keyword)
        binding = Node("let_condition", node.start, node.children[at - 1].end, node.whole).adopt(node.children[:at])
        node.adopt([binding, *node.children[at:]])
    elif node.kind == "macro_invocation" and (tokens := node.token("token_tree")):
        # To the parser a macro takes loose tokens. Where they read as arguments or items, they are searched as such.
        opening = "fn f() { g" if tokens.text.startswith("(") else "fn f() { "
        root = parse_part(_GRAMMAR, f"{opening}{tokens.text}; }}", node.whole, tokens.start - len(opening))
        found = inside(root, *tokens.span)
        if not root.errors and len(found) == 1:
            node.adopt([*node.children[:-1], *found])


_GRAMMAR = Grammar(
    name="Rust",
    parser="rust",
    blocks=kinds("source_file block declaration_list match_block"),
    literals=kinds("string_literal raw_string_literal"),
    definition=_definition,
    functions=kinds("function_item"),
    imports=kinds("use_declaration extern_crate_declaration"),
    is_inert=lambda node: node.kind.endswith("attribute_item") and _INERT.match(node.text),
    is_prototype=lambda node: node.kind == "function_signature_item" or (node.kind == "mod_item" and node.token(";")),
    test_mark=r"(?:#\[.*\]\s*)*?#\[(?:cfg\((?:all\((?:[^()]*, *)?)?test\b|(?:\w+::)*(?:test|bench|rstest)\b)",
    expressions=("fn f() { (§\n); }", "fn f() { if §\n{} }"),
    statements=(
        "fn f() {\n§\n}",
        "fn f() { S {§\n} }",
        "fn f() { g(§\n) }",
        "fn f() { match x {§\n} }",
        "§\nfn f() {}",
    ),
    branches=kinds("if_expression"),
    other_guard=_other_guard,
    skip_binding=_skip_binding,
    if_="if {} {{ {} }}",
    stub_value=_stub_value,
    needs_uses=True,
    checks_returns=True,
    imported=_imported,
    cases=kinds("match_arm"),
    drop_labels=_labels,
    optional_members=_optional_members,
    platform_test=r"\bcfg!\s*\((?!test\))|\bconsts::(?:OS|ARCH|FAMILY)\b",
    compiled_regions=_cfg_regions,
    reshape=_reshape,
)

RUST = TableLanguage(_GRAMMAR)
