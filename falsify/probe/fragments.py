"""Compiling only the def or class that a mutant changes, since a large file takes longer than the mutant's tests."""

from __future__ import annotations
import __future__

import ast
from importlib.util import decode_source
from types import CodeType

from .usage import inner

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Fragments:
    """A module's code, with the source that it was compiled from."""

    def __init__(self, code: CodeType, source: bytes) -> None:
        self._code, self._lines = code, decode_source(source).split("\n")
        body = ast.parse("\n".join(self._lines)).body
        self._spans = [
            (min(each.lineno for each in (node, *node.decorator_list)) - 1, node.end_lineno or 0)
            for node in body
            if isinstance(node, _DEFINITIONS)
        ]
        # Python compiles `name.method()` otherwise if the module imports that name.
        others = (each for node in body if not isinstance(node, _DEFINITIONS) for each in ast.walk(node))
        names = {(each.asname or each.name).partition(".")[0] for each in others if isinstance(each, ast.alias)}
        self._imports = [f"import {name}" for name in sorted(names - {"*"})]

    def recompiled(self, source: bytes) -> CodeType | None:
        """The module's code for another source, good only for its functions. None if it takes a whole compile."""
        old, new = self._lines, decode_source(source).split("\n")
        added = len(new) - len(old)
        first = next((place for place, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), -1)
        start, end = next((span for span in self._spans if span[0] <= first < span[1]), (0, 0))
        if end + added <= start or not end or old[end:] != new[end + added :]:
            return None
        before, after = self._compile(start, old[start:end]), self._compile(start, new[start : end + added])
        loaded = [code for code in inner(self._code) if start < code.co_firstlineno <= end]
        if inner(before) != loaded or outline(before) != outline(after):
            return None
        changed = dict(zip(map(id, loaded), inner(after), strict=True))

        def version(value: object) -> object:
            is_below = added and isinstance(value, CodeType) and value.co_firstlineno > end
            return _moved(value, added) if is_below else changed.get(id(value), value)

        return self._code.replace(co_consts=tuple(map(version, self._code.co_consts)))

    def _compile(self, start: int, lines: list[str]) -> CodeType:
        text = "\n" * start + "\n".join([*lines, *self._imports])
        flags = self._code.co_flags & __future__.annotations.compiler_flag
        code: CodeType = compile(text, self._code.co_filename, "exec", flags, dont_inherit=True)
        return code


def outline(code: CodeType) -> CodeType:
    """The code apart from its line numbers, and from the bodies of the functions in it."""
    constants = tuple(("<code>", c.co_name) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_consts=constants, co_firstlineno=1, co_linetable=b"")


def _moved(value: object, lines: int) -> object:
    if not isinstance(value, CodeType):
        return value
    constants = tuple(_moved(each, lines) for each in value.co_consts)
    return value.replace(co_consts=constants, co_firstlineno=value.co_firstlineno + lines)
