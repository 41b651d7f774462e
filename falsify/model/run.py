"""What one run of a suite showed, whichever runner ran it. How it ended and what the tests said are kept apart."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

from falsify.model.ids import TestIds
from falsify.model.inventory import Omission
from falsify.model.messages import useful_line
from falsify.model.receipt import Counts, Obligation
from falsify.model.words import shorten

INQUIRY = "//"
"""Follows an outside path that was only asked about."""
Outcome = Literal["passed", "failed", "skipped", "xfailed", "xpassed"]
Ending = Literal["finished", "unbuilt", "crashed", "memory", "timeout"]
"""`unbuilt`: the build or the collection failed. `crashed`: the runner ended before each test had a result."""


class Failure(Struct, frozen=True):
    """`kind` is the exception's type name. `statement` is that of the test function, if it was asked for."""

    phase: str = "call"
    kind: str = ""
    message: str = ""
    detail: str = ""
    statement: str = ""
    output: str = ""

    @property
    def text(self) -> str:
        return f"{self.kind}: {self.message}" if self.kind and self.message else self.kind or self.message

    @property
    def headline(self) -> str:
        text = self.message if self.kind == "AssertionError" and self.message.startswith("assert") else self.text
        return shorten(useful_line(text), 600)


class Result(Struct, frozen=True):
    """One test's outcome. `reran` means that it failed and was tried again."""

    outcome: Outcome
    reason: str = ""
    failures: tuple[Failure, ...] = ()
    reran: bool = False
    seconds: float = 0.0
    assertions: tuple[int, int] | None = None
    """How many of its assertions ran and how many failed, where the runner counts them."""

    @property
    def ran(self) -> bool:
        return self.outcome not in ("skipped", "xfailed")


class LoadError(Struct, frozen=True):
    """An exception that may show broken code, in `file` of the project.

    `import`: the file failed while it was imported. `unbound`: it read an unbound name. `imports`: at `line` it asked
    for a module, or a module's member, called `name`, which is missing. `uses`: the same for any other attribute.
    `lacks`: it is the module that did not have `name`.
    """

    kind: Literal["import", "unbound", "imports", "uses", "lacks"]
    file: str
    error: str
    message: str
    name: str = ""
    line: int = 0


class Footprint(Struct, frozen=True):
    """What a run depended on and touched. Paths are from the project root, or absolute if they are outside it."""

    opened: frozenset[str] | None = None
    """The project's files that were opened. None: any of them may have been."""
    listed: frozenset[str] = frozenset()
    """The project's folders that its own code listed."""
    outside: frozenset[str] = frozenset()
    resources: frozenset[str] = frozenset()
    """Ports that were bound and outside files that were written, which two runs could fight over."""
    unseen: bool = False
    """A program ran that the probe cannot watch."""
    network: bool = False
    native: bool = False
    """Compiled code ran in a watched process."""
    shares: bool = False
    """It took a lock; or code other than Python's used a fixed port, a service or an outside file, or may have."""

    @property
    def is_opaque(self) -> bool:
        return self.unseen or self.network

    @property
    def may_collide(self) -> bool:
        """Whether it used, or may have used unseen, something that a run in another tree could be using too."""
        return bool(self.resources) or self.is_opaque or self.shares


class _Process(Struct, kw_only=True):
    """How the run ended, and how long it took."""

    ending: Ending = "finished"
    problem: str = ""
    """Why it did not finish: a phrase, then perhaps lines of output."""
    exit_failed: bool | None = None
    """Whether the runner's own exit status reports a failure. None where the status says nothing of the tests."""
    output: str = ""
    seconds: float = 0.0
    startup_seconds: float = 0.0
    """The time that a warm process saved it, and that a cold run would take on top."""
    limit: float = 0.0
    was_built: bool = False
    """A build came before the tests."""


class _Tests(_Process, kw_only=True):
    """What the tests said."""

    collected: list[str] = []
    knows_its_tests: bool = True
    """False where `collected` is only what happened to report, so that a test with no result may have been cut off."""
    results: dict[str, Result] = {}
    running: dict[str, float] = {}
    """The tests that had started and not ended, and the seconds for which each had run."""
    deselected: list[str] = []
    """Under `Job.only`: the other tests that the runner came across. With an empty `only` these are all."""
    skipped_modules: dict[str, str] = {}
    broken_modules: dict[str, str] = {}
    """The test modules that could not be collected, and why."""
    ids: TestIds = TestIds()
    """How the runner's ids are read. The engine sets it."""
    aliases: dict[str, str] = {}
    """Shorter names that may stand for a test, to its id."""
    shared_names: dict[str, list[str]] = {}
    """Names that several unrelated tests have, to the ids that tell those apart. No falsifier may be such a name."""
    positional: list[str] | None = None
    """Those of the suite's arguments that are neither options nor their values, where the runner has said."""
    suites: dict[str, tuple[str, ...]] = {}
    """For a baseline whose ids do not tell: the smallest suite that has each test, where that is known."""


class _Code(_Tests, kw_only=True):
    """Which of the project's code was built, read and loaded."""

    read: frozenset[str] | None = None
    """The project's files that the build or the tests read. None where reads could not be watched."""
    left_out: dict[str, Omission] = {}
    """For a green run whose edits are all in code that the suite does not build: why, by file. None is in `read`."""
    load_errors: frozenset[LoadError] = frozenset()
    loaded: frozenset[str] = frozenset()
    """Python files that ran: from the project root if they are the scratch tree's, and otherwise absolute."""
    bypassed: frozenset[str] = frozenset()
    """Files that were read from the user's tree, by an absolute path."""
    read_as_text: frozenset[str] = frozenset()
    """The files that may be mutated, and that Python code opened other than to import them."""


class _Surroundings(_Code, kw_only=True):
    """What else the run depended on, and what may have disturbed it."""

    footprint: Footprint = Footprint()
    leftovers_read: frozenset[str] = frozenset()
    """The outside files that it read and that an earlier run wrote."""
    overlapped: bool = False
    """Another worker ran something at the same time."""
    disk_full: bool = False
    refused_write: str = ""
    """The user's file that a failing run was kept from changing. Its ending is then `crashed`."""
    versions: dict[str, str] = {}
    interpreter: str = ""
    """For pytest: whose Python ran it, such as "the active environment"."""


class Run(_Surroundings, kw_only=True, dict=True):
    """One run of a suite. Its `results` must not change once it is made."""

    unchecked: frozenset[Obligation] = frozenset()
    """The obligations for which this runner could not gather all the evidence."""
    turns: list["Run"] = []
    """Under `Job.repeats` or `Job.turns`: those that came to an end, in order."""

    @cached_property
    def failed(self) -> list[str]:
        return sorted(test for test, result in self.results.items() if result.outcome == "failed")

    @cached_property
    def tests_seconds(self) -> float:
        """The time that was spent inside the tests."""
        return sum(result.seconds for result in self.results.values())

    @property
    def trouble(self) -> str:
        """As `problem`, for every ending."""
        limits = {"memory": "the suite passed the memory limit", "timeout": f"the suite overran {self.limit:.3g} s"}
        return limits.get(self.ending, self.problem)

    @property
    def may_have_collided(self) -> bool:
        """Whether another worker may have been using the same port, file or service during the run."""
        return self.overlapped and self.footprint.may_collide

    @property
    def is_green(self) -> bool:
        return self.ending == "finished" and not self.failed and not self.exit_failed

    @cached_property
    def counts(self) -> Counts:
        outcomes = [result.outcome for result in self.results.values()]
        passed = outcomes.count("passed") + outcomes.count("xpassed")
        return Counts(passed, outcomes.count("failed"), outcomes.count("skipped"), outcomes.count("xfailed"))
