"""A file's statements as a tree, in terms that hold in every language. Comparing two versions of a file rests on it."""

from typing import Literal, NamedTuple

Kind = Literal["function", "class", "compound", "statement", "import", "inert"]
"""`class` is any def that is not a function. `inert` has no effect on a run, as a docstring or a type alone."""


class Statement(NamedTuple):
    """`start` and `end` are offsets in the decoded text, and take in decorators and attributes."""

    kind: Kind
    start: int
    end: int
    code: str
    """The whole statement in a normal form, which comments, layout and annotations do not change."""
    head: str = ""
    """As `code`, without the blocks."""
    blocks: tuple[tuple["Statement", ...], ...] = ()
    name: str = ""
    """Of a def: what it adds to a dotted `in`, such as `done`, or `Parser.done` for a method with a receiver."""
    is_test: bool = False
    """Its syntax shows that it is a test or belongs to the tests, as under Rust's `#[cfg(test)]`."""
    stub: str = ""
    """Of a function: a value for a `stub` edit that suits its return type. Empty if none is known."""
    essence: str | None = None
    """As `head`, without what no test should be asked to pin: logging, wording, an `assert`. Empty if that is all
    there is to the statement and its blocks, and None if it has nothing of the kind."""
