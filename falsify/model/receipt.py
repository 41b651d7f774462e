"""The versioned record of a run. Reports read this and nothing else.

Paths are POSIX, from the project root. Digests are SHA-256 in hex. A new field needs a default, so that stored
receipts still open. A field's docstring is its description in the receipt's JSON Schema.
"""

from typing import Literal

from msgspec import Struct

from falsify.model.errors import Exit, worst
from falsify.model.row import (
    Counts,
    Difference,
    FailureNote,
    MutatedFile,
    Obligation,
    OnBase,
    Route,
    Row,
    Site,
    Survival,
    Verdict,
)

__all__ = [
    "SCHEMA",
    "AccountEntry",
    "Base",
    "Counts",
    "Difference",
    "FailureNote",
    "Gate",
    "MutatedFile",
    "NewTest",
    "Obligation",
    "OnBase",
    "Receipt",
    "Route",
    "Row",
    "Saved",
    "Shard",
    "Site",
    "Survival",
    "Unjudged",
    "Verdict",
]

SCHEMA = 1


class AccountEntry(Struct, kw_only=True, omit_defaults=True):
    """The status of some changed lines. `lines` has the first and last, and is absent for a removal or a file."""

    file: str
    status: Literal["pinned", "unpinned", "no-difference", "no-effect", "noted", "accepted", "test", "not-judged"]
    lines: tuple[int, int] | None = None
    rows: list[str] = []
    """The ids of the rows that are its evidence."""
    reason: str = ""
    """Why it has this status, where the rows do not say."""
    scope: str = ""
    """The dotted name of the def that holds the lines."""
    blocking: bool = False
    """It could have been judged here and was not, so the exit status is 3."""


class NewTest(Struct, kw_only=True):
    """A test that the change adds or alters. `red_under` has the ids of the proved rows in which it failed."""

    id: str
    base: Literal["red", "green", "new-code", "unknown"]
    """What it does with the code as it was on the base. `new-code`: it cannot run there."""
    base_cause: str = ""
    """How it fails on the base, or why it cannot run there."""
    red_under: list[str] = []
    tried: int = 0
    """How many mutants it ran under."""
    outcome: Literal["passed", "failed", "skipped"] = "passed"
    """What it does with no mutant. Only a test that passes can be judged."""
    adds: Literal["protection", "nothing", "unknown"] = "unknown"
    """`protection`: it catches a break that the base's tests miss. `nothing`: they catch all that it does."""
    finding: bool | None = None
    """Whether it fails the run, as a test that cannot fail."""
    note: str = ""
    """Why a test that never went RED is no finding, such as the reason of a waiver."""

    @property
    def status(self) -> Exit:
        """What this test does to the exit status. One that passes and was never seen to fail is a finding."""
        if self.outcome == "failed":
            return Exit.CANNOT_JUDGE
        cannot_fail = self.outcome == "passed" and not self.red_under if self.finding is None else self.finding
        return Exit.NOT_PROVED if cannot_fail else Exit.OK


class Unjudged(Struct, frozen=True):
    """Changed code that `prove` could not judge, or a declared mutant that could not be run. `cause` is a sentence."""

    file: str
    cause: str
    line: int = 0
    end_line: int = 0
    blocking: bool = False
    """Tests that should have judged it could not run, so the exit status is 3."""


class Saved(Struct, frozen=True):
    """What `--write` did with a caught mutant. `cause` says why one was refused."""

    file: str
    line: int
    state: Literal["written", "declared", "refused"]
    id: str | None = None
    spec: str | None = None
    cause: str = ""


class Gate(Struct, frozen=True):
    """A command run on the unmutated scratch tree. `status` is null if it could not start, or overran."""

    name: str
    command: str
    status: int | None
    seconds: float = 0.0
    output: str = ""


class Shard(Struct, frozen=True):
    """Part `index` (from 1) of `count`. `selection` is a digest of the ids that were split."""

    index: int
    count: int
    selection: str = ""


class Base(Struct, frozen=True):
    """The revision of `--base`, or the base of `prove`, as typed and as resolved."""

    revision: str
    commit: str


class Receipt(Struct, kw_only=True):
    """What `check`, `prove` or `discover` found, and what it rests on."""

    schema: int = SCHEMA
    commit: str | None = None
    """Null where the project has no commit."""
    dirty: bool = False
    """There were uncommitted changes. falsify's own reports count only if a row rests on them."""
    mutants: list[Row]
    """A row for each mutant that was judged."""
    complete: bool = True
    """The run was not stopped by an interrupt or by `--budget`."""
    pending: list[str] = []
    """The ids of the mutants that a stopped run had listed and not yet judged. It may not have listed them all."""
    gates: list[Gate] = []
    """Under `--gates`."""
    base: Base | None = None
    shard: Shard | None = None
    covers_all: bool = False
    """No ids, specs or `--since` narrowed the run."""
    carried: list[str] = []
    """Under `--rev`: the ignored files, brought over from the working tree, that rows rest on."""
    configuration: dict[str, str] = {}
    """A digest of each configured key that bears on verdicts."""
    command: list[str] = []
    """The command that makes it again, from the project root."""
    versions: dict[str, str] = {}
    """The version of falsify and of each tool that ran the tests."""
    created: str = ""
    """When it was made, in UTC, as ISO 8601."""
    seconds: float = 0.0
    prefix: str = ""
    """The project root's path within its git repository, ending in a slash unless it is empty."""
    tree: str = ""
    """A digest of the whole working tree, apart from what git ignores, receipts, tables and new `reports/`."""
    inputs_digest: str = ""
    """One digest of all the `inputs`."""
    inputs: dict[str, str | None] = {}
    """The digest of each file that a row rests on, or null where it rests on the file being absent."""
    input_sets: dict[str, list[str]] = {}
    """Lists of the names in `inputs`, which rows share."""
    sources: dict[str, str] = {}
    """The unmutated text of each mutated file, which the Stryker format needs."""
    kind: Literal["check", "prove", "discover"] = "check"
    """The command that made it."""
    tests: list[NewTest] = []
    """For `prove`: the tests that the change adds or alters."""
    tried_for_losses: int = 0
    """For `prove`: how many breaks were tried of the code that altered, skipped or removed tests ran on the base."""
    already_red: list[str] = []
    """The tests, and test files, that are red with no mutant and were left out."""
    unjudged: list[Unjudged] = []
    """The code and the specs that could not be judged. `prove` says this in `account`."""
    change: str = ""
    """For `prove`: the change, as a unified diff against the merge base."""
    suites: dict[str, list[str]] = {}
    """The tests that ran in each baseline, by the `Row.suite_key` of the rows that share it."""
    protection: str = ""
    """What kept the runs from changing the user's tree."""
    notes: list[str] = []
    """Further sentences about the whole run, which every format shows."""
    saved: list[Saved] = []
    """Under `--write`."""
    out_of_time: bool = False
    """It was `--budget`, and no interrupt, that left the run incomplete."""
    suite: tuple[str, ...] = ()
    """For `discover`: the arguments of `--suite`."""
    unloaded: list[str] = []
    """For `discover`: the files that no test loads, as against those that a test may load out of falsify's sight."""
    advisory: bool = False
    """Under `--advisory`: findings are reported, and do not fail the run."""
    account: list[AccountEntry] = []
    """For `prove`: the status of each changed line, and of each removal."""
    patch: str = ""
    """A unified diff that adds a test for each survivor with a `difference`."""
    cases: dict[str, str] = {}
    """The id of the test function, for each failed or new test that its runner counts as one case of several."""

    def status_of(self, row: Row) -> Exit:
        """What one row does to the exit status. Reports show a row as a finding unless this is OK."""
        if row.accepted or row.drift or (row.verdict == "survived" and row.finding is False):
            return Exit.OK
        if self.kind == "discover" and row.verdict in ("timeout", "crashed", "unviable"):
            return Exit.OK
        if row.verdict == "not-loaded" and any(edit.file in self.unloaded for edit in row.edits):
            return Exit.NOT_PROVED
        return _EXIT.get(row.verdict, Exit.NOT_PROVED)

    @property
    def exit_status(self) -> Exit:
        """The status with which the command ends."""
        if not self.complete:
            return Exit.CANNOT_JUDGE if self.out_of_time else Exit.INTERRUPTED
        if self.kind == "check" and self.unjudged:  # some mutant names no falsifier yet
            return Exit.USAGE
        found = [*map(self.status_of, self.mutants), *(test.status for test in self.tests)]
        found += [Exit.CANNOT_JUDGE for entry in self.unjudged if entry.blocking]
        found += [Exit.CANNOT_JUDGE for entry in self.account if entry.blocking]
        found += [Exit.NOT_PROVED for entry in self.account if entry.status == "unpinned"]
        found += [Exit.CANNOT_JUDGE] if self.pending else []
        gates = (Exit.NOT_PROVED for gate in self.gates if gate.status != 0)
        return worst([*(status for status in found if not (self.advisory and status == Exit.NOT_PROVED)), *gates])


_EXIT = {"proved": Exit.OK, "baseline-red": Exit.CANNOT_JUDGE, "not-loaded": Exit.CANNOT_JUDGE}
