"""A file's statements as a tree, in terms that hold in every language. Comparing two versions of a file rests on it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

Kind = Literal["function", "class", "compound", "statement", "import", "inert"]
"""`class` is any def that is not a function. `inert` never runs, as a docstring or a TypeScript interface."""

Note = Literal["wording", "logging", "assert", "annotation", "pragma"]
"""Why a surviving mutant of some code is only worth a note. It is a guess, so it never excuses code from being run."""


class Statement(NamedTuple):
    """`start` and `end` are offsets in the decoded text, and take in decorators and attributes."""

    kind: Kind
    start: int
    end: int
    code: str
    """The whole statement in a normal form. Only comments, docstrings and layout leave it unchanged."""
    head: str = ""
    """As `code`, without the blocks."""
    blocks: tuple[tuple["Statement", ...], ...] = ()
    name: str = ""
    """Of a def: what it adds to a dotted `in`, such as `done`, or `Parser.done` for a method with a receiver."""
    is_test: bool = False
    """Its syntax shows that it is a test or belongs to the tests, as under Rust's `#[cfg(test)]`."""
    stub: str = ""
    """Of a function: a value for a `stub` edit that suits its return type. Empty if none is known."""
    head_without_notes: str | None = None
    """As `head`, without the parts that have a `Note`. Empty if the note covers all of it, and None if it has no
    such part. The statements in its blocks have their own."""
    note: Note | None = None
    """What `head_without_notes` leaves out."""
    untyped: str = ""
    """As `code`, without annotations."""
    untyped_head: str = ""
    canonical: Callable[[], str] = str
    """Of a function: gives a digest that its own name and the names of its locals do not change."""
    binds: frozenset[str] = frozenset()
    """The names that it and its blocks bind in the scope where it stands."""
    reads: frozenset[str] = frozenset()
    """The names that it and its blocks read. They include any locals of a function."""
    members: frozenset[str] = frozenset()
    """The attributes, fields and methods that it and its blocks name, as `b` in `a.b`."""
    imports: tuple[tuple[str, str], ...] = ()
    """Of an import: each name that it binds, with `module` or `module:name`. `*` stands for names that it does not
    list, and the name is empty if the module is loaded only for its effects."""
    bases: tuple[str, ...] = ()
    """Of a class: its base classes as written, without type arguments."""
    is_unused: bool = False
    """It only sets locals that nothing in its function reads, from an expression that has no effect."""


def walk(statements: Iterable[Statement], scope: tuple[str, ...] = ()) -> Iterator[tuple[Statement, tuple[str, ...]]]:
    """Each statement and all inside it, in source order, with the names of the defs around it."""
    for statement in statements:
        yield statement, scope
        for block in statement.blocks:
            yield from walk(block, (*scope, statement.name) if statement.name else scope)
