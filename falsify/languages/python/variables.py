"""What a Python statement does to variables: which it binds and reads, and whether other code needs them."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from falsify.languages.pyast.trees import (
    BLOCKS,
    COMPREHENSIONS,
    DEFS,
    FUNCTIONS,
    TYPES,
    Index,
    fields,
    is_string,
    last_name,
    own_nodes,
)
from falsify.languages.source import Source

_INTROSPECTION = frozenset({"_getframe", "currentframe", "dir", "eval", "exec", "locals", "vars"})
_EFFECT_FREE = (ast.Constant, ast.Name, ast.Tuple, ast.List, ast.Dict, ast.Set, ast.expr_context)
_ARITHMETIC = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.JoinedStr, ast.FormattedValue)
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.unaryop, ast.boolop, ast.cmpop)


def bound_name(node: Any) -> str:
    """The name that this one node binds, in whichever scope."""
    if isinstance(node, ast.Name):
        return "" if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    name = getattr(node, "name", None) or getattr(node, "rest", None)  # a def, a handler or a pattern
    return name if isinstance(name, str) else ""


def _is_comprehension_target(index: Index, node: ast.AST) -> bool:
    return any(field == "target" and isinstance(above, ast.comprehension) for above, field in index.ancestry(node))


def bound_by(source: Source, node: ast.AST) -> list[str]:
    """The name, if any, that this one node binds in the scope of its statement."""
    name = bound_name(node)
    return [name] if name and not _is_comprehension_target(source.index, node) else []


def read_by(source: Source, node: ast.AST) -> list[str]:
    """The names that this one node reads. A string does so in an annotation and in `__all__`."""
    if isinstance(node, ast.Name):
        is_updated = isinstance(source.index.parents[node][0], ast.AugAssign)
        return [node.id] if is_updated or not isinstance(node.ctx, ast.Store) else []
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        for above, field in source.index.ancestry(node):
            targets = [*getattr(above, "targets", ()), getattr(above, "target", None)]
            if field in TYPES or "__all__" in map(last_name, targets):
                return re.findall(r"\w+", node.value)
            if isinstance(above, ast.stmt):
                break
    return []


def scope_around(source: Source, node: ast.AST) -> Any:
    """The def or module in whose body a statement stands."""
    return next(above for above, _ in source.index.ancestry(node) if isinstance(above, (*DEFS, ast.Module)))


class _Scope:
    """The variables of one def or module."""

    def __init__(self, source: Source, node: Any) -> None:
        everything = Index(node.body).nodes
        self.reads = {name for each in everything for name in read_by(source, each)}
        self.shared = {
            name for each in everything if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names
        }
        self.is_inspected = any(isinstance(each, ast.Call) and last_name(each) in _INTROSPECTION for each in everything)
        self.parameters = _parameters(node) if isinstance(node, FUNCTIONS) else set()
        self.bindings: dict[str, list[ast.AST]] = defaultdict(list)
        """The nodes that give each name a value, in source order."""
        binding = [each for each in own_nodes(node) if bound_by(source, each) and not _only_declares(source, each)]
        for each in sorted(binding, key=source.start):
            self.bindings[bound_name(each)].append(each)


def _only_declares(source: Source, node: ast.AST) -> bool:
    parent = source.index.parents[node][0]
    return isinstance(parent, ast.AnnAssign) and parent.value is None


def _parameters(function: Any) -> set[str]:
    return {each.arg for each in ast.iter_child_nodes(function.args) if isinstance(each, ast.arg)}


def _scope(source: Source, node: ast.AST) -> _Scope:
    return source.cached(("variables", node), lambda: _Scope(source, node))


def is_unused(source: Source, node: ast.AST) -> bool:
    """Whether a statement only sets locals that nothing reads, from an expression that has no effect.

    A call, an attribute, a subscript, a division or an unpacking may be there for the error that it raises.
    """
    if not isinstance(node, ast.Assign | ast.AnnAssign) or not isinstance(
        owner := scope_around(source, node), FUNCTIONS
    ):
        return False
    targets, scope = node.targets if isinstance(node, ast.Assign) else [node.target], _scope(source, owner)
    if scope.is_inspected or not all(isinstance(target, ast.Name) for target in targets):
        return False
    is_read = any(last_name(target) in scope.reads or last_name(target) in scope.shared for target in targets)
    parts = ast.walk(node.value) if node.value else ()
    return not is_read and all(isinstance(each, (*_EFFECT_FREE, *_ARITHMETIC, *_OPERATORS)) for each in parts)


def is_needed(source: Source, node: ast.AST) -> bool:
    """Whether other code would meet a name that is not there if this statement or expression went."""
    owner = scope_around(source, node)
    names = [name for each in ast.walk(node) for name in bound_by(source, each)]
    if not names or isinstance(node, ast.AugAssign | ast.Delete):
        return False
    scope = _scope(source, owner)
    if isinstance(owner, FUNCTIONS):
        names = [name for name in names if name in scope.reads and name not in scope.parameters | scope.shared]
    elif isinstance(owner, ast.ClassDef):
        # A base class may have the attribute too. Without one, the file's own uses show that it is needed.
        members = source.cached("members", lambda: {each.attr for each in source.index.of(ast.Attribute)})
        names = [name for name in names if name in scope.reads or (name in members and not owner.bases)]
    return not all(any(_comes_before(source, each, node) for each in scope.bindings[name][:8]) for name in names)


def _comes_before(source: Source, earlier: ast.AST, node: ast.AST) -> bool:
    """Whether `earlier` runs ahead of `node`, and not in another arm of the same statement."""
    if source.start(earlier) >= source.start(node):
        return False
    path = dict(source.index.ancestry(node))
    shared, field = next(pair for pair in source.index.ancestry(earlier) if pair[0] in path)
    return field not in BLOCKS or (field == path[shared] and field not in ("handlers", "cases"))


def canonical(function: Any) -> str:
    """A digest of a function that its own name, its docstrings and the names of its locals do not change."""
    local, numbers = _renamable(function), dict[str, int]()

    def tokens(value: Any, renames: bool) -> Iterator[str]:
        if isinstance(value, list):
            yield f"[{sum(not is_string(each) for each in value)}"
            for each in value:
                yield from () if is_string(each) else tokens(each, renames)
        elif not isinstance(value, ast.AST):
            yield repr(value)
        else:
            yield type(value).__name__
            for field in fields(value):
                part = getattr(value, field, None)
                if value is function and field == "name":
                    continue
                if renames and field in ("id", "name", "rest") and isinstance(part, str) and part in local:
                    yield f"${numbers.setdefault(part, len(numbers))}"
                else:
                    yield from tokens(part, renames or (value is function and field == "body"))

    return sha256(" ".join(tokens(function, False)).encode(errors="backslashreplace")).hexdigest()


def _renamable(function: Any) -> set[str]:
    """The names that stand for a local wherever they are in a function's body, and that nothing outside can see."""
    index = Index(function.body)
    if any(last_name(call) in _INTROSPECTION for call in index.of(ast.Call)):
        return set()
    visible = _parameters(function) | {each.arg for each in index.of(ast.arg)}
    visible |= {name for each in index.nodes if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}
    visible |= {bound_name(each) for each in index.of(ast.alias, *DEFS)} | {each.name for each in index.of(ast.alias)}
    visible |= {bound_name(each) for inner in index.of(ast.ClassDef) for each in own_nodes(inner)}
    own = {
        bound_name(each)
        for each in own_nodes(function)
        if bound_name(each) and not _is_comprehension_target(index, each)
    }
    names = index.of(ast.Name)
    outer = {name.id for name in names if name.id not in own and not _is_comprehension_variable(index, name)}
    return (own | {name.id for name in names}) - outer - visible


def _is_comprehension_variable(index: Index, name: ast.Name) -> bool:
    below = [name, *(above for above, _ in index.ancestry(name))]
    return any(
        name.id in {bound_name(each) for clause in above.generators for each in ast.walk(clause.target)}
        and above.generators[0].iter not in below
        for above in below
        if isinstance(above, COMPREHENSIONS)
    )
