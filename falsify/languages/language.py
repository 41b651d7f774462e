"""What falsify needs from a programming language, and the table of those that it knows."""

import re
from collections.abc import Iterable, Set
from importlib import import_module
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol, cast

from falsify.languages.candidate import Proposal
from falsify.languages.model import Span, Stale
from falsify.languages.outline import Statement
from falsify.languages.source import Source, unix
from falsify.languages.workspace import Draft, Workspace
from falsify.model import Edit


class GuardSite(NamedTuple):
    """A `Guard`, placed by its offsets."""

    condition: str
    span: Span
    header: range = range(0)


class Region(NamedTuple):
    """One arm of a choice by platform or version. The code after an arm that returns early is an arm too."""

    lines: range
    span: Span
    condition: Span
    """The test that makes the choice. On one machine it only ever goes one way."""
    is_compile_time: bool = False
    """The choice is made by conditional compilation."""


class Language(Protocol):
    """Finds code, rewrites it and checks its syntax. `text`, `patch` and a whole file's `revert` need no language.

    Any of the methods that take a file may raise Stale, such as for one that does not parse.
    """

    @property
    def name(self) -> str:
        """As people write it, such as `Python` or `C++`."""

    def check(self, edit: Edit) -> None:
        """Raises BadSnippet if a snippet is not in this language, or not of a form that the edit takes."""

    def apply(self, edit: Edit, workspace: Workspace) -> None:
        """Makes a structural edit, or a `revert` with `in`."""

    def matches(self, edit: Edit, source: Source) -> list[Span]:
        """Where the edit's first snippet matches within its `in`, in the order that `occurrence` counts.

        For a `stub`, the functions that `in` names.
        """

    def guards(self, source: Source) -> list[GuardSite]:
        """Each guard, in source order."""

    def definitions(self, source: Source, scope: str) -> list[Span]:
        """The defs that a dotted `in` names. There is at least one."""

    def scope_at(self, source: Source, line: int) -> str | None:
        """The dotted name of the innermost def that covers a line. It never raises."""

    def scope_of(self, source: Source, span: Span) -> str | None:
        """The `in` with which to anchor an edit of a span."""

    def same(self, one: Source, other: Source) -> bool:
        """Whether two texts are known to differ in nothing but comments and layout."""

    def examine(self, draft: Draft) -> str | None:
        """Why a mutated file cannot run, where that is plain without running it."""

    def outline(self, source: Source) -> tuple[Statement, ...]:
        """The file's statements."""

    def removals(self, source: Source, lines: Set[int] | None) -> Iterable[Proposal]:
        """Each way to take something away on `lines`, or on every line."""

    def swaps(self, source: Source, lines: Set[int] | None) -> Iterable[Proposal]:
        """Each exchange of a literal, a name or an operator for its counterpart."""

    def uses(self, source: Source, lines: Set[int] | None) -> Iterable[Span]:
        """The names that are read on those lines, which a `reroute` could point elsewhere."""

    def platform_regions(self, source: Source) -> Iterable[Region]:
        """The code that runs or is built only on some platforms or versions."""


_PYTHON = "python.language:PYTHON"
_SHELL = "grammars.tables.shell:SHELL"
_COMPONENT = "grammars.tables.javascript:TYPED_COMPONENT"
_TYPED_SCRIPT = re.compile(rb"""<script\b[^<]*?\blang=["']?(?:ts|typescript)""")
_BY_PROGRAM = {
    rb"python|pypy": _PYTHON,
    rb"(?:ba|da|k)?sh\b": _SHELL,
    rb"node\b": "grammars.tables.javascript:JAVASCRIPT",
}
_BY_SUFFIX = {
    suffix: home
    for home, suffixes in {
        _PYTHON: ".py",
        _SHELL: ".sh .bash",
        "grammars.tables.javascript:JAVASCRIPT": ".js .jsx .mjs .cjs",
        "grammars.tables.javascript:TYPESCRIPT": ".ts .mts .cts",
        "grammars.tables.javascript:TSX": ".tsx",
        _COMPONENT: ".vue .svelte",
        "grammars.tables.go:GO": ".go",
        "grammars.tables.rust:RUST": ".rs",
        "grammars.tables.c:C": ".c",
        "grammars.tables.c:CPP": ".cc .cpp .cxx .c++ .hh .hpp .hxx .ipp .inl",
        "grammars.tables.c:HEADER": ".h",
    }.items()
    for suffix in suffixes.split()
}
"""Where each language is defined, under `falsify.languages`. It is imported when a file of that language is met."""


def language_of(path: str, data: bytes = b"") -> Language | None:
    """A file's language, from its name or else from its `#!` line."""
    programs = (home for program, home in _BY_PROGRAM.items() if re.match(rb"#![^\n]*\b(?:%b)" % program, data))
    home = _BY_SUFFIX.get(PurePosixPath(path).suffix) or next(programs, None)
    if home == _COMPONENT and data and not _TYPED_SCRIPT.search(data):
        home = "grammars.tables.javascript:COMPONENT"
    return _imported(home) if home else None


def python() -> Language:
    """The language of last resort: a file such as `SConstruct` or `types.pyi` can be edited as Python."""
    return _imported(_PYTHON)


def _imported(home: str) -> Language:
    module, _, name = home.partition(":")
    return cast(Language, getattr(import_module(f"falsify.languages.{module}"), name))


def language_in(source: Source) -> Language | None:
    """As `language_of`, for a file that has been decoded."""

    def compute() -> Language | None:
        return language_of(source.path, unix(source.text).encode(errors="replace"))

    return source.cached("language", compute)


def required(source: Source) -> Language:
    """The file's language, for a job that needs one."""
    if source.text.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        raise Stale(f"`{source.path}` is saved as UTF-16.", "Save it as UTF-8.")
    if language := language_in(source):
        return language
    if source.parses:
        return python()
    raise Stale(
        f"`{source.path}` is not a Python file, nor in another language that falsify can parse.",
        "Use a `text` or `patch` edit, with no `in`.",
    )


def scope_in(source: Source, line: int) -> str | None:
    """The dotted name of the innermost def that covers a line, in a file of any kind."""
    language = language_in(source)
    return language.scope_at(source, line) if language else None
