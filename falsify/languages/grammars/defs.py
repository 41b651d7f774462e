"""What `in` names, and how a block divides into statements."""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from falsify.languages.choosing import unknown_scope
from falsify.languages.grammars.grammar import Grammar
from falsify.languages.grammars.tree import Node, parse
from falsify.languages.model import Span
from falsify.languages.source import Source

ATTRIBUTES = ("attribute_item", "decorator")


class Def(NamedTuple):
    name: str
    """Dotted, from the top of the file."""
    short: str
    """The same without namespaces."""
    nodes: list[Node]
    """All of it, with its attributes."""
    function: Node | None
    """The node that has its parameters and body, if it is a function."""

    @property
    def span(self) -> Span:
        return self.nodes[0].start, self.nodes[-1].end


def defs_of(grammar: Grammar, text: str) -> list[Def]:
    """A file's defs in source order."""
    return _defs_under(grammar, parse(grammar, text))


@lru_cache(maxsize=4)
def _defs_under(grammar: Grammar, root: Node) -> list[Def]:
    found = []
    pending = [("", "", root)]
    while pending:
        name, short, node = pending.pop()
        if node.children and (defined := grammar.definition(node)):
            part, value = defined
            name = f"{name}.{part}".lstrip(".")
            short = short if node.kind in grammar.namespaces else f"{short}.{part}".lstrip(".")
            function = value if value.kind in grammar.functions else None
            found.append(Def(name, name if node.kind in grammar.namespaces else short, _whole(grammar, node), function))
        pending += [(name, short, child) for child in reversed(node.children)]
    return found


def _whole(grammar: Grammar, node: Node) -> list[Node]:
    while node.parent and node.within in grammar.wrappers and not node.parent.token(","):
        node = node.parent
    nodes = [node]
    while (before := nodes[0].sibling(-1)) and before.kind in ATTRIBUTES:
        nodes.insert(0, before)
    return nodes


@lru_cache(maxsize=4)
def _by_name(grammar: Grammar, root: Node) -> list[dict[str, list[Def]]]:
    """The outermost defs under each dotted name: first by their full names, and then by those without namespaces."""
    tables: list[dict[str, list[Def]]] = [{}, {}]
    for each in _defs_under(grammar, root):
        for table, name in zip(tables, (each.name, each.short), strict=True):
            for prefix in accumulate(name.split("."), "{}.{}".format):
                found = table.setdefault(prefix, [])
                if not found or each.span[1] > found[-1].span[1]:
                    found.append(each)
    return tables


def find(grammar: Grammar, source: Source, scope: str) -> list[Def]:
    """The defs of a name, if any. A type has the methods that are written outside it too."""
    scope = scope.replace("::", ".")
    return next((table[scope] for table in _by_name(grammar, parse(grammar, source.text)) if scope in table), [])


def is_named(grammar: Grammar, function: Node) -> bool:
    """Whether `in` can name a function."""
    return any(grammar.definition(each) for each in (function, function.parent) if each)


def named(grammar: Grammar, source: Source, scope: str) -> list[Def]:
    if found := find(grammar, source, scope):
        return found
    lines = {each.name: source.line_at(each.span[0]) for each in reversed(defs_of(grammar, source.text))}
    raise unknown_scope(source, scope, lines, "function or type")


def within(grammar: Grammar, source: Source, scope: str | None) -> list[Node]:
    """The nodes that an edit with this `in` can see, in source order."""
    root = parse(grammar, source.text)
    tops = [node for each in named(grammar, source, scope) for node in each.nodes] if scope else root.children
    return [node for top in tops for node in top.walk()]


def enclosing(grammar: Grammar, source: Source, start: int, end: int) -> str | None:
    """The dotted name of the innermost def that holds a span."""

    def compute() -> tuple[list[int], list[int]]:
        """Each def's start, and the number of the def around it."""
        outer, stack = [], [-1]
        for number, each in enumerate(known):
            while stack[-1] >= 0 and known[stack[-1]].span[1] < each.span[1]:
                stack.pop()
            outer.append(stack[-1])
            stack.append(number)
        return [each.span[0] for each in known], outer

    known = defs_of(grammar, source.text)
    starts, outer = source.cached("nesting", compute)
    at = bisect_right(starts, start) - 1
    while at >= 0 and known[at].span[1] < end:
        at = outer[at]
    return known[at].name if at >= 0 else None


def members(block: Node) -> list[Node]:
    """A block's statements, without its header: the label of a `case`, say, or the condition of an `#if`."""
    opener = block.parent and (block.field("condition", "name") or block.token("{", ":"))
    return block.parts[bisect_left(block.parts, opener.end, key=lambda part: part.start) :] if opener else block.parts


def statements(grammar: Grammar, body: Node) -> list[Node]:
    """What a function or a branch runs, with or without braces."""
    return members(body) if body.kind in grammar.blocks else [body]
