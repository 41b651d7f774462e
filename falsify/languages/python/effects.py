"""What an edit can do to a run besides changing the code at its site."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from falsify.languages.pyast.trees import DEFS, FUNCTIONS, Substitutions, children, is_string
from falsify.languages.python.variables import bound_name
from falsify.languages.source import Source

_SCOPES = (*DEFS, ast.Lambda, ast.Module)
_YIELD, _AWAIT, _DECLARATION = ("yields", ""), ("awaits", ""), ("declares", "")

Traits = Counter[tuple[str, str]]
"""How often some code yields, awaits or declares names `global` or `nonlocal`, and binds or mentions each name."""


def acts_without_running(source: Source, changes: Iterable[Substitutions]) -> bool:
    """Whether the changes alter what Python decides when it compiles the code around them.

    That is: which names are local, whether a function is a generator, and what its docstring is.
    """
    lost: dict[ast.AST, Traits] = defaultdict(Counter)
    gained: dict[ast.AST, Traits] = defaultdict(Counter)
    for old, new in (pair for substitutions in changes for pair in substitutions.items()):
        above = list(source.index.ancestry(old))
        scope = next(node for node, name in above if name == "body" and isinstance(node, _SCOPES))
        before, after = _traits([old]), _traits(new)
        is_target = isinstance(getattr(old, "ctx", None), ast.Store | ast.Del)
        is_in_generator = any(isinstance(node, ast.GeneratorExp) for node, _ in above)
        if is_target or (is_in_generator and before[_AWAIT] != after[_AWAIT]) or _has_docstring(scope, old, new):
            return True
        lost[scope] += before
        gained[scope] += after
    return any(_compiles_otherwise(source, scope, lost[scope], gained[scope]) for scope in lost)


def _has_docstring(scope: Any, old: ast.AST, new: Sequence[ast.AST]) -> bool:
    """Whether a function's docstring is among the old or the new nodes."""
    if not isinstance(scope, FUNCTIONS):
        return False
    first = scope.body[0]
    if isinstance(first, ast.Expr) and old is first.value:
        return is_string(first) or isinstance(new[0], ast.Constant)
    return old is first and any(map(is_string, [old, *new[:1]]))


def _compiles_otherwise(source: Source, scope: Any, lost: Traits, gained: Traits) -> bool:
    if lost[_DECLARATION] or gained[_DECLARATION]:
        return True
    if isinstance(scope, ast.Module):  # it looks each name up as it runs
        return False
    before = source.cached(("traits", scope), partial(_scope_traits, scope))
    for trait in lost.keys() | gained.keys():
        if bool(before[trait]) == bool(before[trait] - lost[trait] + gained[trait]):
            continue
        # A name that starts or stops being local matters only if it is mentioned while it is not.
        mention = "mentions", trait[1]
        mentions = before[mention] - lost[mention] + gained[mention] if before[trait] else before[mention]
        if trait == _YIELD or (trait[0] == "binds" and mentions):
            return True
    return False


def _scope_traits(scope: Any) -> Traits:
    body = [child for name, child in children(scope) if name == "body"]
    parameters = [] if isinstance(scope, ast.ClassDef) else [child for _, child in children(scope.args)]
    return _traits([*body, *(each for each in parameters if isinstance(each, ast.arg))])


def _traits(nodes: Sequence[ast.AST]) -> Traits:
    found: Traits = Counter()
    pending = [(node, True) for node in nodes]
    for node, is_own in pending:
        binds = node.arg if isinstance(node, ast.arg) else bound_name(node)
        name = binds or getattr(node, "id", "")
        if name:
            found["mentions", name] += 1
        if isinstance(node, ast.Global | ast.Nonlocal):
            found.update(("mentions", each) for each in node.names)
        if is_own:
            facts = {
                ("binds", name): binds,
                _YIELD: isinstance(node, ast.Yield | ast.YieldFrom),
                _AWAIT: isinstance(node, ast.Await) or getattr(node, "is_async", False),
                _DECLARATION: isinstance(node, ast.Global | ast.Nonlocal),
            }
            found.update(trait for trait, holds in facts.items() if holds)
        pending += [(child, is_own and not _is_inner(node, field, child)) for field, child in children(node)]
    return found


def _is_inner(node: ast.AST, field: str, child: ast.AST) -> bool:
    """Whether the child belongs to a scope that the node opens."""
    if isinstance(node, ast.comprehension):
        return field == "target"
    return isinstance(child, ast.arg) or (field == "body" and isinstance(node, _SCOPES))
