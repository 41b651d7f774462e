"""A file's statements, in the terms that hold in every language."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from hashlib import sha256

from falsify.languages.grammars import defs, notes, variables
from falsify.languages.grammars.grammar import Grammar, kinds
from falsify.languages.grammars.rewriting import stub_value
from falsify.languages.grammars.tree import Node, Shape, parse, shaped
from falsify.languages.outline import Kind, Note, Statement
from falsify.languages.source import Source

_BRACKETED = kinds("command concatenation list pipeline")
"""Besides expressions and statements, the kinds whose tokens alone do not show where they end."""
_BASE_LISTS = ("class_heritage", "base_class_clause")
Respelling = Callable[[Node], str | None]
"""The text to put in place of a node, if any. An empty one hides it."""


def outline_of(grammar: Grammar, source: Source) -> tuple[Statement, ...]:
    def compute() -> tuple[Statement, ...]:
        statements = _outline(grammar, source, parse(grammar, source.text), False)
        directives = [
            Statement("statement", *found.span(), found[0], found[0], untyped=found[0], untyped_head=found[0])
            for found in re.finditer(grammar.directives, source.text, re.MULTILINE)
            if not any(each.start <= found.start() < each.end for each in statements)
        ]
        return tuple(sorted([*statements, *directives], key=lambda statement: statement.start))

    return source.cached("outline", compute)


def _outline(grammar: Grammar, source: Source, block: Node, is_test: bool) -> tuple[Statement, ...]:
    return tuple(
        statement
        for nodes in _grouped(grammar, block)
        for statement in _import_specs(grammar, nodes[0]) or [_statement(grammar, source, nodes, is_test)]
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


def _import_specs(grammar: Grammar, node: Node) -> list[Statement]:
    """Each import of Go's `import (...)` can come or go by itself."""
    specs = [each for each in node.walk() if each.kind == "import_spec"] if node.kind == "import_declaration" else []
    found = []
    for spec in specs:
        code, span = " ".join(spec.text.split()), node.span if spec.parent is node else spec.span
        found.append(_as_import(grammar, Statement("import", *span, code, code, untyped=code, untyped_head=code), spec))
    return found


def _as_import(grammar: Grammar, statement: Statement, node: Node) -> Statement:
    imports = tuple(grammar.imported(node) or ())
    return statement._replace(imports=imports, binds=frozenset(name for name, _ in imports if name), reads=frozenset())


def _statement(grammar: Grammar, source: Source, nodes: Sequence[Node], is_test: bool) -> Statement:
    main = next((node for node in nodes if node.kind not in defs.ATTRIBUTES), nodes[0])
    start, end = nodes[0].start, nodes[-1].end
    blocks = [block for node in nodes for block in _blocks(grammar, node)]
    mark = re.compile(grammar.test_mark).match(main.whole, start, end)
    kind, name, body = _kind(grammar, main, bool(blocks), mark)
    is_test = is_test or bool(mark and (blocks or not mark.groupdict()))
    held = {node for block in blocks for group in _grouped(grammar, block) for node in group}
    own = _own_nodes(nodes, held)
    inner = tuple(_outline(grammar, source, block, is_test) for block in blocks)
    below = [each for block in inner for each in block]

    def spelt(is_hidden: Callable[[Node], object]) -> str:
        return _code(grammar, nodes, lambda node: "" if is_hidden(node) else None)

    head = spelt(held.__contains__)
    code = spelt(lambda _: False) if held else head
    has_types = any(map(grammar.is_inert, own)) or any(each.code != each.untyped for each in below)
    wording = {node for node in own if notes.is_wording(grammar, node)}
    note = _note(grammar, source, nodes, main)
    declared = [name for node in own for name in variables.declared(node)]
    names = [node for node in own if variables.is_name(node) and node not in declared]
    statement = Statement(
        kind,
        start,
        end,
        code,
        head,
        inner,
        name,
        is_test,
        head_without_notes="" if note else spelt(lambda node: node in held or node in wording) if wording else None,
        note=note or ("wording" if wording else None),
        untyped=spelt(grammar.is_inert) if has_types else code,
        untyped_head=spelt(lambda node: node in held or grammar.is_inert(node)) if has_types else head,
        binds=frozenset([name] if name else (each.text for each in declared)),
        reads=frozenset(_reads(own, names, name)).union(*(each.reads for each in below)),
        members=frozenset(
            each.text for each in names if each.kind in variables.MEMBER_NAMES and each.text != name
        ).union(*(each.members for each in below)),
        is_unused=variables.is_unused(grammar, main),
    )
    if kind == "import":
        return _as_import(grammar, statement, main)
    if kind == "function" and body:
        canonical = cache(partial(_canonical, grammar, nodes, body, name))
        return statement._replace(stub=stub_value(grammar, body), canonical=canonical)
    return statement._replace(bases=tuple(_bases(body))) if body else statement


def _own_nodes(nodes: Sequence[Node], held: set[Node]) -> list[Node]:
    """The nodes of a statement, without the statements in its blocks."""
    found = list(nodes)
    for node in found:
        found += (child for child in node.children if child not in held)
    return found


def _reads(own: Sequence[Node], names: Sequence[Node], defined: str) -> Iterator[str]:
    yield from (each.text for each in names if each.kind not in variables.MEMBER_NAMES and each.text != defined)
    # Names inside a format string, a macro's body or a component's markup have no nodes.
    for node in (each for each in own if not each.children):
        if node.kind in ("markup", "preproc_arg"):
            yield from re.findall(r"[\w$]+", node.text)
        elif node.kind in ("string", "string_literal", "expansion", "heredoc_body"):
            yield from re.findall(r"[{$]\(?(\w+)", node.text)


def _note(grammar: Grammar, source: Source, nodes: Sequence[Node], main: Node) -> Note | None:
    if notes.has_pragma(source, (main.start, main.start)):
        return "pragma"
    return "annotation" if len(nodes) == 1 and grammar.is_prototype(main) else notes.only_reports(grammar, main)


def _canonical(grammar: Grammar, nodes: Sequence[Node], function: Node, name: str) -> str:
    names = variables.numbered_locals(grammar, function)
    mentions = (each for node in nodes for each in node.walk() if variables.is_name(each))
    if own := next((each for each in mentions if each.text == name.rpartition(".")[2]), None):
        names[own] = "$"
    return sha256(_code(grammar, nodes, names.get).encode(errors="backslashreplace")).hexdigest()


def _bases(definition: Node) -> Iterator[str]:
    if bases := definition.token(*_BASE_LISTS):
        clause = bases.token("extends_clause") or bases
        parts = (part for part in clause.parts if part.kind not in ("access_specifier", "type_arguments"))
        yield from (part.text.partition("<")[0] for part in parts if part.kind != "implements_clause")


def _kind(grammar: Grammar, node: Node, has_blocks: bool, mark: re.Match[str] | None) -> tuple[Kind, str, Node | None]:
    """A statement's kind and name, and for a def the node that has its body."""
    if grammar.is_inert(node):
        return "inert", "", None
    if mark and has_blocks and (title := mark.groupdict().get("title")):
        name = title[1:-1] if title[0] in "'\"`" else re.sub(r"\s*,\s*", ".", title)
        return "class" if mark["group"] else "function", name, None
    inner = node
    while inner.kind in grammar.wrappers and inner.parts and not inner.token(","):
        inner = inner.parts[-1]
    name, value = grammar.definition(inner) or ("", None)
    if value and value.kind in grammar.functions:
        return "function", name, value
    if value or node.kind in grammar.namespaces:
        return "class", name, value
    return "import" if node.kind in grammar.imports else "compound" if has_blocks else "statement", "", None


def _blocks(grammar: Grammar, node: Node) -> Iterator[Node]:
    """The outermost blocks in a statement, which may be one itself."""
    if node.kind in grammar.blocks:
        yield node
    else:
        for child in node.children:
            yield from _blocks(grammar, child)


def _code(grammar: Grammar, nodes: Sequence[Node], respell: Respelling) -> str:
    """A statement's shape as text."""

    def shape(node: Node) -> Shape:
        if (text := respell(node)) is not None:
            return text
        if node.kind == "jsx_text":
            return re.sub(r"\s*\n\s*", " ", re.sub(r"^\s*\n\s*|\s*\n\s*$", "", node.text))
        whole = shaped(node, [(child, shape(child)) for child in node.children])
        return whole if node.kind.endswith(("_expression", "_statement")) or node.kind in _BRACKETED else _spelt(whole)

    return " ".join(filter(None, (_spelt(shape(node)) for node in nodes if node.kind != ";")))


def _spelt(shape: Shape) -> str:
    """Tokens with spaces between them. Brackets show how expressions and statements nest."""
    if isinstance(shape, str):
        return shape
    return " ".join(part if isinstance(part, str) else f"[{_spelt(part)}]" for part in shape)
