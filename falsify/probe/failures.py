"""Describing how a test failed."""

from __future__ import annotations

import ast
import inspect
import linecache
import traceback
from types import FrameType, TracebackType
from typing import Any

from . import breaks

MESSAGE_LIMIT = 50_000
DETAIL_LIMIT = 4_000
# pytest reports all of a unittest case as its call phase.
_UNITTEST_PHASES = {
    "_callSetUp": "setup",
    "_callTearDown": "teardown",
    "_callCleanup": "teardown",
}
_HARNESS = ("/_pytest/", "/pluggy/", "/_falsify_probe/", "/unittest/case.py")


def describe(item: Any, error: BaseException, phase: str, with_statement: bool) -> dict[str, str]:
    error = _unwrapped(error)
    breaks.examine(error)
    stack = list(breaks.frames(error.__traceback__))
    for frame, _ in stack:
        if str(frame.f_globals.get("__name__")).startswith("unittest."):
            phase = _UNITTEST_PHASES.get(frame.f_code.co_name, phase)
    return {
        "phase": phase,
        "kind": type(error).__name__,
        "message": _message(error)[:MESSAGE_LIMIT],
        "detail": _format(stack, error),
        "statement": _failing_statement(item, stack) if with_statement else "",
    }


def _unwrapped(error: BaseException) -> BaseException:
    """doctest reports an example's exception inside one of its own."""
    inner: Any = error
    if type(inner).__name__ == "MultipleDoctestFailures":
        inner = inner.failures[0]
    is_wrapper = (type(inner).__module__, type(inner).__name__) == ("doctest", "UnexpectedException")
    unwrapped: BaseException = inner.exc_info[1] if is_wrapper else inner
    return unwrapped


def _message(error: Any) -> str:
    """What an exception says. That of a doctest says only which docstring it is about, so its example is described."""
    if (type(error).__module__, type(error).__name__) != ("doctest", "DocTestFailure"):
        return breaks.describe(error)
    expected, got = error.example.want.strip() or "nothing", error.got.strip() or "nothing"
    return f"Expected: {expected} Got: {got}\n>>> {error.example.source.strip()}"


def _format(stack: list[tuple[FrameType, TracebackType]], error: BaseException) -> str:
    """A plain traceback. pytest's own parses every file in it, which can take longer than the tests."""
    places = [(frame.f_code, entry.tb_lineno) for frame, entry in stack]
    shown = [(code, line) for code, line in places if not any(part in code.co_filename for part in _HARNESS)]
    summary = [(code.co_filename, line, code.co_name, None) for code, line in shown[-20:]]
    ending = f"{type(error).__name__}: {_message(error)[:DETAIL_LIMIT]}"
    return "".join(traceback.format_list(summary)) + ending


def _failing_statement(item: Any, stack: list[tuple[FrameType, TracebackType]]) -> str:
    """The statement of the test function itself that was running. Of a compound one, only the head."""
    function = inspect.unwrap(getattr(item, "function", None) or (lambda: None))
    names = (getattr(item, "originalname", None), item.name)
    own = [pair for pair in stack if pair[0].f_code is getattr(function, "__code__", None)]
    # Under a decorator that does not say what it wraps, the test is known by its name.
    named = [pair for pair in stack if pair[0].f_code.co_name in names]
    if not (named or own):
        return ""
    # A wrapper may borrow the test's name and file, as Hypothesis's does, so the innermost is the test itself.
    file = (named or own)[0][0].f_code.co_filename
    frame, entry = [pair for pair in named or own if pair[0].f_code.co_filename == file][-1]
    source = "".join(linecache.getlines(frame.f_code.co_filename))
    line = entry.tb_lineno
    found = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt) and _holds(node, line)]
    if len(found) > 1 and hasattr(frame.f_code, "co_positions"):
        column = list(frame.f_code.co_positions())[entry.tb_lasti // 2][2] or 0
        found = sorted((node for node in found if (node.lineno, node.col_offset) <= (line, column)), key=_start)[-1:]
    if len(found) != 1:
        return ""
    if not hasattr(found[0], "body") and not hasattr(found[0], "cases"):
        return f"{ast.get_source_segment(source, found[0])}\n{ast.unparse(found[0])}"
    head = (ast.get_source_segment(source, found[0]) or "").splitlines()[: _last_line(found[0]) - found[0].lineno + 1]
    return "\n".join([*head, ast.unparse(found[0]).partition("\n")[0]])


def _start(node: ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _holds(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= _last_line(node)


def _last_line(node: ast.stmt) -> int:
    """Where a simple statement ends, or the head of a compound one."""
    if isinstance(node, ast.Match):
        return node.subject.end_lineno or node.lineno
    body = getattr(node, "body", None)
    return max(node.lineno, body[0].lineno - 1) if body else node.end_lineno or node.lineno
