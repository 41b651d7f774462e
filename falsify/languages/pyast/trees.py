"""Walking and comparing syntax trees. The loops are iterative, since a long `elif` chain is a deep tree."""

import ast
import copy
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, TypeVar

N = TypeVar("N", bound=ast.AST)
Substitutions = Mapping[ast.AST, Sequence[ast.AST]]
"""Each node that an edit touches, and the nodes that take its place."""

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
"""The fields that hold a compound statement's blocks."""
TYPES = ("annotation", "returns", "type_params")
"""The fields that hold annotations."""
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
DEFS = (*FUNCTIONS, ast.ClassDef)
Def = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

# These follow from spelling or position, and say nothing about what the code does.
_INCIDENTAL = frozenset({"ctx", "kind", "simple", "str", "type_comment", "type_ignores"})
_LEAVES = {ast.Name: "id", ast.Attribute: "attr", ast.Constant: "value"}


@cache
def _significant(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in _INCIDENTAL)


def fields(node: ast.AST) -> tuple[str, ...]:
    return _significant(node._fields)


def children(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    for name in fields(node):
        value = getattr(node, name, None)
        for child in value if type(value) is list else (value,):
            if isinstance(child, ast.AST):
                yield name, child


def changed(node: N, **values: Any) -> N:
    """A copy with other fields. Parsed trees are cached, so they are never altered."""
    result = copy.copy(node)
    vars(result).update(values)
    return result


def last_name(node: ast.AST | None) -> str:
    """The last name in `a.b.c`, or in a call of it."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def own_nodes(function: Any) -> list[ast.AST]:
    """The nodes of a def's body, without the bodies of the defs and lambdas in it."""
    nodes: list[ast.AST] = list(function.body)
    for node in nodes:
        is_nested = isinstance(node, (*DEFS, ast.Lambda))
        nodes += [child for name, child in children(node) if not (is_nested and name == "body")]
    return nodes


def is_generator(function: Any) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(function))


def is_ellipsis(node: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is ...


def is_string(statement: ast.AST) -> bool:
    """Whether this statement would be a docstring if it came first."""
    value = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def operands(node: ast.BoolOp) -> list[ast.expr]:
    """The operands, seen through the redundant parentheses of `(a and b) and c`."""
    flat: list[ast.expr] = []
    for value in node.values:
        flat += operands(value) if isinstance(value, ast.BoolOp) and type(value.op) is type(node.op) else [value]
    return flat


def arguments(node: ast.Call | ast.ClassDef) -> list[ast.expr | ast.keyword]:
    """Positional and keyword arguments, as they are written."""
    both: list[ast.expr | ast.keyword] = [*(node.args if isinstance(node, ast.Call) else node.bases), *node.keywords]
    return sorted(both, key=lambda argument: (argument.lineno, argument.col_offset))


def _field(node: ast.AST, name: str, substitutions: Substitutions) -> Any:
    value = getattr(node, name, None)
    if type(value) is list:
        return [new for old in value for new in substitutions.get(old, (old,))]
    if isinstance(value, ast.AST) and value in substitutions:
        return next(iter(substitutions[value]), None)
    return value


def substituted(node: Any, substitutions: Substitutions) -> Any:
    """The tree that the substitutions make of this one."""
    if isinstance(node, list):
        return [substituted(item, substitutions) for item in node]
    if not isinstance(node, ast.AST):
        return node
    values = {name: substituted(_field(node, name, substitutions), substitutions) for name in fields(node)}
    return changed(node, **values)


def follow(
    old: ast.AST, substitutions: Substitutions, new: ast.AST, *, flat: bool = False
) -> dict[ast.AST, ast.AST] | None:
    """Where each node of `old` is in `new`, or None unless `new` is `old` with exactly these substitutions."""
    moved: dict[ast.AST, ast.AST] = {}
    pending: list[tuple[Any, Any]] = [(old, new)]
    while pending:
        left, right = pending.pop()
        if type(left) is not type(right):
            return None
        if type(left) is list:
            if len(left) != len(right):
                return None
            pending += zip(left, right, strict=True)
        elif flat and isinstance(left, ast.BoolOp):
            pending += [(left.op, right.op), (operands(left), operands(right))]
        elif isinstance(left, ast.AST):
            moved[left] = right
            for name in fields(left):
                pending.append((_field(left, name, substitutions), getattr(right, name, None)))
        elif left != right:
            return None
    return moved


def same(left: ast.AST, right: ast.AST) -> bool:
    return follow(left, {}, right, flat=True) is not None


class Index:
    """The nodes under some roots, and the parent of each."""

    def __init__(self, roots: Sequence[ast.AST]) -> None:
        self.nodes = list(roots)
        self.parents: dict[ast.AST, tuple[ast.AST, str]] = {}
        for node in self.nodes:
            for name, child in children(node):
                self.parents[child] = (node, name)
                self.nodes.append(child)

    def ancestry(self, node: ast.AST) -> Iterator[tuple[ast.AST, str]]:
        """Each ancestor, nearest first, with its field that leads to `node`."""
        while node in self.parents:
            yield self.parents[node]
            node = self.parents[node][0]

    @cached_property
    def by_type(self) -> dict[type[ast.AST], list[Any]]:
        groups = defaultdict(list)
        for node in self.nodes:
            groups[type(node)].append(node)
        return dict(groups)

    def of(self, *kinds: type[N]) -> list[N]:
        return [node for kind, nodes in self.by_type.items() if issubclass(kind, kinds) for node in nodes]

    def like(self, pattern: N) -> list[N]:
        """The nodes that a snippet might match. Most snippets can match only those with the same names and values."""
        inner = Index([pattern])
        # `...` matches anything, and a snippet need not repeat a def's decorators.
        if any(is_ellipsis(node) or isinstance(node, DEFS) for node in inner.nodes):
            return self.of(type(pattern))
        return self._by_leaves.get(next(iter(inner._by_leaves)), [])

    @cached_property
    def _by_leaves(self) -> dict[tuple[type, int], list[Any]]:
        """The nodes by their type and the sum of the hashes of all the names and constants within them."""
        sums: dict[ast.AST, int] = defaultdict(int)
        for node in reversed(self.nodes):
            if leaf := _LEAVES.get(type(node)):
                sums[node] += hash((getattr(node, leaf),))
            if node in self.parents:
                sums[self.parents[node][0]] += sums[node]
        groups = defaultdict(list)
        for node in self.nodes:
            groups[type(node), sums[node]].append(node)
        return dict(groups)

    def is_code(self, node: ast.AST) -> bool:
        """False for the literal parts of an f-string, which `ast` presents as expressions."""
        parent, name = self.parents.get(node, (None, ""))
        return name != "format_spec" and type(parent).__name__ not in ("JoinedStr", "TemplateStr")

    def block(self, statement: ast.AST) -> list[ast.stmt]:
        """The statement and its siblings."""
        block: list[ast.stmt] = getattr(*self.parents[statement])
        return block
