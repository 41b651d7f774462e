"""Which names a module reads that nothing binds. Where that cannot be known, a name counts as bound.

`symtable` will not do here: it counts `n += 1` and `n: int` as binding `n`, and annotations as reading their names.
"""

import ast
import builtins
from dataclasses import dataclass, field
from typing import Any

from falsify.languages.pyast.trees import COMPREHENSIONS, DEFS, TYPES, children

# The project may run on another platform or version, and `site` and gettext add names of their own.
BUILTINS = frozenset(dir(builtins)) | {
    *("BaseExceptionGroup", "ExceptionGroup", "PythonFinalizationError", "WindowsError"),
    *("copyright", "credits", "exit", "help", "license", "quit"),
}
_BINDS_BY_FIELD = {"ExceptHandler": "name", "MatchAs": "name", "MatchStar": "name", "MatchMapping": "rest"}


@dataclass(eq=False)
class _Scope:
    node: ast.AST
    parent: "_Scope | None" = None
    path: str = ""
    local: set[str] = field(default_factory=set)
    bound: set[str] = field(default_factory=set)
    outer: dict[str, type[ast.AST]] = field(default_factory=dict)
    """The names in its `global` and `nonlocal` statements."""


class Names:
    """`free` has the global names that are read, and `valueless` the locals that are read but never given a value.

    Both map to the first line that reads the name. `bound` has the names that the module binds. `dynamic` is true
    where it may bind others.
    """

    def __init__(self, tree: ast.Module) -> None:
        self.free: dict[str, int] = {}
        self.valueless: dict[tuple[str, str], int] = {}
        self.dynamic = False
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self._module = _Scope(tree)
        self._scopes = [self._module]
        self._reads: list[tuple[_Scope, ast.Name]] = []
        self._pending: list[tuple[ast.AST, _Scope, bool]] = [(tree, self._module, True)]
        for node, scope, counts in self._pending:
            self._visit(node, scope, counts)

        for scope in self._scopes:
            for name in scope.bound & scope.outer.keys():
                self._owner(scope, name).bound.add(name)
        for scope, read in sorted(self._reads, key=lambda pair: pair[1].lineno):
            owner = self._owner(scope, read.id)
            if owner is self._module:
                self.free.setdefault(read.id, read.lineno)
            elif read.id not in owner.bound:
                self.valueless.setdefault((owner.path, read.id), read.lineno)
        self.bound = self._module.bound
        self.members = {(scope.path, name) for scope in self._scopes if _is_class(scope) for name in scope.bound}
        del self._pending, self._reads, self._scopes

    def _owner(self, start: _Scope, name: str) -> _Scope:
        scope = start
        while scope.parent and scope.outer.get(name) is not ast.Global:
            # Only a class's own body sees its names, and it falls back on the module's.
            visible = (scope.bound if scope is start else ()) if _is_class(scope) else scope.local
            if name in visible and name not in scope.outer:
                return scope
            scope = scope.parent
        return self._module

    def _enter(self, node: ast.AST, parent: _Scope) -> _Scope:
        self._scopes.append(_Scope(node, parent, f"{parent.path}.{getattr(node, 'name', '')}"))
        return self._scopes[-1]

    def _visit(self, node: Any, scope: _Scope, counts: bool) -> None:
        """`counts` is false where a read never happens, or is allowed to fail."""
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Store):
                _bind(scope, node.id)
            elif counts:
                self._reads.append((scope, node))
            if isinstance(node.ctx, ast.Del):
                scope.local.add(node.id)
        elif isinstance(node, (*DEFS, ast.Lambda)):
            self._definition(node, scope, counts)
        elif isinstance(node, COMPREHENSIONS):
            inner, first = self._enter(node, scope), node.generators[0]
            parts = [child for _, child in children(node) if child is not first] + [first.target, *first.ifs]
            self._pending += [(first.iter, scope, counts), *((part, inner, counts) for part in parts)]
        else:
            skipped = self._note(node, scope, counts)
            unread = _unread_field(node)
            self._pending += [
                (child, scope, counts and name != unread and name not in TYPES)
                for name, child in children(node)
                if child is not skipped
            ]

    def _definition(self, node: Any, scope: _Scope, counts: bool) -> None:
        if isinstance(node, DEFS):
            _bind(scope, node.name)
        # Type parameters have a scope of their own. Taking them for globals errs on the side of silence.
        for parameter in getattr(node, "type_params", ()):
            _bind(self._module, parameter.name)
        inner = self._enter(node, scope)
        for name, child in children(node):
            self._pending.append((child, inner if name == "body" else scope, counts and name not in TYPES))
        if not isinstance(node, ast.ClassDef):
            for _, argument in children(node.args):
                if isinstance(argument, ast.arg):
                    _bind(inner, argument.arg)

    def _note(self, node: Any, scope: _Scope, counts: bool) -> ast.AST | None:
        """Records what the node itself binds. Returns a target that is not an ordinary assignment."""
        if isinstance(node, ast.Import | ast.ImportFrom):
            self.imports.append(node)
            for alias in node.names:
                self.dynamic |= alias.name == "*"
                _bind(scope, alias.asname or alias.name.partition(".")[0])
        elif isinstance(node, ast.Global | ast.Nonlocal):
            scope.outer.update(dict.fromkeys(node.names, type(node)))
        elif isinstance(node, ast.NamedExpr):
            while isinstance(scope.node, COMPREHENSIONS) and scope.parent:
                scope = scope.parent
            _bind(scope, node.target.id)
            return node.target
        elif isinstance(node, ast.AugAssign | ast.AnnAssign) and isinstance(node.target, ast.Name):
            if isinstance(node, ast.AugAssign) or node.value is None:
                scope.local.add(node.target.id)
                if counts and isinstance(node, ast.AugAssign):
                    self._reads.append((scope, node.target))
                return node.target
        elif isinstance(node, ast.Call | ast.Attribute):
            self.dynamic |= _may_bind_globals(node, scope)
        elif name := getattr(node, _BINDS_BY_FIELD.get(type(node).__name__, ""), None):
            _bind(scope, name)
        return None


def _is_class(scope: _Scope) -> bool:
    return isinstance(scope.node, ast.ClassDef)


def _bind(scope: _Scope, name: str) -> None:
    scope.local.add(name)
    scope.bound.add(name)


def _last_word(node: ast.AST | None) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _unread_field(node: Any) -> str | None:
    if isinstance(node, ast.If) and _last_word(node.test) == "TYPE_CHECKING":
        return "body"
    if type(node).__name__ == "TypeAlias":
        return "value"
    for handler in getattr(node, "handlers", ()):
        if {"NameError", "UnboundLocalError"} & set(map(_last_word, getattr(handler.type, "elts", [handler.type]))):
            return "body"
    return None


def _may_bind_globals(node: ast.Call | ast.Attribute, scope: _Scope) -> bool:
    if isinstance(node, ast.Attribute):
        on_builtins = _last_word(node.value) == "builtins" and isinstance(node.ctx, ast.Store)
        return on_builtins or node.attr in ("global_enum", "_convert_")
    called = _last_word(node.func)
    if called in ("locals", "vars", "exec"):
        return len(node.args) == (called == "exec") and (scope.parent is None or _is_class(scope))
    if called == "setattr" and node.args:
        return _last_word(getattr(node.args[0], "value", node.args[0])) in ("modules", "builtins")
    return called == "globals"
