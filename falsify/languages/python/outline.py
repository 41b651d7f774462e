"""A Python file's statements as a tree. Each clause (`if`, `elif`, `else`, `except`) is a statement of its own."""

import ast
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Any

from falsify.languages.outline import Kind, Statement
from falsify.languages.python.generate.noise import noise
from falsify.languages.python.generate.pragmas import silenced_lines
from falsify.languages.python.syntax import unparse
from falsify.languages.python.trees import DEFS, FUNCTIONS, changed, is_ellipsis, is_string
from falsify.languages.source import Source, load, too_deep, unix

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_TYPES = ("annotation", "returns", "type_params")


def outline(path: str, data: bytes) -> tuple[Statement, ...]:
    """Raises Stale if the file does not parse."""
    source = load(path, data)
    try:
        return source.fact("outline", lambda: _Outliner(source).block(source.tree.body))
    except RecursionError:
        raise too_deep(path) from None


class _Outliner:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._noise = noise(source.index)
        self._silenced = silenced_lines(unix(source.text))

    def block(self, nodes: Iterable[ast.AST]) -> tuple[Statement, ...]:
        return tuple(statement for node in nodes for statement in self._statements(node))

    def _statements(self, node: Any) -> Iterator[Statement]:
        source = self._source
        if isinstance(node, ast.Match):
            starts = [source.text.rindex("case", 0, source.start(case.pattern)) for case in node.cases]
            cases = tuple(self._clause(case, start) for case, start in zip(node.cases, starts, strict=True))
            yield self._compound("compound", source.start(node), _print(node), cases)
        elif not hasattr(node, "body"):
            yield self._simple(node)
        else:
            yield from self._clauses(node)

    def _clauses(self, node: Any) -> Iterator[Statement]:
        source = self._source
        yield self._clause(node, source.start(node))
        last = node.body[-1]
        while _has_elif(node, source):
            node = node.orelse[0]
            yield self._clause(node, source.start(node), prefix="el")
            last = node.body[-1]
        for handler in getattr(node, "handlers", ()):
            yield self._clause(handler, source.start(handler))
            last = handler
        for word, body in (("else", getattr(node, "orelse", ())), ("finally", getattr(node, "finalbody", ()))):
            if body:
                yield self._compound("compound", source.token_after(last, word), f"{word}:", self.block(body))
                last = body[-1]

    def _clause(self, node: Any, start: int, prefix: str = "") -> Statement:
        kind: Kind = "function" if isinstance(node, FUNCTIONS) else "class" if isinstance(node, DEFS) else "compound"
        statement = self._compound(kind, start, prefix + _print(node), self.block(node.body))
        is_noise = self._is_noise(node) or getattr(node, "test", None) in self._noise
        if kind == "compound":
            return statement._replace(essence="" if is_noise else None)
        return statement._replace(
            kind="inert" if kind == "function" and node in self._noise else kind,  # an `@overload`
            name=node.name,
            essence="" if is_noise else self._essence(node),
            stub="None" if kind == "function" and not all(map(_does_nothing, node.body)) else "",
        )

    @staticmethod
    def _compound(kind: Kind, start: int, head: str, block: tuple[Statement, ...]) -> Statement:
        inner = "; ".join(each.code for each in block if each.kind != "inert")
        return Statement(kind, start, block[-1].end, f"{head} {{{inner}}}", head, (block,))

    def _simple(self, node: Any) -> Statement:
        kind: Kind = "import" if isinstance(node, ast.Import | ast.ImportFrom) else "statement"
        is_declaration = isinstance(node, ast.AnnAssign) and node.value is None
        is_field = is_declaration and isinstance(self._source.index.parents[node][0], ast.ClassDef)
        if is_string(node) or type(node).__name__ == "TypeAlias" or (is_declaration and not is_field):
            kind = "inert"
        is_noise = self._is_noise(node) or is_field or isinstance(node, ast.Assert | ast.Pass)
        code = _print(node)
        return Statement(kind, *self._source.span(node), code, code, essence="" if is_noise else self._essence(node))

    def _is_noise(self, node: ast.AST) -> bool:
        return node in self._noise or getattr(node, "lineno", 0) in self._silenced

    def _essence(self, node: ast.AST) -> str | None:
        parts = (value for name, value in ast.iter_fields(node) if name not in _BLOCKS)
        roots = [each for value in parts for each in (value if isinstance(value, list) else [value])]
        inside = (each for root in roots if isinstance(root, ast.AST) for each in ast.walk(root))
        return None if self._noise.isdisjoint(inside) else _print(node, self._noise)


def _has_elif(node: Any, source: Source) -> bool:
    return (
        isinstance(node, ast.If) and bool(node.orelse) and source.text.startswith("elif", source.start(node.orelse[0]))
    )


def _does_nothing(node: ast.stmt) -> bool:
    """Whether a stub could not change a body made of such statements."""
    if isinstance(node, ast.Raise):
        return node.exc is not None and unparse(node.exc).startswith("NotImplementedError")
    if isinstance(node, ast.Return):
        return node.value is None or (isinstance(node.value, ast.Constant) and node.value.value is None)
    return isinstance(node, ast.Pass) or is_string(node) or (isinstance(node, ast.Expr) and is_ellipsis(node.value))


def _print(node: ast.AST, hidden: Set[ast.AST] = frozenset()) -> str:
    """The statement without its blocks and its types, and with `...` for each of the `hidden` expressions."""
    if type(node).__name__ in ("Try", "TryStar"):
        return "try:"
    header = changed(node, **{name: [] for name in _BLOCKS if hasattr(node, name)})
    return unparse(_bare(header, hidden)).strip()


def _bare(node: Any, hidden: Set[ast.AST]) -> Any:
    if isinstance(node, list):
        return [_bare(each, hidden) for each in node]
    if not isinstance(node, ast.AST) or isinstance(node, ast.Name | ast.expr_context):
        return node
    if node in hidden and isinstance(node, ast.expr):
        return ast.Constant(...)
    if isinstance(node, ast.AnnAssign):
        if node.value is None:
            return ast.Expr(node.target)
        node = ast.copy_location(ast.Assign([node.target], node.value), node)
    if isinstance(node, ast.Call) and _is_cast(node.func, node.args):
        return _bare(node.args[1], hidden)
    if isinstance(node, ast.Constant):
        return ast.Constant(node.value)
    if isinstance(node, ast.JoinedStr):
        hidden = frozenset()  # its parts cannot be printed as `...`
    values = {name: None if name in _TYPES else _bare(value, hidden) for name, value in ast.iter_fields(node)}
    return changed(node, **values)


def _is_cast(function: ast.expr, arguments: Sequence[ast.expr]) -> bool:
    return len(arguments) == 2 and unparse(function) in ("cast", "t.cast", "typing.cast")
