"""The Python code that runs only on some platforms or versions."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

from falsify.languages.language import Region
from falsify.languages.pyast.trees import last_name
from falsify.languages.source import Source

_PLATFORM = re.compile(
    r"sys\.(?:platform|version_info|hexversion|implementation|byteorder|maxsize|getwindowsversion)|os\.(?:name|uname)"
    r"|platform\.(?:system|machine|python_implementation|python_version\w*|architecture|mac_ver|win32_ver)"
)


def regions(source: Source) -> Iterator[Region]:
    index, flags = source.index, _flags(source)
    choices: list[Any] = index.of(ast.If, ast.IfExp, ast.Match)
    for node in choices:
        test = node.subject if isinstance(node, ast.Match) else node.test
        if _tests_platform(test, flags):
            for arm in filter(None, _arms(source, node)):
                yield Region(source.lines_of(source.span(*arm)), source.span(*arm), source.span(test))


def _arms(source: Source, node: ast.If | ast.IfExp | ast.Match) -> list[Sequence[ast.AST]]:
    if isinstance(node, ast.Match):
        return [case.body for case in node.cases]
    if isinstance(node, ast.IfExp):
        return [[node.body], [node.orelse]]
    block = source.index.block(node)
    leaves = isinstance(node.body[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)
    return [node.body, node.orelse, block[block.index(node) + 1 :] if leaves else []]


def _flags(source: Source) -> set[str]:
    """The names that hold the answer, as after `WINDOWS = os.name == "nt"` or `from sys import platform`."""
    flags = {
        alias.asname or alias.name
        for node in source.index.of(ast.ImportFrom)
        for alias in node.names
        if _PLATFORM.fullmatch(f"{node.module}.{alias.name}")
    }
    assignments: list[Any] = source.index.of(ast.Assign, ast.AnnAssign)
    for node in sorted(assignments, key=lambda each: each.lineno):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if node.value and isinstance(target, ast.Name) and _tests_platform(node.value, flags):
            flags.add(target.id)
    return flags


def _tests_platform(node: ast.AST, flags: set[str]) -> bool:
    """Whether an expression is a fact about the platform, or a comparison or a combination that has one."""
    if isinstance(node, ast.Name):
        return node.id in flags
    if isinstance(node, ast.Attribute):
        return bool(_PLATFORM.fullmatch(f"{last_name(node.value)}.{node.attr}")) or _tests_platform(node.value, flags)
    if isinstance(node, ast.Call):
        asks_module = (
            last_name(node) == "hasattr" and node.args and last_name(node.args[0]) in ("os", "sys", "signal", "socket")
        )
        return bool(asks_module) or _tests_platform(node.func, flags)
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
        # `n > sys.maxsize` is about `n`.
        return all(_tests_platform(side, flags) or _is_literal(side) for side in sides) and not all(
            map(_is_literal, sides)
        )
    if isinstance(node, ast.Subscript):
        return _tests_platform(node.value, flags)
    return isinstance(node, ast.BoolOp | ast.UnaryOp) and any(
        _tests_platform(each, flags) for each in ast.iter_child_nodes(node)
    )


def _is_literal(node: ast.AST) -> bool:
    return all(each.id.isupper() for each in ast.walk(node) if isinstance(each, ast.Name))
