"""A Python file's statements as a tree. Each clause (`if`, `elif`, `else`, `except`) is a statement of its own."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache, partial
from typing import Any

from falsify.languages.outline import Kind, Statement
from falsify.languages.pyast.syntax import unparse
from falsify.languages.pyast.trees import BLOCKS, DEFS, FUNCTIONS, TYPES, changed, children, is_string, last_name
from falsify.languages.python import variables
from falsify.languages.python.notes import notes_of
from falsify.languages.python.stubs import stub_value
from falsify.languages.source import Source

_U_STRING = re.compile(r"\bu['\"]")


def outline(source: Source) -> tuple[Statement, ...]:
    """Raises Stale if the file does not parse."""
    return source.cached("outline", lambda: _Outliner(source).block(source.tree.body))


class _Outliner:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._notes = notes_of(source)

    def block(self, nodes: Iterable[ast.AST]) -> tuple[Statement, ...]:
        return tuple(statement for node in nodes for statement in self._statements(node))

    def _statements(self, node: Any) -> Iterator[Statement]:
        source = self._source
        if isinstance(node, ast.Match):
            starts = [source.text.rindex("case", 0, source.start(case.pattern)) for case in node.cases]
            cases = tuple(self._clause(case, start) for case, start in zip(node.cases, starts, strict=True))
            yield _with_block(self._header(node, "compound", source.start(node)), cases)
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
            yield self._clause(handler, source.start(handler), prefix="" if isinstance(node, ast.Try) else "*")
            last = handler
        for word, body in (("else", getattr(node, "orelse", ())), ("finally", getattr(node, "finalbody", ()))):
            if body:
                start, head = source.token_after(last, word), f"{word}:"
                yield _with_block(Statement("compound", start, start, head, head, untyped_head=head), self.block(body))
                last = body[-1]

    def _clause(self, node: Any, start: int, prefix: str = "") -> Statement:
        kind: Kind = "function" if isinstance(node, FUNCTIONS) else "class" if isinstance(node, DEFS) else "compound"
        statement = _with_block(self._header(node, kind, start, prefix), self.block(node.body))
        if kind == "compound":
            return statement
        statement = statement._replace(name=node.name, binds=frozenset([node.name]))
        if kind == "class":
            bases = (base.value if isinstance(base, ast.Subscript) else base for base in node.bases)
            return statement._replace(bases=tuple(map(unparse, bases)))
        if self._notes.get(node) == "annotation":  # an `@overload`, which the next def replaces
            return statement._replace(kind="inert")
        return statement._replace(stub=stub_value(node), canonical=cache(partial(variables.canonical, node)))

    def _simple(self, node: Any) -> Statement:
        is_import = isinstance(node, ast.Import | ast.ImportFrom)
        kind: Kind = "import" if is_import else "inert" if is_string(node) else "statement"
        return self._header(node, kind, self._source.start(node))._replace(
            end=self._source.end(node),
            imports=tuple(_imports(node)) if is_import else (),
            is_unused=variables.is_unused(self._source, node),
        )

    def _header(self, node: Any, kind: Kind, start: int, prefix: str = "") -> Statement:
        """The statement without its blocks."""
        parts = [child for name, child in children(node) if name not in BLOCKS]
        for part in parts:
            parts += [child for _, child in children(part)]
        head = prefix + _print(node)
        has_types = any(_is_typed(each) for each in (node, *parts))
        untyped = prefix + _print(node, typed=False) if has_types else head
        notes = {each: self._notes[each] for each in parts if self._notes.get(each, "annotation") != "annotation"}
        note = self._notes.get(node) or self._notes.get(getattr(node, "test", node))
        head_without_notes = "" if note else prefix + _print(node, hidden=notes.keys()) if notes else None
        return Statement(
            kind,
            start,
            start,
            head,
            head,
            head_without_notes=head_without_notes,
            note=note or next(iter(notes.values()), None),
            untyped=untyped,
            untyped_head=untyped,
            binds=frozenset(name for each in (node, *parts) for name in variables.bound_by(self._source, each)),
            reads=frozenset(name for each in (node, *parts) for name in variables.read_by(self._source, each)),
            members=frozenset(each.attr for each in parts if isinstance(each, ast.Attribute)),
        )


def _with_block(header: Statement, block: tuple[Statement, ...]) -> Statement:
    live = [each for each in block if each.kind != "inert"]
    return header._replace(
        end=block[-1].end,
        blocks=(block,),
        code=f"{header.head} {{{'; '.join(each.code for each in live)}}}",
        untyped=f"{header.untyped_head} {{{'; '.join(each.untyped for each in live)}}}",
        binds=header.binds.union(*(each.binds for each in block)),
        reads=header.reads.union(*(each.reads for each in block)),
        members=header.members.union(*(each.members for each in block)),
    )


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield alias.asname or alias.name.partition(".")[0], alias.name
        else:
            yield alias.asname or alias.name, f"{'.' * node.level}{node.module or ''}:{alias.name}"


def _has_elif(node: Any, source: Source) -> bool:
    return (
        isinstance(node, ast.If) and bool(node.orelse) and source.text.startswith("elif", source.start(node.orelse[0]))
    )


def _is_typed(node: ast.AST) -> bool:
    is_cast = isinstance(node, ast.Call) and _is_cast(node.func, node.args)
    return is_cast or any(map(vars(node).get, TYPES))


def _print(node: ast.AST, *, typed: bool = True, hidden: Set[ast.AST] = frozenset()) -> str:
    """The statement without its blocks, and with `...` for each of the `hidden` expressions."""
    if type(node).__name__ in ("Try", "TryStar"):
        return "try:"
    header = changed(node, **{name: [] for name in BLOCKS if hasattr(node, name)})
    is_plain = typed and not hidden and not _U_STRING.search(text := unparse(header))
    return (text if is_plain else unparse(_rewritten(header, typed, hidden))).strip()


def _rewritten(node: Any, typed: bool, hidden: Set[ast.AST]) -> Any:
    if isinstance(node, list):
        return [_rewritten(each, typed, hidden) for each in node]
    if not isinstance(node, ast.AST) or isinstance(node, ast.Name | ast.expr_context):
        return node
    if node in hidden and isinstance(node, ast.expr):
        return ast.Constant(...)
    if not typed and isinstance(node, ast.AnnAssign):
        if node.value is None:
            return ast.Expr(node.target)
        node = ast.copy_location(ast.Assign([node.target], node.value), node)
    if not typed and isinstance(node, ast.Call) and _is_cast(node.func, node.args):
        return _rewritten(node.args[1], typed, hidden)
    if isinstance(node, ast.Constant):
        return ast.Constant(node.value)
    if isinstance(node, ast.JoinedStr):
        hidden = frozenset()  # its parts cannot be printed as `...`
    values = {
        name: _rewritten(value, typed, hidden) if typed or name not in TYPES else None
        for name, value in ast.iter_fields(node)
    }
    return changed(node, **values)


def _is_cast(function: ast.expr, arguments: Sequence[ast.expr]) -> bool:
    is_so_named = len(arguments) == 2 and last_name(function) == "cast"
    return is_so_named and unparse(function) in ("cast", "t.cast", "typing.cast")
