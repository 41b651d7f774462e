"""The ways to take something away from Python code."""

import ast
from collections.abc import Iterator, Set
from typing import Any

from falsify.languages.candidate import MOST_ITEMS, Proposal, RemovalKind, text_edit
from falsify.languages.pyast.syntax import unparse
from falsify.languages.pyast.trees import DEFS, FUNCTIONS, arguments, is_string, last_name
from falsify.languages.python import scopes, variables
from falsify.languages.python.generate.changes import STRICT_CALLS, snippet
from falsify.languages.python.generate.proposing import propose
from falsify.languages.python.kinds.delete_guard import conditions
from falsify.languages.python.notes import notes_of
from falsify.languages.python.stubs import stub_value
from falsify.languages.source import Source
from falsify.model import Edit

_DROPPED = (
    ast.Expr,
    ast.Assign,
    ast.AnnAssign,
    ast.AugAssign,
    ast.Delete,
    ast.Return,
    ast.Raise,
    ast.Break,
    ast.Continue,
)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def removals(source: Source, lines: Set[int] | None) -> Iterator[Proposal]:
    return _Remover(source, lines).all()


def _is_min_or_max_of_two(call: ast.Call) -> bool:
    is_plain = len(call.args) == 2 and not call.keywords and not any(isinstance(a, ast.Starred) for a in call.args)
    return is_plain and getattr(call.func, "id", None) in ("min", "max")


class _Remover:
    def __init__(self, source: Source, lines: Set[int] | None) -> None:
        self._source = source
        self._index = source.index
        self._lines = lines

    def all(self) -> Iterator[Proposal]:
        for test, is_filter in conditions(self._index).items():
            yield from self._condition(test, "always-true" if is_filter else "never-true")
        node: Any
        for node in self._index.nodes:
            if isinstance(node, ast.match_case):
                yield from self._case(node)
            elif hasattr(node, "lineno") and self._is_wanted(node):
                yield from self._of(node)

    def _of(self, node: Any) -> Iterator[Proposal]:
        if isinstance(node, _DROPPED) and self._can_drop(node):
            yield self._deleted("statement", node)
        elif isinstance(node, ast.While):
            yield from self._condition(node.test, None)
        elif isinstance(node, ast.BoolOp):
            whole: ast.AST = node
            while isinstance(above := self._index.parents[whole][0], ast.BoolOp | ast.UnaryOp):
                whole = above
            yield from self._members("operand", whole, node.values)
        elif isinstance(node, ast.Call) and _is_min_or_max_of_two(node):
            yield from self._either(node)
        elif isinstance(node, ast.Call):
            yield from self._members("argument", node, self._optional_arguments(node))
        elif isinstance(node, ast.Tuple | ast.List | ast.Set) and self._is_open_ended(node):
            yield from self._members("argument", node, node.elts)
        elif isinstance(node, ast.Dict) and 1 < len(node.keys) <= MOST_ITEMS:
            yield from self._items(node)
        elif isinstance(node, ast.ExceptHandler) and self._has_line(node.lineno):
            edit = Edit("delete", (f"except {unparse(node.type)}" if node.type else "except",))
            yield propose(self._source, "case", node, edit, enclosing=self._source.span(node))
        elif isinstance(node, DEFS):
            yield from self._definition(node)

    def _is_wanted(self, node: Any) -> bool:
        return self._lines is None or self._source.is_on(self._source.span(node), self._lines)

    def _has_line(self, line: int) -> bool:
        return self._lines is None or line in self._lines

    def _deleted(self, kind: RemovalKind, node: ast.AST, **more: Any) -> Proposal:
        return propose(self._source, kind, node, Edit("delete", (snippet(self._source, node),)), **more)

    def _members(self, kind: RemovalKind, whole: ast.AST, members: list[Any]) -> Iterator[Proposal]:
        for member in filter(self._is_wanted, members):
            if not variables.is_needed(self._source, member):
                yield self._deleted(kind, member, enclosing=self._source.span(whole))

    def _either(self, call: ast.Call) -> Iterator[Proposal]:
        """`max(x, 0)` without `0` is `x`, since `max(x)` would only raise TypeError."""
        source, whole = self._source, self._source.span(call)
        for kept, gone in (call.args, call.args[::-1]):
            if self._is_wanted(gone) and not variables.is_needed(source, gone):
                edit = Edit("replace", (snippet(source, call), snippet(source, kept)))
                yield propose(source, "argument", gone, edit, match=whole, enclosing=whole)

    def _items(self, node: ast.Dict) -> Iterator[Proposal]:
        source = self._source
        for key, value in zip(node.keys, node.values, strict=True):
            if key and source.is_on(span := source.span(key, value), self._lines):
                edit = Edit("delete", (f"{snippet(source, key)}: {snippet(source, value)}",))
                yield propose(source, "argument", value, edit, span=span, enclosing=source.span(node))

    def _condition(self, test: Any, by_deletion: RemovalKind | None) -> Iterator[Proposal]:
        """`by_deletion` is what deleting its guard makes of the condition. A loop's has no guard."""
        if not self._is_wanted(test) or isinstance(test, ast.Constant):
            return
        owner, code = self._index.parents[test][0], snippet(self._source, test)
        # A pragma on any line of the condition or on the first of its statement covers it.
        notes = [notes_of(self._source).get(each) for each in (owner, *ast.walk(test))]
        more = {"note": "pragma"} if "pragma" in notes else {}
        binds = any(isinstance(each, ast.NamedExpr) for each in ast.walk(test))
        kinds: list[RemovalKind] = ["never-true", "always-true"]
        if isinstance(owner, ast.While | ast.Assert):
            kinds = ["never-true" if isinstance(owner, ast.While) else "always-true"]
        for kind in kinds:
            value = kind == "always-true"
            if kind == by_deletion and not (binds and self._binds_for_later(owner, test)):
                edit = Edit("delete_guard", (code,))
            else:
                edit = Edit("replace", (code, f"({code}) {'or' if value else 'and'} {value}" if binds else str(value)))
            yield propose(self._source, kind, test, edit, enclosing=self._source.span(test), **more)

    def _binds_for_later(self, owner: ast.AST, test: ast.AST) -> bool:
        """Whether a name that the condition binds is read outside the branch that goes with its guard."""
        names = {each.target.id for each in ast.walk(test) if isinstance(each, ast.NamedExpr)}
        gone = {each for part in (test, *(owner.body if isinstance(owner, ast.If) else ())) for each in ast.walk(part)}
        everything = ast.walk(variables.scope_around(self._source, test))
        return any(
            each not in gone and not names.isdisjoint(variables.read_by(self._source, each)) for each in everything
        )

    def _can_drop(self, node: Any) -> bool:
        """Whether dropping a statement may change the outcome, in a way that no other removal does."""
        parent = self._index.parents[node][0]
        is_value = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_value or (getattr(node, "value", node) is None and isinstance(node, ast.AnnAssign)):
            return False
        if variables.is_unused(self._source, node) or variables.is_needed(self._source, node):
            return False
        if isinstance(parent, ast.If) and parent.body == [node] and not parent.orelse and self._is_wanted(parent.test):
            return isinstance(parent.test, ast.Constant)
        if isinstance(parent, FUNCTIONS) and [each for each in parent.body if not is_string(each)] == [node]:
            return not self._has_line(parent.lineno) and bool(stub_value(parent))
        if isinstance(node, ast.Return):
            is_falsy = node.value is None or getattr(node.value, "value", True) in (None, False)
            return not (is_falsy and isinstance(self._ended_by(node), FUNCTIONS))
        return not (isinstance(node, ast.Continue) and isinstance(self._ended_by(node), _LOOPS))

    def _ended_by(self, node: ast.AST) -> ast.AST | None:
        """The function or loop whose body has nothing left to run after this statement."""
        for above, field in self._index.ancestry(node):
            has_else = field == "body" and hasattr(above, "handlers") and getattr(above, "orelse", None)
            if has_else or (field not in ("handlers", "cases") and getattr(above, field)[-1] is not node):
                return None
            if field == "body" and isinstance(above, (*FUNCTIONS, *_LOOPS)):
                return above
            node = above
        return None

    def _optional_arguments(self, call: ast.Call) -> list[ast.expr | ast.keyword]:
        """The arguments without which a call might still be made."""
        if getattr(call.func, "id", None) in STRICT_CALLS:
            return []
        required, positional = self._required_parameters(call)
        is_sole_value = len(call.args) == 1 and not isinstance(call.args[0], ast.Constant | ast.Starred)
        keeps_positional = is_sole_value or 0 < len(call.args) <= positional
        return [
            each
            for each in arguments(call)
            if (each.arg not in required if isinstance(each, ast.keyword) else not keeps_positional)
        ]

    def _required_parameters(self, call: ast.Call) -> tuple[set[str], int]:
        """Of a plain function of this file: the parameters that have no default, and how many are positional."""
        defs = scopes.definitions(self._source).get(getattr(call.func, "id", ""), [])
        if len(defs) != 1 or not isinstance(defs[0], FUNCTIONS) or defs[0].decorator_list:
            return set(), 0
        signature = defs[0].args
        positional = [*signature.posonlyargs, *signature.args]
        positional = positional[: len(positional) - len(signature.defaults)]
        keywords = [
            each for each, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if not default
        ]
        return {each.arg for each in (*positional, *keywords)}, len(positional)

    def _is_open_ended(self, node: ast.Tuple | ast.List | ast.Set) -> bool:
        """Whether a collection can do with fewer items. A tuple often cannot, as when it is unpacked or formatted."""
        parent, field = self._index.parents[node]
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if not is_read or field == "slice" or not 1 < len(node.elts) <= MOST_ITEMS:
            return False
        if not isinstance(node, ast.Tuple) or field in ("type", "comparators", "iter"):
            return True
        if isinstance(parent, ast.Call):
            return last_name(parent) in ("isinstance", "issubclass", "startswith", "endswith")
        return isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Name)

    def _case(self, case: ast.match_case) -> Iterator[Proposal]:
        """No snippet names a pattern, so these are `text` edits."""
        source, pattern = self._source, case.pattern
        if not self._is_wanted(pattern):
            return
        arm = source.text.rindex("case", 0, source.start(pattern)), source.end(case.body[-1])
        alternatives = [each for each in ast.walk(pattern) if isinstance(each, ast.MatchOr)]
        for choice in alternatives:
            for label in filter(self._is_wanted, choice.patterns):
                others = " | ".join(
                    f"({unparse(each)})" if getattr(each, "pattern", None) else snippet(source, each)
                    for each in choice.patterns
                    if each is not label
                )
                edit = text_edit(source, source.span(choice), others)
                yield propose(source, "case", label, edit, match=source.span(choice), enclosing=arm)
        if not case.guard and pattern not in alternatives and not isinstance(case.body[0], ast.Pass):
            header = arm[0], source.token_after(pattern, ":")
            edit = text_edit(source, header, f"{source.text[slice(*header)]} if False")
            yield propose(source, "case", pattern, edit, match=header, enclosing=arm)

    def _definition(self, node: Any) -> Iterator[Proposal]:
        for decorator in filter(self._is_wanted, node.decorator_list):
            if last_name(decorator) != "overload":
                yield propose(
                    self._source, "decorator", decorator, Edit("delete", (f"@{snippet(self._source, decorator)}",))
                )
        if isinstance(node, FUNCTIONS) and self._has_line(node.lineno) and (value := stub_value(node)):
            notes = {notes_of(self._source).get(each) for each in node.body if not is_string(each)}
            note = notes_of(self._source).get(node) or (None if None in notes else min(filter(None, notes)))
            yield propose(self._source, "stub", node, Edit("stub", (value,)), line=node.lineno, note=note)
