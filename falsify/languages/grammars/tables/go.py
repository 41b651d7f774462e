"""Go."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from falsify.languages.grammars.grammar import NO_VALUE, CompiledRegion, Grammar, Guard, Label, kinds
from falsify.languages.grammars.labels import among_several
from falsify.languages.grammars.language import TableLanguage
from falsify.languages.grammars.tree import Node, parse_code
from falsify.languages.grammars.variables import has_only_use
from falsify.languages.model import Span
from falsify.languages.splices import Splice, spliced

_ZEROS = {
    r"bool": "false",
    r"string": '""',
    r"u?int\d*|uintptr|float\d+|byte|rune": "0",
    r"error|any|(?:\[\]|(?:<-)?chan\b|func\b|interface\b).*": "nil",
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
    return ", ".join(_zero(each.text) for each in types) or NO_VALUE


def _zero(type_: str) -> str:
    """A pointer or a map is an empty one, since a test that checks nothing would still trip over `nil`."""
    if type_.startswith("map["):
        return f"make({type_})"
    if type_.startswith("*"):
        return f"new({type_[1:]})"
    return next((zero for form, zero in _ZEROS.items() if re.fullmatch(form, type_, re.DOTALL)), f"*new({type_})")


def _labels(arm: Node) -> Iterator[Label]:
    switch, values = arm.parent, arm.field("value")
    labels = values.parts if values else arm.fields("type")
    yield from among_several(labels)
    # Without its `default`, a `switch` that ends a function leaves it with no `return`.
    is_needed = arm.kind == "default_case" and (not arm.parts or arm.parts[-1].text.startswith(("return", "panic")))
    if len(labels) < 2 and switch and not is_needed and not _case(arm) and not has_only_use(_GRAMMAR, arm):
        yield Label(labels[0] if labels else arm.children[0], None)


def _optional_members(node: Node) -> list[Node]:
    """The keyed fields of a literal, and the items of a slice."""
    type_ = node.parent and node.parent.field("type")
    is_slice = type_ is not None and type_.kind == "slice_type"
    parts = node.parts if node.kind == "literal_value" and len(node.parts) > 1 else []
    return [part for part in parts if (is_slice or part.kind == "keyed_element") and not has_only_use(_GRAMMAR, part)]


def _package(spec: Node) -> str:
    """The name by which a file knows an import."""
    alias, path = spec.field("name"), spec.parts[-1].text[1:-1]
    return alias.text if alias else re.sub(r"[./]v\d+$", "", path).rpartition("/")[2].removeprefix("go-")


def _imported(spec: Node) -> Iterator[tuple[str, str]]:
    name = _package(spec)
    yield {"_": "", ".": "*"}.get(name, name), spec.parts[-1].text[1:-1]


def _build_constraint(root: Node) -> Iterator[CompiledRegion]:
    if found := re.search(r"^//go:build .*\S", root.whole, re.MULTILINE):
        yield CompiledRegion(root.span, found.span())


def _spare_imports(root: Node, splices: Sequence[Splice]) -> list[Splice]:
    """Names `_` each import whose last use the edit takes away, since Go refuses an unused import."""

    def is_changed(span: Span) -> bool:
        return any(splice.start < span[1] and span[0] < splice.end for splice in splices)

    lost = {name for name, uses in _qualifiers(root).items() if all(is_changed(use.span) for use in uses)}
    specs = [node for part in root.parts if part.kind == "import_declaration" for node in part.walk()]
    specs = [node for node in specs if node.kind == "import_spec" and _package(node) in lost]
    kept = _qualifiers(parse_code(_GRAMMAR, spliced(root.whole, splices))) if specs else {}
    unused = (spec for spec in specs if _package(spec) not in kept and not is_changed(spec.span))
    return [Splice(spec.start, spec.parts[-1].start, "_ ") for spec in unused]


@lru_cache(maxsize=2)
def _qualifiers(root: Node) -> dict[str, list[Node]]:
    """Each `a` of an `a.b`, by its name."""
    found = defaultdict(list)
    for node in root.walk():
        if node.kind in ("selector_expression", "qualified_type") and not node.children[0].children:
            found[node.children[0].text].append(node.children[0])
    return dict(found)


def _dissolve_statement_lists(node: Node) -> None:
    if node.token("statement_list"):
        node.adopt([each for child in node.children for each in _spread(child)])


def _spread(node: Node) -> list[Node]:
    return node.children if node.kind == "statement_list" else [node]


_GRAMMAR = Grammar(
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
    imported=_imported,
    directives=r"^//(?:go:|export ).*\S",
    cases=kinds("expression_case type_case default_case"),
    drop_labels=_labels,
    optional_members=_optional_members,
    platform_test=r"\bruntime\.(?:GOOS|GOARCH|Version\()",
    compiled_regions=_build_constraint,
    checks_returns=True,
    if_="if {} {{ {} }};",
    stub_value=_zero_values,
    needs_uses=True,
    tidy=_spare_imports,
    reshape=_dissolve_statement_lists,
)

GO = TableLanguage(_GRAMMAR)
