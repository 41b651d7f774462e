"""What a judged mutant of a change comes to, and the status that its rows give a changed line."""

from collections.abc import Collection, Iterable, Set
from typing import Literal

from falsify.model.receipt import Row

Outcome = Literal["caught", "missed", "no-proof", "blocked"]
"""`no-proof`: the mutant only broke the build, crashed, hung, or failed tests in a way that shows nothing.

`blocked`: the tests could not judge it, and the author can mend that.
"""
Status = Literal["pinned", "unpinned", "no-difference", "no-effect", "noted", "accepted", "test", "not-judged"]
PRECEDENCE: tuple[Status, ...] = ("unpinned", "accepted", "no-difference", "noted", "pinned", "not-judged", "no-effect")
"""Where a line has evidence for several statuses, it gets the first."""


def outcome_of(row: Row, reaching: Set[str] | None, may_read_source: bool, may_run_a_copy: bool) -> Outcome:
    """`reaching` are the tests that run the mutated code, if that is known.

    With `may_read_source`, a test that fails without running the code may only have looked at its text. With
    `may_run_a_copy`, the tests may run a build or an installed copy of a file that they do not load.
    """
    if row.verdict == "proved":
        only_read = may_read_source and reaching is not None and bool(row.failed) and reaching.isdisjoint(row.failed)
        return "no-proof" if only_read else "caught"
    if row.verdict == "not-loaded":
        return "blocked" if may_run_a_copy else "missed"
    if row.verdict in ("survived", "flaky"):
        return "missed"
    return "blocked" if row.verdict == "baseline-red" else "no-proof"


def record_miss(row: Row, note: str) -> None:
    """Make a missed mutant's row a survivor. It is a finding unless there is a `note` that excuses it."""
    if row.verdict == "not-loaded":
        row.verdict, row.survival = "survived", "not-reached"
    row.finding, row.note = not note, note


def accept(row: Row, reason: str | None) -> None:
    """A spec or a waiver accepts that this mutant survives."""
    row.finding, row.accepted, row.why = False, True, reason


def status_of(row: Row, is_cleared: bool = False) -> Status:
    """What one row says of the lines that it breaks. `is_cleared`: it undoes a rewrite that makes no difference."""
    if row.is_accepted:
        return "accepted"
    if row.verdict == "proved":
        return "pinned"
    if row.verdict in ("not-loaded", "baseline-red"):
        return "not-judged"
    if row.finding is not False:
        return "unpinned"
    return "no-difference" if is_cleared else "noted"


def combined(statuses: Collection[Status], is_reached: bool = True) -> Status:
    """The status of a line, from all its evidence. A catch elsewhere does not pin a line that no test runs."""
    status: Status = next((each for each in PRECEDENCE if each in statuses), "not-judged")
    return "unpinned" if not is_reached and status in ("pinned", "not-judged") else status


def of_supporting_code(users: Iterable[Status]) -> Status:
    """The status of an import, a constant or a parameter, which every test of the code that uses it needs."""
    found = set(users)
    best: tuple[Status, ...] = ("pinned", "no-difference", "unpinned", "accepted", "noted", "no-effect")
    return next((each for each in best if each in found), "not-judged")
