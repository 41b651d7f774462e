"""Python's syntax across versions. falsify often runs on another Python than the project does, as under pipx.

falsify's own parser reads nearly every file. The project's interpreter is asked only about what it cannot read, and
about new f-strings, whose rules changed in Python 3.12.
"""

import ast
import marshal
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from falsify.languages.pyast.trees import Index, substituted

OWN_VERSION = sys.version_info[:2]

# It runs on the project's interpreter, with none of the project's code or packages on its path.
_PARSER = """
import ast, marshal, sys
def plain(value):
    if isinstance(value, ast.AST):
        parts = {name: plain(part) for name, part in vars(value).items()}
        return type(value).__name__, type(value).__base__.__name__, value._fields, parts
    return [plain(each) for each in value] if isinstance(value, list) else value
try:
    answer = plain(ast.parse(sys.stdin.buffer.read().decode("utf-8"))), None
except SyntaxError as error:
    answer = None, (error.msg, error.lineno)
sys.stdout.buffer.write(marshal.dumps((tuple(sys.version_info[:2]), *answer), 2))
"""
_SECONDS = 60
_QUOTES = ("'", '"', "'''", '"""')
_F_STRING = re.compile(r"\bf['\"]")
_BACKSLASH = "\N{REVERSE SOLIDUS OPERATOR}"  # stands in for a backslash while `ast.unparse` runs


def _find_interpreter() -> str:
    return sys.executable


def use_interpreter(find: Callable[[], str]) -> None:
    """Says how to find the project's interpreter. It is looked for only when it is needed."""
    global _find_interpreter
    _find_interpreter = cache(find)


@lru_cache(maxsize=8)
def _ask(python: str, code: str) -> Any:
    """That interpreter's version, and its tree of the code or its error. None if it gives no answer."""
    try:
        command = [python, "-I", "-S", "-c", _PARSER]
        done = subprocess.run(command, input=code.encode(), capture_output=True, check=True, timeout=_SECONDS)
        return marshal.loads(done.stdout)
    except (OSError, subprocess.SubprocessError, ValueError, EOFError, TypeError):
        return None


@cache
def _version(python: str) -> tuple[int, int]:
    answer = None if python == sys.executable else _ask(python, "")
    return answer[0] if answer else OWN_VERSION


def project_version() -> tuple[int, int]:
    return _version(_find_interpreter())


def is_project_newer() -> bool:
    return project_version() > OWN_VERSION


def parse_as_project(code: str) -> ast.Module:
    """The tree that the project's interpreter gives. Raises what `ast.parse` does."""
    answer = _ask(_find_interpreter(), code)
    if answer is None:
        raise ValueError("the project's Python gave no answer when it was asked to parse it")
    if error := answer[2]:
        raise SyntaxError(error[0], (None, error[1], None, None))
    tree: ast.Module = _rebuilt(answer[1])
    return tree


def _rebuilt(value: Any) -> Any:
    if not isinstance(value, tuple):
        return [_rebuilt(each) for each in value] if isinstance(value, list) else value
    name, base, fields, parts = value
    node = ast.AST.__new__(_node_class(name, base, fields))
    vars(node).update((field, _rebuilt(part)) for field, part in parts.items())
    # A newer field, such as a def's type parameters, counts only where it is used. Other nodes then equal our own.
    if any(parts.get(field) for field in fields if field not in node._fields):
        vars(node)["_fields"] = fields
    return node


@cache
def _node_class(name: str, base: str, fields: tuple[str, ...]) -> Any:
    """Our own class of node, or a new one for syntax that this Python does not have."""
    return getattr(ast, name, None) or type(name, (getattr(ast, base, ast.AST),), {"_fields": fields})


def unparse(node: ast.AST) -> str:
    """As `ast.unparse`, with f-strings written alike on every Python.

    That of Python 3.12 repeats a string's own quotes inside it, which an older one cannot read. An older one refuses
    a backslash between the braces, which a newer project may have.
    """
    with suppress(ValueError):
        if not _F_STRING.search(plain := ast.unparse(node)):
            return plain
    index = Index([node])
    written: dict[ast.AST, list[ast.AST]] = {}

    def code(part: ast.AST) -> str:
        return ast.unparse(written[part][0] if part in written else substituted(part, written) if written else part)

    for part in reversed(index.nodes):
        if isinstance(part, ast.FormattedValue) and "\\" in (value := code(part.value)):
            written[part.value] = [ast.Name(f"({value})".replace("\\", _BACKSLASH))]
        elif isinstance(part, ast.JoinedStr) and index.parents.get(part, (None, ""))[1] != "format_spec":
            written[part] = [ast.Name(_requoted(code(part)).replace(_BACKSLASH, "\\"))]
    return code(node)


def _requoted(string: str) -> str:
    """An f-string between quotes that it does not hold, if there are any."""
    own = string[1:4] if string[1:4] in _QUOTES[2:] else string[1]
    body = string[1 + len(own) : -len(own)]
    quote = next((quote for quote in (own, *_QUOTES) if quote not in body + quote[:-1]), own)
    return f"f{quote}{body}{quote}"
