"""What a table says about a language. Kinds of node and names of fields are those of its tree-sitter grammar."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from falsify.languages.grammars.tree import Node
from falsify.languages.model import Span
from falsify.languages.splices import Splice

HOLE = "§"
"""Where a snippet goes in a context."""
NO_VALUE = "()"
"""The `stub` of a function that returns nothing."""


class Guard(NamedTuple):
    condition: Node
    owner: Node
    is_filter: bool = False
    """It stops whatever does not meet its condition, as an assertion does. Other guards act on what does."""


class Label(NamedTuple):
    """A `case` label, and the change that drops it. With none, its whole arm is deleted."""

    node: Node
    change: Splice | None


class CompiledRegion(NamedTuple):
    """Code under conditional compilation."""

    span: Span
    condition: Span


def kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


def _nothing(*_: object) -> None:
    return None


@dataclass(frozen=True, eq=False)
class Grammar:
    name: str
    parser: str
    """ast-grep's name for the language."""

    blocks: frozenset[str]
    """Kinds that hold a run of statements, members or cases."""
    literals: frozenset[str]
    """Kinds whose text is one token."""
    definition: Callable[[Node], tuple[str, Node] | None]
    """What a node adds to a dotted `in`, if it is a def, and the node that has its body."""
    functions: frozenset[str]
    """Of those bodies' nodes, the kinds that are functions."""
    namespaces: frozenset[str] = frozenset()
    """Defs whose names `in` may leave out."""
    wrappers: frozenset[str] = frozenset()
    """Kinds that belong to the one def inside them, such as `export` or `template <...>`."""
    imports: frozenset[str] = frozenset()
    imported: Callable[[Node], Iterable[tuple[str, str]] | None] = _nothing
    """The names that an import binds, each with its target."""
    directives: str = "(?!)"
    """A pattern for the comments that a compiler acts on."""
    is_inert: Callable[[Node], object] = _nothing
    """Whether a statement, or a part of one, has no effect on a run."""
    is_prototype: Callable[[Node], object] = _nothing
    """Whether a statement only announces code that is written elsewhere."""
    test_mark: str = "(?!)"
    """A pattern for the start of a statement that is a test, or holds tests. It may capture the test's `title`, and
    then has a `group` that takes part if the statement is a group of tests."""

    expressions: tuple[str, ...] = ()
    """Whole files, with `HOLE` where an expression can stand."""
    statements: tuple[str, ...] = ()
    """The same for statements, defs, items and cases."""

    branches: frozenset[str] = frozenset()
    """Kinds whose field `condition` is a guard."""
    other_guard: Callable[[Node], Guard | None] = _nothing
    skip_binding: Callable[[Guard], Splice | None] = _nothing
    """Deletes a guard whose condition binds names, and so cannot follow `false &&`."""
    cases: frozenset[str] = frozenset()
    """Kinds that are one arm of a `switch` or `match`."""
    drop_labels: Callable[[Node], Iterable[Label] | None] = _nothing
    """The labels of an arm that can go."""
    optional_members: Callable[[Node], list[Node] | None] = _nothing
    """The arguments or items of a list that can go without failing the build."""
    platform_test: str = "(?!)"
    """A pattern for code that asks about the platform or the interpreter's version."""
    compiled_regions: Callable[[Node], Iterable[CompiledRegion] | None] = _nothing
    """Of a file's tree."""

    true: str = "true"
    false: str = "false"
    if_: str = "if ({}) {{ {} }}"
    always: str = "{true} || ({condition})"
    """A condition that is made true. It stays in the code, so that its names are still used."""
    never: str = "{false} && ({condition})"
    group: str = "({})"
    empty_statement: str = ""
    """What takes the place of a deleted statement, where a block cannot be empty."""
    stub_value: Callable[[Node], str | None] = _nothing
    """A value that suits a function's return type."""
    needs_uses: bool = False
    """Whether a name that is never used can fail the build."""
    checks_returns: bool = False
    """Whether a function that lacks its last `return` can fail the build."""
    declares_first: bool = False
    """Whether a statement ahead of a block's declarations can fail the build, as in C90."""
    tidy: Callable[[Node, Sequence[Splice]], list[Splice] | None] = _nothing
    """From the tree before an edit and its splices, further changes that the file needs in order to build."""

    reshape: Callable[[Node], None] = _nothing
    """Brings a node that has just been parsed into line with the other grammars."""
    make_plainer: Callable[[str], str] | None = None
    """For a language in which valid code may not parse: a text of the same length that may parse better."""
    has_preprocessor: bool = False
    only_code: Callable[[str], str] | None = None
    """For a file that holds more than code: a text of the same length with the rest blanked out."""
    add_the_rest: Callable[[Node], None] = _nothing
    """Gives the tree of such a file nodes for what was blanked out."""
