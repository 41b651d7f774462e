"""Changes to statements and their headings, whatever the layout around them."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import libcst as cst

from falsify.languages.model import Span
from falsify.languages.pyast.trees import DEFS, Substitutions, changed, is_string
from falsify.languages.python.cst.fragments import STEP, printed, read_statements, rewrite
from falsify.languages.python.model import Rewrite
from falsify.languages.source import Source, unix

_SEMICOLON = re.compile(r"(?:[ \t\f]|\\\n)*;(?:[ \t\f]|\\\n)*")


def standalone(source: Source, *run: ast.AST) -> str:
    """The code of a run of statements, with its indentation, in a form that can be parsed alone."""
    return source.indent_at(source.start(run[0])) + source.code(*run)[2 * _is_elif(source, run[0]) :]


def replace_statements(source: Source, run: Sequence[ast.AST], new: Sequence[ast.AST] = (), code: str = "") -> Rewrite:
    """`code` is the text of `new`, at any indentation. With neither, the run is deleted."""
    return _change_statements(source, run, new, lambda _: read_statements(code) if new else [])


def unwrap(source: Source, node: Any) -> Rewrite:
    """A compound statement gives way to its body. A `try` also leaves its `else` and `finally` statements."""
    rest = ("orelse", "finalbody") if hasattr(node, "handlers") else ()
    new = [statement for part in ("body", *rest) for statement in getattr(node, part)]
    return _change_statements(source, [node], new, lambda old: _inside(old, *(getattr(old, part) for part in rest)))


def delete_branch(source: Source, node: ast.If) -> Rewrite:
    """An `if` or `elif` gives way to what follows its branch."""

    def rest(old: Any) -> list[Any]:
        if isinstance(old.orelse, cst.If) or (old.orelse and _is_elif(source, node)):
            return [old.orelse.with_changes(leading_lines=())]
        return _inside(old.orelse)

    return _change_statements(source, [node], node.orelse, rest, (source.start(node), source.end(node.body[-1])))


def delete_handler(source: Source, node: Any, handler: ast.AST) -> Rewrite:
    """If no handler is left, the `else` joins the body. If no `finally` is left either, the `try` goes."""
    if len(node.handlers) == 1 and not node.finalbody:
        return unwrap(source, node)
    position = node.handlers.index(handler)
    others = [each for each in node.handlers if each is not handler]
    new = changed(node, handlers=others) if others else ast.Try([*node.body, *node.orelse], [], [], node.finalbody)

    def drop(old: Any) -> list[Any]:
        if others:
            return [old.with_changes(handlers=[*old.handlers[:position], *old.handlers[position + 1 :]])]
        body = old.body
        if old.orelse:
            block = body if isinstance(body, cst.IndentedBlock) else cst.IndentedBlock([])
            body = block.with_changes(body=_inside(old, old.orelse))
        return [cst.Try(body, finalbody=old.finalbody, whitespace_before_colon=old.whitespace_before_colon)]

    return _change_statements(source, [node], [new], drop, source.span(handler))


def delete_decorator(source: Source, owner: Any, decorator: ast.AST) -> Rewrite:
    """The comments on the lines around it stay."""
    position = owner.decorator_list.index(decorator)

    def drop(old: Any) -> Any:
        kept, below = list(old.decorators), old.lines_after_decorators
        above = kept.pop(position).leading_lines
        if position == len(kept):
            return old.with_changes(decorators=kept, lines_after_decorators=[*above, *below])
        kept[position] = kept[position].with_changes(leading_lines=[*above, *kept[position].leading_lines])
        return old.with_changes(decorators=kept)

    focus = source.at_sign(decorator), source.end(decorator)
    return change_heading(source, owner, owner.body[0], {decorator: []}, drop, focus)


def delete_case_guard(source: Source, case: ast.match_case, test: ast.AST) -> Rewrite:
    def drop(old: Any) -> Any:
        nothing = cst.SimpleWhitespace("")
        last = old.cases[-1].with_changes(guard=None, whitespace_before_if=nothing, whitespace_after_if=nothing)
        return old.with_changes(cases=[*old.cases[:-1], last])

    return change_heading(source, source.index.parents[case][0], case.body[0], {test: []}, drop, source.span(test))


def change_heading(
    source: Source,
    node: ast.AST,
    stop: ast.AST,
    substitutions: Substitutions,
    change: Callable[[Any], Any],
    focus: Span,
) -> Rewrite:
    """Changes a compound statement above `stop`, a statement in it. libcst gets a `pass` for all from there on."""

    def codes() -> Iterator[tuple[Span, str]]:
        indent = source.indent_at(source.start(node))
        start, end = source.start(node) - len(indent), source.start(stop)
        [old] = read_statements(unix(source.text[start:end]) + "pass")
        yield (start, end), printed([change(old)], indent).removesuffix("pass")

    return rewrite(source, substitutions, codes, focus)


def _change_statements(
    source: Source,
    run: Sequence[ast.AST],
    new: Sequence[ast.AST],
    change: Callable[[Any], Sequence[Any]],
    focus: Span | None = None,
) -> Rewrite:
    """`new` takes the place of `run`. `change` makes the same statements for libcst, given the run's first line."""
    needs_pass = _needs_pass(source, run, new)

    def codes() -> Iterator[tuple[Span, str]]:
        whole = _logical_line(source, run)
        old = read_statements(standalone(source, *whole))
        lines = [*([cst.SimpleStatementLine([cst.Pass()])] if needs_pass else []), *change(old[0])]
        before, after = whole.index(run[0]), whole[::-1].index(run[-1])
        if before or after:
            lines = _joined(old[0].body[:before] if before else [], lines, old[-1].body[-after:] if after else [])
        yield _laid_out(source, whole, lines)

    substitutions: dict[ast.AST, list[ast.AST]] = {node: [] for node in run}
    substitutions[run[0]] = [ast.Pass(), *new] if needs_pass else [*new]
    return rewrite(source, substitutions, codes, focus or source.span(*run))


def _needs_pass(source: Source, run: Sequence[ast.AST], new: Sequence[ast.AST]) -> bool:
    """A block cannot be empty, and a string must not become a docstring by coming first."""
    parent, name = source.index.parents[run[0]]
    block = source.index.block(run[0])
    if block[0] is not run[0] or _is_elif(source, run[0]):
        return False
    first = next(iter([*new, *block[len(run) :]]), None)
    if first is None:
        return not isinstance(parent, ast.Module)
    documented = name == "body" and isinstance(parent, (*DEFS, ast.Module))
    return documented and is_string(first) and not (new and is_string(run[0]))


def _logical_line(source: Source, run: Sequence[ast.AST]) -> list[ast.AST]:
    """The run, and the statements that semicolons join to it."""
    block: list[ast.AST] = [*source.index.block(run[0])]

    def is_joined(place: int) -> bool:
        gap = source.text[source.end(block[place - 1]) : source.start(block[place])]
        return _SEMICOLON.fullmatch(unix(gap)) is not None

    first = block.index(run[0])
    last = first + len(run)
    while first > 0 and is_joined(first):
        first -= 1
    while last < len(block) and is_joined(last):
        last += 1
    return block[first:last]


def _joined(before: Sequence[Any], lines: list[Any], after: Sequence[Any]) -> list[Any]:
    """New lines between the statements that shared a line with the old ones. They share one again if they can."""

    def line(parts: Sequence[Any]) -> list[Any]:
        last = [part.with_changes(semicolon=cst.MaybeSentinel.DEFAULT) for part in parts[-1:]]
        return [cst.SimpleStatementLine([*parts[:-1], *last])] if parts else []

    if all(_is_simple(each) and not each.trailing_whitespace.comment for each in lines):
        return line([*before, *(part for each in lines for part in each.body), *after])
    return [*line(before), *lines, *line(after)]


def _laid_out(source: Source, old: Sequence[ast.AST], lines: Sequence[Any]) -> tuple[Span, str]:
    """The span to replace and its new text, for lines that take the place of a logical line or of several."""
    start, end = source.span(*old)
    indent, lead = source.indent_at(start), source.before(start)
    if not lines:
        return (start - len(lead), source.line_start(source.line_at(end) + 1)), ""
    if _is_elif(source, old[0]):
        if len(lines) == 1 and isinstance(lines[0], cst.If):
            return (start, end), "el" + printed([lines[0].with_changes(leading_lines=())], indent).lstrip()
        lines = lines if isinstance(lines[0], cst.Else) else [cst.Else(cst.IndentedBlock(lines))]
    elif lead.strip() and not (len(lines) == 1 and _is_simple(lines[0])):
        # The old code followed a colon, where the new code cannot stand.
        parent = source.index.parents[old[0]][0]
        indent = source.indent_at(source.start(getattr(parent, "pattern", parent))) + STEP
        return (start - len(lead) + len(lead.rstrip()), end), "\n" + printed(lines, indent)
    return (start, end), printed(lines, indent).lstrip()


def _is_elif(source: Source, node: ast.AST) -> bool:
    return isinstance(node, ast.If) and source.text.startswith("elif", source.start(node))


def _is_simple(line: Any) -> bool:
    return isinstance(line, cst.SimpleStatementLine) and not line.leading_lines


def _inside(*clauses: Any) -> list[Any]:
    """The statements in the blocks of these clauses, as lines. A clause may be None."""
    lines: list[Any] = []
    for block in (clause.body for clause in clauses if clause):
        lines += [cst.SimpleStatementLine(block.body)] if isinstance(block, cst.SimpleStatementSuite) else block.body
    return lines
