"""Syntax trees, from ast-grep. No other module knows that library."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Protocol, TypeAlias

from ast_grep_py import SgNode, SgRoot

from falsify.languages.model import Span
from falsify.languages.source import unix

Shape: TypeAlias = "str | tuple[Shape, ...]"
"""Code as nested tokens. Comments, layout, quote style, separators and redundant parentheses are left out."""

LOGICAL = ("&&", "||")
_UNDECODED = re.compile("[\ud800-\udfff]")


class Node:
    """`start` and `end` count characters. Comments are not nodes, and a literal has no children."""

    def __init__(self, kind: str, start: int, end: int, whole: str, raw: SgNode | None = None) -> None:
        self.kind = kind
        self.start = start
        self.end = end
        self.whole = whole
        """The text that was parsed."""
        self.raw = raw
        self.is_named = raw is None or raw.is_named()
        """False for keywords and punctuation, whose kind is their text."""
        self.parent: Node | None = None
        self.children: list[Node] = []

    def adopt(self, children: Sequence["Node"]) -> "Node":
        self.children = list(children)
        vars(self).pop("parts", None)
        for child in children:
            child.parent = self
        return self

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def text(self) -> str:
        return self.whole[self.start : self.end]

    @cached_property
    def parts(self) -> list["Node"]:
        """The children that are not keywords or punctuation."""
        return [child for child in self.children if child.is_named]

    @property
    def within(self) -> str:
        """The parent's kind."""
        return self.parent.kind if self.parent else ""

    @property
    def operator(self) -> str:
        """Of a binary expression. Rust's `let_chain` is a run of `&&`, and a shell's `list` has `&&` or `||`."""
        is_binary = self.kind in ("binary_expression", "let_chain", "list") and len(self.children) >= 3
        return self.children[1].kind if is_binary else ""

    @property
    def is_error(self) -> bool:
        """Whether the parser skipped this text, or made up this token because it was missing."""
        return self.kind == "ERROR" or (self.start == self.end and self.parent is not None)

    @property
    def is_implied(self) -> bool:
        """Whether it is a block that the parser has no node for, and that has no brackets."""
        return self.kind == "block" and self.raw is None

    @property
    def bare(self) -> "Node":
        """What is inside any parentheses."""
        node = self
        while node.kind == "parenthesized_expression" and len(node.parts) == 1:
            node = node.parts[0]
        return node

    def field(self, *names: str) -> "Node | None":
        """The child that has the first of these roles in the grammar."""
        return next((child for name in names for child in self.fields(name)), None)

    def fields(self, name: str) -> list["Node"]:
        wanted = [raw.range() for raw in self.raw.field_children(name)] if self.raw else []
        return [child for child in self.children if child.raw and child.raw.range() in wanted] if wanted else []

    def token(self, *kinds: str) -> "Node | None":
        """The first child of one of these kinds."""
        return next((child for child in self.children if child.kind in kinds), None)

    def sibling(self, step: int) -> "Node | None":
        siblings = self.parent.children if self.parent else [self]
        at = siblings.index(self, bisect_left(siblings, self.start, key=lambda node: node.start)) + step
        return siblings[at] if 0 <= at < len(siblings) else None

    def ancestors(self) -> Iterator["Node"]:
        node = self
        while node.parent:
            node = node.parent
            yield node

    def walk(self) -> Iterator["Node"]:
        """This node and all inside it, in source order."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    @cached_property
    def errors(self) -> list["Node"]:
        return [node for node in self.walk() if node.is_error]

    @cached_property
    def shape(self) -> Shape:
        # Working from the leaves up keeps a long chain of `else if` from overflowing the stack.
        pending = list(self.children)
        for node in pending:
            pending += [] if "shape" in vars(node) else node.children
        for node in (each for each in reversed(pending) if "shape" not in vars(each)):
            node.shape = shaped(node, [(child, child.shape) for child in node.children])
        return shaped(self, [(child, child.shape) for child in self.children])


class Syntax(Protocol):
    """What parsing needs of a `Grammar`."""

    @property
    def parser(self) -> str: ...
    @property
    def literals(self) -> frozenset[str]: ...
    @property
    def reshape(self) -> Callable[[Node], None]: ...
    @property
    def make_plainer(self) -> Callable[[str], str] | None: ...
    @property
    def only_code(self) -> Callable[[str], str] | None: ...
    @property
    def add_the_rest(self) -> Callable[[Node], None]: ...
    def __hash__(self) -> int: ...


def shaped(node: Node, children: Sequence[tuple[Node, Shape]]) -> Shape:
    """A node's shape, from those of its children."""
    if not node.children:
        return _token(node)
    if node.bare is not node:
        children = [pair for pair in children if pair[0].is_named]
    shapes: list[Shape] = []
    for child, shape in children:
        # A `;` matters only between the clauses of one construct, as in `for (; a;)` or Rust's `[0; 3]`.
        if child.kind == "," or (child.kind == ";" and not node.kind.startswith(("for", "array"))) or not shape:
            continue
        is_chain = node.operator in LOGICAL and child.bare.operator == node.operator
        shapes += shape if is_chain and isinstance(shape, tuple) else [shape]
    return shapes[0] if len(shapes) == 1 else tuple(shapes)


def _token(node: Node) -> str:
    text = unix(node.text)
    if node.kind == "empty_statement":
        return ""
    if node.kind == "string":
        return '"' + re.sub(r"""\\(["'])|(\\.)""", r"\1\2", text[1:-1]) + '"'
    return " ".join(text.split()) if node.kind in ("jsx_text", "preproc_arg") else text


@lru_cache(maxsize=8)
def parse(grammar: Syntax, text: str) -> Node:
    """The tree of a file. It is shared, so nothing may change it."""
    if not grammar.only_code:
        return parse_code(grammar, text)
    root = parse_part(grammar, grammar.only_code(text), text)
    grammar.add_the_rest(root)
    return root


def parse_code(grammar: Syntax, text: str) -> Node:
    """The tree of a text that is all code."""
    root = parse_part(grammar, text, text)
    if grammar.make_plainer and root.errors and (plainer := grammar.make_plainer(text)) != text:
        return min(root, parse_part(grammar, plainer, text), key=lambda each: len(each.errors))
    return root


def parse_part(grammar: Syntax, code: str, whole: str, shift: int = 0) -> Node:
    """Parses `code`, whose offsets are `shift` short of those in `whole`."""
    raw = SgRoot(_UNDECODED.sub("_", code) + "\n", grammar.parser).root()
    root = Node(raw.kind(), shift, shift + len(code), whole, raw)
    nodes = [root]
    for node in nodes:
        if node.raw and node.kind not in grammar.literals and (children := node.raw.children()):
            nodes += node.adopt([child for raw in children if (child := _wrapped(raw, whole, shift))]).children
    for node in (each for each in reversed(nodes) if each.children):
        grammar.reshape(node)
        # Some nodes take in the newline that ends them.
        if node is not root:
            node.end = node.children[-1].end
    return root


def _wrapped(raw: SgNode, whole: str, shift: int) -> Node | None:
    kind, place = raw.kind(), raw.range()
    if kind.endswith("comment") or not kind.strip():
        return None
    return Node(kind, place.start.index + shift, place.end.index + shift, whole, raw)


def inside(root: Node, start: int, end: int) -> list[Node]:
    """The largest nodes under the root that lie within a span."""
    found, pending = [], root.children[::-1]
    while pending:
        node = pending.pop()
        if start <= node.start and node.end <= end:
            found.append(node)
        elif node.start <= end and start <= node.end:
            pending += reversed(node.children)
    return found


def holding(root: Node, start: int, end: int) -> Node:
    """The smallest node that holds a span. An empty span must lie inside it, and not at its edge."""
    node = root
    while (at := bisect_right(node.children, start, key=lambda child: child.start)) > 0:
        child = node.children[at - 1]
        if end > child.end or (start == end and start in child.span):
            break
        node = child
    return node


def innermost(node: Node) -> Node:
    """The node without the parentheses, `;` or other wrappers that leave its shape the same."""
    shape = node.shape
    return next((innermost(part) for part in node.parts if part.shape == shape), node)


def outermost(node: Node) -> Node:
    """The node with all such wrappers."""
    while (parent := node.parent) and parent.parent and not parent.is_implied and parent.shape == node.shape:
        node = parent
    return node
