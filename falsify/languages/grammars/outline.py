"""A file's statements, in the terms that hold in every language."""

import re
from collections.abc import Callable, Iterator, Sequence

from falsify.languages.grammars import defs, noise
from falsify.languages.grammars.grammar import Grammar
from falsify.languages.grammars.rewriting import only_returns
from falsify.languages.grammars.tree import Node, Shape, shaped
from falsify.languages.outline import Kind, Statement


def outline(grammar: Grammar, block: Node, is_test: bool = False) -> tuple[Statement, ...]:
    return tuple(
        statement
        for nodes in _grouped(grammar, block)
        for statement in _import_specs(nodes[0]) or [_statement(grammar, nodes, is_test)]
    )


def _grouped(grammar: Grammar, block: Node) -> list[list[Node]]:
    """A block's statements, each with the attributes before it and the punctuation after it."""
    members, children = set(defs.members(block)), list[Node]()
    for child in block.children:
        # A long stretch that did not parse as a whole still has functions that did.
        parts = child.children if child.is_error and child.token(*grammar.functions) else []
        members.update(parts)
        children += parts or [child]
    groups: list[list[Node]] = []
    for node in children:
        last = groups[-1][-1] if groups else None
        # To the parser, `TEST_CASE("name") { ... }` is a call that lacks its `;`, and then a block.
        is_macro_body = last and last.children and last.children[-1].is_error and node.kind in grammar.blocks
        if last and (last.kind in defs.ATTRIBUTES or is_macro_body or node.kind in (";", ":", "empty_statement")):
            groups[-1].append(node)
        elif node in members:
            groups.append([node])
    return groups


def _import_specs(node: Node) -> list[Statement]:
    """Each import of Go's `import (...)` can come or go by itself."""
    specs = [each for each in node.walk() if each.kind == "import_spec"] if node.kind == "import_declaration" else []
    spans = [spec.span if spec.parent is not node else node.span for spec in specs]
    return [Statement("import", *span, spec.text, spec.text) for span, spec in zip(spans, specs, strict=True)]


def _statement(grammar: Grammar, nodes: Sequence[Node], is_test: bool) -> Statement:
    main = next((node for node in nodes if node.kind not in defs.ATTRIBUTES), nodes[0])
    start, end = nodes[0].start, nodes[-1].end
    blocks = [block for node in nodes for block in _blocks(grammar, node)]
    mark = re.compile(grammar.test_mark).match(main.whole, start, end)
    kind, name, stub = _kind(grammar, main, bool(blocks), mark)
    is_test = is_test or bool(mark and (blocks or not mark.groupdict()))

    held = {node for block in blocks for group in _grouped(grammar, block) for node in group}
    code = _code(grammar, nodes, lambda _: False)
    head = _code(grammar, nodes, held.__contains__)
    essence = _code(grammar, nodes, lambda node: node in held or noise.is_wording(grammar, node))
    inner = tuple(outline(grammar, block, is_test) for block in blocks)
    statement = Statement(kind, start, end, code, head, inner, name, is_test, stub)
    if noise.is_idle(grammar, main) or grammar.is_prototype(main):
        essence = ""
    return statement._replace(essence=essence if essence != head else None)


def _kind(grammar: Grammar, node: Node, has_blocks: bool, mark: re.Match[str] | None) -> tuple[Kind, str, str]:
    """A statement's kind, name and stub."""
    if grammar.is_inert(node):
        return "inert", "", ""
    if mark and has_blocks and (title := mark.groupdict().get("title")):
        name = title[1:-1] if title[0] in "'\"`" else re.sub(r"\s*,\s*", ".", title)
        return "class" if mark["group"] else "function", name, ""
    inner = node
    while inner.kind in grammar.wrappers and inner.parts and not inner.token(","):
        inner = inner.parts[-1]
    name, value = grammar.definition(inner) or ("", None)
    if value and value.kind in grammar.functions:
        stub = grammar.stub_value(value) or ""
        return "function", name, "" if only_returns(grammar, value, stub) else stub
    if value or node.kind in grammar.namespaces:
        return "class", name, ""
    return "import" if node.kind in grammar.imports else "compound" if has_blocks else "statement", "", ""


def _blocks(grammar: Grammar, node: Node) -> Iterator[Node]:
    """The outermost blocks in a statement, which may be one itself."""
    if node.kind in grammar.blocks:
        yield node
    else:
        for child in node.children:
            yield from _blocks(grammar, child)


def _code(grammar: Grammar, nodes: Sequence[Node], is_hidden: Callable[[Node], bool]) -> str:
    """A statement's shape as text, without what is inert or hidden."""

    def shape(node: Node) -> Shape:
        if is_hidden(node) or (node is not nodes[-1] and grammar.is_inert(node)):
            return ""
        whole = shaped(node, [(child, shape(child)) for child in node.children])
        return whole if node.kind.endswith(("_expression", "_statement")) else _spelt(whole)

    return " ".join(filter(None, (_spelt(shape(node)) for node in nodes if node.kind != ";")))


def _spelt(shape: Shape) -> str:
    """Tokens with spaces between them. Brackets show how expressions and statements nest."""
    if isinstance(shape, str):
        return shape
    return " ".join(part if isinstance(part, str) else f"[{_spelt(part)}]" for part in shape)
