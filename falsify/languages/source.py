"""A file as text, with its positions and, for Python, its tree."""

import ast
import io
import re
import threading
import tokenize
import warnings
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator, Set
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from falsify.languages.model import Stale
from falsify.languages.pyast import syntax
from falsify.languages.pyast.trees import Index
from falsify.model.errors import FalsifyError

T = TypeVar("T")

NEWLINE = re.compile(r"\r\n|\r|\n")
NOT_PYTHON = (SyntaxError, ValueError, RecursionError, MemoryError)
"""All that `ast.parse` and `compile` raise for bad input."""

_SHEBANG = re.compile(rb"#![^\n]*\b(python|pypy)")
_LOCK = threading.RLock()


@contextmanager
def exclusively() -> Iterator[None]:
    """Surrounds each entry to the package. The caches and the warning filters are shared between threads."""
    with _LOCK, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def is_python(path: str, data: bytes) -> bool:
    return path.endswith(".py") or _SHEBANG.match(data) is not None


def _decoded(path: str, data: bytes, errors: str) -> tuple[str, str]:
    encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0] if is_python(path, data) else "utf-8"
    return data.decode(encoding, errors), encoding


def decode(path: str, data: bytes) -> str:
    """The text to show: a Python file by its BOM or declared encoding, and any other as UTF-8."""
    try:
        return _decoded(path, data, "replace")[0]
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise FalsifyError(
            f"`{path}` cannot be decoded ({error}). Save it as UTF-8, or declare its encoding."
        ) from None


@lru_cache(maxsize=32)
def load(path: str, data: bytes) -> "Source":
    """Bytes that are not text are carried as surrogates, so that they go back as they came."""
    try:
        return Source(path, *_decoded(path, data, "surrogateescape"), python=is_python(path, data))
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise _undecodable(path, str(error)) from None


@contextmanager
def opened(path: str, data: bytes) -> Iterator["Source"]:
    """The file, for a query about it."""
    with exclusively():
        try:
            yield load(path, data)
        except RecursionError:
            raise too_deep(path) from None


def _undecodable(path: str, reason: str) -> Stale:
    return Stale(f"`{path}` cannot be decoded: {reason}.", "Save it as UTF-8, or declare its encoding.")


def too_deep(path: str) -> Stale:
    return Stale(f"The code in `{path}` is nested too deeply to edit as a tree.", "Use a `text` or `patch` edit.")


def printable(text: str) -> str:
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def unix(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Source:
    """Offsets count characters of `text`, which keeps its line endings and has no BOM if it is Python."""

    def __init__(self, path: str, text: str, encoding: str = "utf-8", python: bool = True) -> None:
        self.path = path
        self.text = text
        self.encoding = encoding
        self.python = python
        self._is_newer = False
        """Whether its syntax is newer than falsify's own Python, so that the project's has to parse it."""
        self._cache: dict[Hashable, Any] = {}

    def with_text(self, text: str) -> "Source":
        """Another version of this file. The same Python parses both, so that their trees can be compared."""
        other = Source(self.path, text, self.encoding, self.python)
        other._is_newer = self._is_newer
        return other

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The result of `compute`, which is called only once for each key and source."""
        if key not in self._cache:
            self._cache[key] = compute()
        known: T = self._cache[key]
        return known

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return self._parsed(unix(self.text))
        except NOT_PYTHON as error:
            raise self._unparsable(error) from None

    def _parsed(self, code: str) -> ast.Module:
        if not self._is_newer:
            try:
                return ast.parse(code)
            except SyntaxError:
                if not (self.python and syntax.is_project_newer()):
                    raise
        self._is_newer = True
        return syntax.parse_as_project(code)

    @property
    def parses(self) -> bool:
        try:
            return self.tree is not None
        except Stale:
            return False

    def _unparsable(self, error: BaseException) -> Stale:
        if not self.python:
            return Stale(f"`{self.path}` is not a Python file.", "Use a `text` or `patch` edit, with no `in`.")
        if isinstance(error, UnicodeError):
            return _undecodable(self.path, f"it is not valid {self.encoding}")
        if isinstance(error, RecursionError | MemoryError):
            return too_deep(self.path)
        line = getattr(error, "lineno", None)
        version = "{}.{}".format(*(syntax.project_version() if self._is_newer else syntax.OWN_VERSION))
        return Stale(
            f"`{self.path}` does not parse{f' at line {line}' if line else ''}: {getattr(error, 'msg', error)}.",
            f"Mend the file. If it is written for a newer version than Python {version}, which parsed it, activate the "
            "project's environment, or name its interpreter with `--python` or `python` in the configuration.",
            self.listing(line, line) if line else "",
        )

    @cached_property
    def index(self) -> Index:
        return Index([self.tree])

    @cached_property
    def newline(self) -> str:
        first = NEWLINE.search(self.text)
        return first[0] if first else "\n"

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(found.end() for found in NEWLINE.finditer(self.text))]

    def line_start(self, line: int) -> int:
        return self._starts[line - 1] if line <= len(self._starts) else len(self.text)

    def line(self, line: int) -> str:
        return self.text[self.line_start(line) : self.line_start(line + 1)].rstrip("\r\n")

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def lines_of(self, span: tuple[int, int]) -> range:
        return range(self.line_at(span[0]), self.line_at(max(span[0], span[1] - 1)) + 1)

    def is_on(self, span: tuple[int, int], lines: Set[int] | None) -> bool:
        """Whether a span has any of these lines. None stands for every line."""
        return lines is None or not lines.isdisjoint(self.lines_of(span))

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, from 1."""
        line = self.line_at(offset)
        return line, offset - self.line_start(line) + 1

    def listing(self, first: int, last: int) -> str:
        lines = range(first, last + 1)
        return "\n".join(f"{line:>{len(str(last))}} | {printable(self.line(line))[:200]}".rstrip() for line in lines)

    def excerpt(self, start: int, end: int) -> str:
        """The first few lines of a span, numbered."""
        first = self.line_at(start)
        return self.listing(first, min(self.line_at(max(start, end - 1)), first + 5))

    def _offset(self, line: int, column: int) -> int:
        if self.text.isascii():
            return self.line_start(line) + column
        # `ast` counts columns in UTF-8 bytes.
        return self.line_start(line) + len(self.line(line).encode()[:column].decode(errors="ignore"))

    def start(self, node: Any) -> int:
        """Where a node starts, counting a def's decorators as part of it."""
        if decorators := getattr(node, "decorator_list", None):
            return self.at_sign(decorators[0])
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self._offset(node.end_lineno, node.end_col_offset)

    def span(self, *nodes: ast.AST) -> tuple[int, int]:
        return self.start(nodes[0]), self.end(nodes[-1])

    def code(self, *nodes: ast.AST) -> str:
        return unix(self.text[self.start(nodes[0]) : self.end(nodes[-1])])

    def at_sign(self, decorator: Any) -> int:
        line = next(n for n in range(decorator.lineno, 0, -1) if self.line(n).lstrip().startswith("@"))
        return self.text.index("@", self.line_start(line))

    def token_after(self, node: ast.AST, token: str) -> int:
        """The next such token. It must come before the next node, so that no string lies between."""
        found = re.compile(rf"#[^\r\n]*|({re.escape(token)})").finditer(self.text, self.end(node))
        return next(each.start() for each in found if each[1])

    def before(self, offset: int) -> str:
        """The start of the line, up to this offset."""
        return self.text[self.line_start(self.line_at(offset)) : offset]

    def indent_at(self, offset: int) -> str:
        line = self.line(self.line_at(offset))
        # A form feed sets the indentation back to nothing.
        return line[: len(line) - len(line.lstrip(" \t\f"))].rpartition("\f")[2]
