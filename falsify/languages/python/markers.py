"""The original code, with markers that record whether the site of an edit ran.

A marker calls a builtin that the probe installs, with the number of its site:

- `__falsify_reached__(n)` runs just before the site does, and returns None.
- `__falsify_guard__(n)(condition)` stands around a guard's condition, in such a way that true means that the guard
  made a difference. It takes two calls, so that a condition which raises shows as a first call with no second.
"""

import ast
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from falsify.languages.model import BadSnippet, Stale
from falsify.languages.pyast.trees import DEFS, changed, follow, is_string
from falsify.languages.python import effects, kinds, windows
from falsify.languages.python.model import Mark
from falsify.languages.source import Source, exclusively, load
from falsify.languages.splices import Splice, original_offset, spliced
from falsify.languages.workspace import Draft, Step
from falsify.model import Edit

GUARD = "__falsify_guard__"
REACHED = "__falsify_reached__"

# A marker in these would not parse, or would change what the code does.
_CLOSED = frozenset({"annotation", "returns", "pattern", "type_params"})
# Markers within markers add up, and Python allows 200 levels of parentheses.
_DEEPEST = 12


class _CannotTell(Exception):
    """No marker can show whether the edit makes a difference."""


def mark_all(path: str, data: bytes, edits: Sequence[Edit], first: int = 0) -> tuple[bytes, dict[int, int]]:
    """One copy of a file with a marker for each edit, and the site's number by the edit's index. Lines stay in place.

    If a run of the copy neither calls `__falsify_reached__(n)` nor finds guard `n` true or raising, an edit with that
    number would have made no difference to the run. An edit of which that cannot be promised gets no number.
    The numbers count up from `first`.
    """
    numbers: dict[int, int] = {}
    sites: dict[frozenset[Mark], int] = {}
    with exclusively(), suppress(Stale, _CannotTell):
        source = load(path, data)
        for index, edit in enumerate(edits if source.python else ()):
            with suppress(Stale, BadSnippet, _CannotTell, RecursionError):
                numbers[index] = sites.setdefault(_site(source, edit), first + len(sites))
        marked_data = _written(source, [(mark, number) for marks, number in sites.items() for mark in marks])
        return marked_data, numbers
    return data, {}


def marked(draft: Draft) -> bytes | None:
    """The original file, with the places of one mutant as site 0. None if they cannot be marked.

    This explains a mutant that has survived a run of its own, so it promises less than `mark_all` and marks more.
    """
    source = draft.original
    if draft.before is None or not source.python or not source.parses:
        return None
    with suppress(_CannotTell):
        marks = {_settled(source, _in_original(source, step, mark)) for step in draft.steps for mark in _marks(step)}
        return _written(source, [(mark, 0) for mark in marks])
    return None


def _site(source: Source, edit: Edit) -> frozenset[Mark]:
    """The marks of which one must fire before the edit can make a difference."""
    if edit.file != source.path or edit.kind in ("patch", "revert", "text"):
        raise _CannotTell
    kind, marks = kinds.of(edit), set()
    kind.check(edit)
    matches = kind.locate(edit, source)
    if effects.acts_without_running(source, [kind.rewrite(edit, source, match).substitutions for match in matches]):
        raise _CannotTell
    for node, event in (mark for match in matches for mark in match.marks):
        # Deleting a guard also deletes whatever its condition does.
        has_effect = event in ("true", "false") and not effects.is_pure(node)
        marks.add(_settled(source, Mark(node, "runs" if has_effect else event)))
    if any(isinstance(mark.node, DEFS) for mark in marks):  # its marker would need a line of its own
        raise _CannotTell
    return frozenset(marks)


def _marks(step: Step) -> Iterator[Mark]:
    for mark in step.marks if step.marks is not None else [_covered(step.source, each) for each in step.splices]:
        if mark is None:
            raise _CannotTell
        yield mark


def _covered(source: Source, splice: Splice) -> Mark | None:
    """The one statement or condition that runs whenever the text that a splice replaces does."""
    old = source.text[splice.start : splice.end]
    start, end = splice.start + len(old) - len(old.lstrip()), splice.start + len(old.rstrip())
    if start >= end:
        return None
    line = source.line_at(start)
    for node in source.index.of(ast.stmt):
        if not node.lineno <= line <= (node.end_lineno or 0) or isinstance(node, DEFS):
            continue
        first, last = source.span(node)
        if first == start:
            # Text that runs on into an `else` or past the block's end has other ways in.
            block_end = source.line_start((source.index.block(node)[-1].end_lineno or 0) + 1)
            if end <= block_end:
                return Mark(node)
        if isinstance(node, ast.If | ast.While):
            last = source.end(node.test)
        elif hasattr(node, "body") or hasattr(node, "cases"):
            continue
        if first <= start and end <= last:
            return Mark(node)
    return None


def _in_original(original: Source, step: Step, mark: Mark) -> Mark:
    """A later edit of a mutant finds its nodes in text that the earlier ones have changed."""
    if step.source is original:
        return mark

    def bounds(source: Source, node: Any) -> tuple[int, int]:
        # A statement is known by its first character, since an earlier edit may have changed its decorators or its end.
        start = source.start(changed(node, decorator_list=[]))
        return start, start + 1 if isinstance(node, ast.stmt) else source.end(node)

    start, end = bounds(step.source, mark.node)
    span = original_offset(step.earlier, start, is_end=False), original_offset(step.earlier, end, is_end=True)
    for node in original.index.of(type(mark.node)):
        if bounds(original, node) == span:
            return mark._replace(node=node)
    raise _CannotTell


def _settled(source: Source, mark: Mark) -> Mark:
    """The mark on a node that can bear a marker, and that runs no later than the given one."""
    node: Any = mark.node
    if mark.event == "entered":
        node = node.body[is_string(node.body[0]) and len(node.body) > 1]
    elif isinstance(node, ast.expr):
        node = _wrappable(source, node)
        if node is mark.node:
            return mark
    if is_string(node) and any(getattr(each, "module", None) == "__future__" for each in source.index.block(node)):
        raise _CannotTell
    while hasattr(node, "handlers"):
        node = node.body[0]
    if isinstance(node, ast.ImportFrom) and node.module == "__future__":
        raise _CannotTell
    if isinstance(node, ast.With | ast.AsyncWith):
        node = node.items[0].context_expr
    elif isinstance(node, ast.If | ast.While | ast.For | ast.AsyncFor | ast.Match):
        node = next(getattr(node, name) for name in ("test", "iter", "subject") if hasattr(node, name))
    return Mark(node)


def _wrappable(source: Source, node: ast.expr) -> ast.AST:
    """The expression, or else the nearest expression or simple statement around it, that can bear a marker."""
    above = list(source.index.ancestry(node))
    if any(name in _CLOSED for _, name in above):
        raise _CannotTell
    chain = [node, *takewhile(lambda each: not isinstance(each, ast.stmt), (parent for parent, _ in above))]
    # In an f-string a marker could change the text, as in `{x=}`.
    strings = [at for at, each in enumerate(chain) if type(each).__name__ in ("JoinedStr", "TemplateStr")]
    for at in range(max([0, len(chain) - _DEEPEST, *strings]), len(chain)):
        if isinstance(each := chain[at], ast.expr) and _can_be_wrapped(each, above[at][0]):
            return each
    statement = above[len(chain) - 1][0]
    if not isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Delete | ast.Expr):
        raise _CannotTell
    return statement


def _can_be_wrapped(node: ast.expr, parent: ast.AST) -> bool:
    has_slice = any(isinstance(part, ast.Slice) for part in [node, *getattr(node, "elts", ())])
    is_target = not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return not (has_slice or is_target or isinstance(node, ast.Starred) or is_string(parent))


def _written(source: Source, marks: Collection[tuple[Mark, int]]) -> bytes:
    """Inserts the markers into the text, and checks that taking them out of its tree gives the original tree."""
    if not marks:
        raise _CannotTell
    openings: list[tuple[int, int, str]] = []
    closings: list[tuple[int, int, str]] = []
    for (node, event), number in sorted(marks, key=lambda pair: (pair[0].event, pair[1])):
        start, end = source.span(node)
        before, after = _wrapping(source, node, event, number)
        size = end - start + isinstance(node, ast.stmt)
        openings.append((start, -size, before))
        closings.append((end, size, after))
    # Where markers meet, the inner one closes first and the outer one opens first.
    closings.reverse()
    inserts = [*sorted(closings, key=lambda each: each[:2]), *sorted(openings, key=lambda each: each[:2])]
    splices = [Splice(at, at, text) for at, _, text in inserts]
    window = windows.around(source, min(splices).start, max(splices).end)[-1]
    part = source.with_text(spliced(window.source.text, [splice.shifted(-window.shift) for splice in splices]))
    if not part.parses:
        raise _CannotTell
    removals: dict[ast.AST, list[ast.AST]] = {}
    for each in reversed(part.index.nodes):
        if (inner := _unmarked(each)) is not None:
            removals[each] = removals.get(inner[0], inner) if inner else []
    if not follow(part.tree, removals, window.source.tree):
        raise _CannotTell
    return spliced(source.text, splices).encode(source.encoding)


def _wrapping(source: Source, node: ast.AST, event: str, number: int) -> tuple[str, str]:
    """The text to put before a node, and after it."""
    start, reached = source.start(node), f"{REACHED}({number})"
    if isinstance(node, DEFS):
        return f"{reached}{source.newline}{source.indent_at(start)}", ""
    if isinstance(node, ast.stmt):
        return ("", f"; {reached}") if is_string(node) else (f"{reached}; ", "")
    if event == "runs":
        # A call's sole generator has the call's parentheses for its own, so the outer pair must stay.
        return f"({reached} or (", "))"
    return (f"(not {GUARD}({number})(not (", ")))") if event == "false" else (f"({GUARD}({number})((", ")))")


def _unmarked(node: Any) -> list[ast.AST] | None:
    """The code that a marker stands around, or None if the node is no marker."""
    match node:
        case ast.Expr(ast.Call(ast.Name(name))) if name == REACHED:
            return []
        case ast.BoolOp(_, [ast.Call(ast.Name(name)), inner]) if name == REACHED:
            return [inner]
        case ast.UnaryOp(_, ast.Call(ast.Call(ast.Name(name)), [ast.UnaryOp(_, inner)])) if name == GUARD:
            return [inner]
        case ast.Call(ast.Call(ast.Name(name)), [inner]) if name == GUARD:
            return [inner]
    return None
