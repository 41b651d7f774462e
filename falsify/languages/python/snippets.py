"""Reading the Python in a spec. One text may have several readings: `n=1` is a statement and a keyword argument."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from falsify.languages.choosing import quoted
from falsify.languages.model import BadSnippet
from falsify.languages.pyast import syntax
from falsify.languages.pyast.trees import arguments
from falsify.languages.source import NOT_PYTHON, unix

Item = tuple[ast.expr | None, ast.expr]
_Parse = Callable[[str], list[Any]]

_FIRST_CODE = re.compile(r"^([ \t]*)[^\s#]", re.MULTILINE)
_FURTHER = re.compile(r",(\s*)\.\.\.(?=\s*,?\s*[)}])")


@dataclass(frozen=True)
class Snippet:
    """Each field is empty where the text cannot be read that way. `error` is why it is not a run of statements."""

    text: str
    statements: tuple[ast.stmt, ...]
    expression: ast.expr | None
    arguments: tuple[ast.expr | ast.keyword, ...]
    items: tuple[Item, ...]
    decorator: ast.expr | None
    error: str

    @property
    def keyword(self) -> ast.keyword | None:
        only = self.arguments[0] if len(self.arguments) == 1 else None
        return only if isinstance(only, ast.keyword) else None

    @property
    def item(self) -> Item | None:
        return self.items[0] if len(self.items) == 1 else None

    @property
    def is_python(self) -> bool:
        return bool(self.statements or self.expression or self.arguments or self.items or self.decorator)

    def refusal(self, key: str, wanted: str) -> BadSnippet:
        if not self.text.strip():
            return BadSnippet(f"`{key}` is empty, and takes {wanted}.")
        if self.is_python:
            return BadSnippet(f"`{key}` takes {wanted}, and {quoted(self.text)} is not one.")
        python = "Python {}.{}".format(*max(syntax.OWN_VERSION, syntax.project_version()))
        return BadSnippet(f"`{key}` takes {wanted}, and {quoted(self.text)} is not {python}: {self.error}.")


def is_indented(code: str) -> bool:
    first = _FIRST_CODE.search(code)
    return bool(first and first[1])


def _parse(code: str, wild: bool = True, parser: Callable[[str], ast.Module] = ast.parse) -> list[Any]:
    """Python has no `f(key=1, ...)` or `{key: 1, ...}`, so there the wildcard is read as `**...`."""
    while True:
        try:
            return parser(code).body
        except SyntaxError as error:
            further = list(_FURTHER.finditer(code)) if wild else []
            if not further:
                raise
            lines = code.split("\n")[: (error.lineno or 1) - 1]
            place = sum(len(line) + 1 for line in lines) + (error.offset or 0)
            blamed = min(further, key=lambda found: abs(found.end() - place))
            code = f"{code[: blamed.end() - 3]}**{code[blamed.end() - 3 :]}"


def _statements(code: str, parse: _Parse) -> list[Any]:
    # Dedenting the text would change its strings.
    if is_indented(code):
        wrapper, *rest = parse(f"if 1:\n{code}\n")
        if rest or wrapper.orelse:
            raise SyntaxError("a line is indented less than the first")
        return list(wrapper.body)
    return parse(code + "\n")


def _statement(code: str, parse: _Parse = _parse) -> Any:
    """The one statement that this is, or None."""
    try:
        found = _statements(code, parse)
    except NOT_PYTHON:
        return None
    return found[0] if len(found) == 1 else None


def _enclosed(opening: str, text: str, closing: str, parse: _Parse) -> Any:
    return getattr(_statement(f"{opening}\n{text}\n{closing}", parse), "value", None)


@lru_cache(maxsize=512)
def read(text: str, *, wild: bool) -> Snippet:
    """`wild` is for a snippet to find, in which `...` is a wildcard."""
    snippet = _read(unix(text), partial(_parse, wild=wild))
    if snippet.is_python or not syntax.is_project_newer():
        return snippet
    return _read(unix(text), partial(_parse, wild=wild, parser=syntax.parse_as_project))


def _read(text: str, parse: _Parse) -> Snippet:
    try:
        statements, error = _statements(text, parse), "it has no code"
    except NOT_PYTHON as failure:
        statements, error = [], getattr(failure, "msg", None) or str(failure) or "it is nested too deeply"
    if len(statements) == 1 and isinstance(statements[0], ast.Expr):
        return Snippet(text, tuple(statements), statements[0].value, (), (), None, "")

    # Text such as `a) + (b` reads well between one kind of bracket, but not between two.
    listed = _enclosed("[", text, "]", parse)
    expression = _enclosed("(", text, ")", parse) if listed is not None and getattr(listed, "elts", True) else None
    call, mapping = _enclosed("_(", text, ")", parse), _enclosed("{", text, "}", parse)
    decorated = _statement(f"{text.strip()}\ndef _(): pass", parse) if text.lstrip().startswith("@") else None
    decorators = getattr(decorated, "decorator_list", [])
    return Snippet(
        text,
        tuple(statements),
        expression,
        tuple(arguments(call)) if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) else (),
        tuple(zip(mapping.keys, mapping.values, strict=True)) if isinstance(mapping, ast.Dict) else (),
        decorators[0] if len(decorators) == 1 else None,
        error,
    )


def header(text: str, before: str = "") -> Any:
    """The compound statement that this opens. The colon and the body may be left out."""
    text = unix(text).strip()
    readings = (_statement(f"{before}{text}{ending}") for ending in (": ...", "\n ...", "", ":\n ..."))
    return next((found for found in readings if hasattr(found, "body")), None)


@lru_cache(maxsize=128)
def handler(text: str) -> tuple[ast.ExceptHandler, bool] | None:
    """An `except` clause, and whether it is `except*`."""
    plain, stars = re.subn(r"^\s*except\s*\*", "except ", text)
    found = header(plain, "try: pass\n") if re.match(r"\s*except\b", plain) else None
    return (found.handlers[0], bool(stars)) if found and len(found.handlers) == 1 else None
