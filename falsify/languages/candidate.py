"""A mutant that falsify generates."""

from msgspec import Struct

from falsify.model import Edit


class Candidate(Struct, frozen=True):
    """A generated edit. `start` and `end` are the line and column of the code that it replaces."""

    file: str
    line: int
    start: tuple[int, int]
    end: tuple[int, int]
    edit: Edit
    rank: int | None = None
    """Which match of its snippet it is, where its line has several."""
    is_sole_guard: bool = False
    """No other guard is on its line."""
    runs_with_line: bool = False
    """Whatever runs its line runs this code, which an operand of `and`, say, does not."""
    may_spin: bool = False
    """It is in or near a `while` loop that waits for nothing."""

    @property
    def is_guard(self) -> bool:
        return self.edit.kind == "delete_guard"
