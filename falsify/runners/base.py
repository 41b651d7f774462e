"""The protocol between the engine and a runner."""

import os
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from falsify.model import Config, Suite
from falsify.model.inventory import Inventory
from falsify.model.receipt import Route
from falsify.model.run import Run
from falsify.probe import channel
from falsify.scratch.tree import Contents, Tree
from falsify.system.process import Limits

BASELINE_SECONDS = 600.0
FLOOR_SECONDS = 10.0
BASELINE_MULTIPLE = 5
_PROBE_OPTIONS = (
    "only",
    "fail_fast",
    "already_red",
    "statements",
    "watch",
    "watch_collection",
    "seed",
    "repeats",
    "turns",
    "cpu_seconds",
)
Turn = tuple[frozenset[str], dict[str, bytes], bool]
"""Some tests, the mutated files to switch on while they run, and whether `Job.watch` holds meanwhile."""


def time_limit(
    suite: Suite, config: Config, baseline_seconds: float | None = None, floor: float = FLOOR_SECONDS
) -> float:
    """The user's limit, or else one from the time that the same work takes with no mutant, if that is known yet."""
    derived = BASELINE_SECONDS if baseline_seconds is None else limit_from(baseline_seconds, floor)
    return suite.timeout or config.timeout or derived


def limit_from(baseline_seconds: float, floor: float = FLOOR_SECONDS) -> float:
    """The time limit for work that takes `baseline_seconds` with no mutant."""
    return floor + BASELINE_MULTIPLE * baseline_seconds


class Capabilities(NamedTuple):
    """What a kind of runner can do. Code outside `runners` asks this, and not which runner it is."""

    selects_tests: bool = True
    """It honours `Job.only`."""
    tells_statements: bool = True
    """It honours `Job.statements`, which `fails_at` needs."""
    tells_running_test: bool = True
    """It knows which test was running when the time was up, which `expect = "hang"` needs."""
    forks: bool = False
    """Most of its runs are forks of a warm process, and so cost little more than their tests."""
    takes_turns: bool = False
    """It honours `Job.turns`."""
    names_functions: bool = False
    """A suite can name single test functions: see `Framework.suite_for_functions`."""
    may_build_first: bool = True
    """A worker may have to build the project before it can run any test."""
    runs_in_python: bool = False
    """The tests run in the project's interpreter, where the probe sees all that they import, open and start."""


@dataclass(frozen=True)
class Job:
    """One run of a suite."""

    suite: Suite
    seconds: float
    route: Route = "fresh"
    contents: Contents = field(default_factory=dict)
    """The mutated files. A baseline has none."""
    expected: tuple[str, ...] = ()
    """The baseline's tests, in order."""
    only: frozenset[str] | None = None
    """The tests to run, in the suite's order. Only given to a runner that `selects_tests`.

    An id that the runner does not find stands for all the cases of its function. It may run more than it is asked to.
    """
    fail_fast: bool = False
    """The runner may stop at the first failure that is not in `already_red`."""
    already_red: frozenset[str] = frozenset()
    keep_going: bool = False
    """A test file that does not load goes into `Run.broken_modules`. It stops no other, and the run can be finished."""
    seed: int = 0
    """Other than 0, it asks for other random seeds, where the user has set none."""
    repeats: int = 0
    """The runner may run the tests this many more times in the same process, and give those as `Run.turns`."""
    turns: tuple[Turn, ...] = ()
    """For a runner that `takes_turns`: what one cold process is to run in turn, and give as `Run.turns`.

    It may stop after an unmutated turn that fails. `only` has all their tests, and `contents` the unmutated files.
    """
    cpu_seconds: float = 0.0
    """If not 0, the runner may end the run as a `timeout` once one test has computed for this long."""
    statements: bool = False
    """Failures must say at which statement they happened."""
    watch: tuple[str, ...] = ()
    """Python files in which even an exception that gets caught may show a `LoadError`."""
    watch_collection: bool = True
    """If not, the watch may begin with the first test, since nothing runs the edited code before that."""


@dataclass(frozen=True)
class WorkerContext:
    """What a worker gives its runners."""

    tree: Tree
    python: str
    env: Mapping[str, str]
    """For a process that is to see the scratch tree, and the probe, in place of the project."""
    memory: int
    """The limit in bytes."""
    stop: threading.Event

    def limits(self, seconds: float) -> Limits:
        return Limits(seconds, self.memory, self.stop)


class Runner(Protocol):
    """Runs jobs in one worker's tree, one at a time. It calls `tree.prepare` first, and leaves no process behind."""

    def expect(self, job: Job) -> None:
        """Begin, without waiting, whatever start-up such a job will need."""

    def routes(self, job: Job) -> Iterator[Route]:
        """The routes that are sound for this job's files, from `job.route` to the last, which is always `fresh`."""

    def build(self, job: Job) -> None:
        """Do the compiling that a job needs, if any. Other workers may be running tests meanwhile."""

    def run(self, job: Job) -> Run:
        """Run the job's tests on the job's files."""

    def inventory(self, job: Job) -> Inventory | None:
        """Ask the toolchain what each file is to the job's suite, and run no test. None if it has no way to say."""

    def close(self) -> None:
        """End every process that was kept between runs."""


def write_probe_options(context: WorkerContext, job: Job) -> None:
    """Tell the probe, in each Python process of the next run, what the job asks of it."""
    (context.tree.home / "job").write_bytes(channel.pack({name: getattr(job, name) for name in _PROBE_OPTIONS}))


def seed_variables(job: Job) -> dict[str, str]:
    """The variables that give a job its own hash seed, unless the user has chosen one."""
    chosen = dict(job.suite.env).get("PYTHONHASHSEED") or os.environ.get("PYTHONHASHSEED") or "random"
    return {"PYTHONHASHSEED": str(job.seed)} if job.seed and chosen == "random" else {}
