"""Telling a mutant that broke the code outright from one that changed what the code does."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from falsify.model.run import LoadError, Run


class Edited(NamedTuple):
    """What a verdict needs to know of the edit."""

    files: Mapping[str, tuple[bytes | None, bytes | None]]
    """Each file before and after."""
    python_files: frozenset[str] = frozenset()
    defect: str | None = None

    def explains(self, error: LoadError) -> bool:
        """Whether a missing name is one that the edit brought in, or whose definition it took out."""
        versions = {path: [data or b"" for data in pair] for path, pair in self.files.items()}
        touched = {path: pair for path, pair in versions.items() if _may_touch(error.name, *pair)}  # spares a parse
        if error.kind == "uses" and any(_undefines(error.name, *pair) for pair in touched.values()):
            return True
        before, after = (_names(text).mentioned[error.name] for text in touched.get(error.file, (b"", b"")))
        old, new = versions.get(error.file, (b"", b""))
        if error.kind == "lacks":
            return after < before
        old_lines, new_lines = ([line.strip() for line in text.splitlines()] for text in (old, new))
        is_on_a_new_line = not set(new_lines[error.line - 1 : error.line]) <= set(old_lines)
        return after > before or (error.kind == "imports" and is_on_a_new_line and error.error != "AttributeError")


def broken(edited: Edited, unmutated: Iterable[Run], run: Run, excused: str | None = None) -> LoadError | None:
    """A sign that the mutant broke the code outright.

    One that the `unmutated` runs have too is provoked on purpose. `excused` is the claim's `fails_with`.
    """
    unmutated = list(unmutated)
    provoked = {_identity(error) for each in unmutated for error in each.load_errors}
    for error in sorted(run.load_errors, key=lambda error: (error.file not in edited.files, error.kind, error.file)):
        if error.kind == "import" and not any(error.file in each for each in (edited.files, unmutated[0].loaded)):
            continue  # it may never have imported, and the guard was there to keep it from being tried
        is_new = _identity(error) not in provoked and (not error.name or edited.explains(error))
        if is_new and not (excused and _names_error(excused, error)):
            return error
    return None


def _identity(error: LoadError) -> tuple[str, ...]:
    return error.kind, error.file, error.error, error.name


def _names_error(text: str, error: LoadError) -> bool:
    """Whether `text` picks out this very error: it has the whole of its type, or several words of its message."""
    return text in f"{error.error}: {error.message}" and (error.error in text or len(text.split()) > 1)


def _may_touch(name: str, before: bytes, after: bytes) -> bool:
    """Whether a name may be among the lines that differ."""
    old, new = before.splitlines(), after.splitlines()
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    head = next((place for place, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), 0)
    return not name.isascii() or any(name.encode() in line for line in (*old[head:], *new[head:]))


def _undefines(name: str, before: bytes, after: bytes) -> bool:
    return name in _names(before).defined and name not in _names(after).defined


class _Names(NamedTuple):
    mentioned: Counter[str]
    defined: frozenset[str]
    """The names of defs, class variables and assigned attributes."""


@lru_cache(maxsize=16)
def _names(source: bytes) -> _Names:
    """The names in Python code, apart from its comments and prose. Of any other file, its words."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return _Names(Counter(re.findall(r"[\w$]+", source.decode(errors="replace"))), frozenset())
    texts = (value for node in nodes for _, value in ast.iter_fields(node) if isinstance(value, str))
    defs = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)]
    members = [each for node in defs if isinstance(node, ast.ClassDef) for each in node.body]
    targets = [each for node in members for each in getattr(node, "targets", [getattr(node, "target", None)])]
    defined = {node.name for node in defs} | {node.id for node in targets if isinstance(node, ast.Name)}
    defined |= {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
    return _Names(Counter(part for text in texts for part in text.split(".")), frozenset(defined))
