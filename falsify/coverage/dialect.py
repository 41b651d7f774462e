"""What the shared instrumenter needs to know of a language. Kinds of node are those of its tree-sitter grammar."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from falsify.coverage.probes import Probes
from falsify.languages.grammars.tree import Node

RUNTIMES = Path(__file__).parent / "runtimes"


def _never(node: Node) -> bool:
    return False


@dataclass(frozen=True)
class Switching:
    """How a language chooses between a mutant's code `{new}` and the original `§`, by the expression `{on}`."""

    is_on: Callable[[Probes, Node, int], str]
    """An expression that tells whether the mutant with this slot is on, for use at a node."""
    statement: str
    condition: str
    keeps_lines: bool = False
    """Copies go on one line, since tests stand in the same files and are found by their lines."""
    shares_scope: Callable[[Node], object] = _never
    """Whether the statements of this block would mean something else in a block of their own."""


@dataclass(frozen=True)
class Dialect:
    hit: Callable[[Probes, Node, int], str]
    """An expression that logs a slot, for use at a node."""
    condition: str
    """What stands around a condition `§`, and has the same truth. It holds the probes `{true}` and `{false}`."""
    add_runtime: Callable[[Probes, Node, Path], None]
    """Gives a file the code behind its probes, which writes to the log in the given folder."""

    functions: frozenset[str]
    """Kinds whose `body` runs when they are called."""
    blocks: frozenset[str]
    is_statement: Callable[[Node], object]
    """Whether a probe can go before this part of a block."""
    conditionals: frozenset[str] = frozenset()
    """Kinds with a `condition`, and then a `consequence` and an `alternative`, or a `body`."""
    cases: frozenset[str] = frozenset()
    """The arms of a `switch` or `match`."""
    loops: frozenset[str] = frozenset()
    """Kinds whose `body` may be a statement with no braces, and that have no condition to tell whether it runs."""
    expression_body: str = "{{ {hit}; § }}"
    """What stands around the body of a function or an arm, if that is an expression."""

    is_static: Callable[[Node], object] = _never
    """Whether the compiler may work this out, so that no probe can be in it or tell that it is used."""
    is_constant: Callable[[Node], object] = _never
    """Whether this part of a statement must stay as it is. Functions inside it still get probes."""
    is_verbatim: Callable[[Node], object] = _never
    """As `is_constant`, for all that is inside it."""
    runs_from_top: bool = False
    """The statements outside functions run when the file is loaded."""
    falls_through: bool = False
    """An empty `case` goes on into the next."""

    mark_tests: Callable[[Probes, Node], bool] | None = None
    """Makes each test in a file log its start and end, where no reporter does. Returns whether there was one."""
    may_hold_tests: Callable[[str, Callable[[], bytes]], object] = lambda path, read: False
    """A quick look at a file by its path, and if need be its bytes, to spare `mark_tests` a parse."""

    switching: Switching | None = None
    """For a compiled language, in which one build for many mutants pays."""


def runtime(name: str, **values: object) -> str:
    """The text of a file in `runtimes/`, with each `$KEY` filled in."""
    text = (RUNTIMES / name).read_text(encoding="utf-8")
    for key, value in values.items():
        text = text.replace(f"${key}", str(value))
    return text
