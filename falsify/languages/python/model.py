"""The steps of a structural edit of Python: a `Match` is found, and a `Rewrite` says what takes its place."""

import ast
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from falsify.languages.pyast.trees import Substitutions
from falsify.languages.splices import Splice

Role = Literal["statements", "expression", "keyword", "item", "decorator", "handler", "def"]
"""What some nodes are to their parent."""


class Match(NamedTuple):
    """Neighbouring nodes that an edit could change."""

    role: Role
    nodes: tuple[ast.AST, ...]
    split: int = 0
    """Where the second place starts in `nodes`, for an edit that changes two at once."""


class Rewrite(NamedTuple):
    """An edit said twice: as a change of the `ast` tree, and as texts that libcst printed, plainest first.

    The two are worked out apart, and the first spelling that parses to the changed tree is taken. That is how
    parentheses come to be added where they are needed, and only there.
    """

    substitutions: Substitutions
    spellings: Iterable[Sequence[Splice]]

    @staticmethod
    def first_of(ways: Sequence["Rewrite"]) -> "Rewrite":
        """Joins the spellings of rewrites that make the same change of the tree."""
        return Rewrite(ways[0].substitutions, chain.from_iterable(way.spellings for way in ways))


class Unwritable(Exception):
    """A piece of code cannot be parsed or printed. The message says why."""
