"""How a framework tells the command runner what to run for a job."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from falsify.model import Suite
from falsify.model.inventory import Inventory, Omission
from falsify.runners.base import BASELINE_SECONDS, Job, WorkerContext
from falsify.runners.command.messages import cannot_start, first_error
from falsify.runners.environment import translate, with_probe
from falsify.runners.results.base import Reader, Report, name_of
from falsify.scratch.snapshot import Snapshot
from falsify.system import process

T = TypeVar("T")


class ToolFailed(Exception):
    """A tool could not answer a question about the project. The message is a phrase, then lines of its output."""


class Surveys(Generic[T]):
    """What a plan learns of each suite in `Plan.learn`. One worker runs the baseline, and all of them may ask."""

    def __init__(self) -> None:
        self._found: WeakKeyDictionary[Snapshot, dict[Suite, T]] = WeakKeyDictionary()

    def of(self, plan: "Plan") -> T | None:
        return self._found.get(plan.context.tree.snapshot, {}).get(plan.job.suite)

    def keep(self, plan: "Plan", survey: T) -> None:
        self._found.setdefault(plan.context.tree.snapshot, {})[plan.job.suite] = survey


class Recipe(NamedTuple):
    """How to build."""

    argv: Sequence[str]
    """Empty where the test command may do the building."""
    env: Mapping[str, str]
    folder: str = "."
    setup: Sequence[str] = ()
    """A command that comes first, such as one that configures. A rebuild has it only if it read a mutated file."""
    follows: tuple[str, ...] = ()
    """The suffixes of the files for which the tool has the compiler's own record of what depends on them."""
    key: str = ""
    """The settings whose change the tool would not notice. Recipes with one key can build on each other's outputs."""
    is_incremental: bool = True
    """If not, a mutant's build does not start from the unmutated one, which saves checking that it left none stale."""


@dataclass
class Step:
    """One command of a run."""

    argv: Sequence[str]
    reader: Reader
    folder: str = "."
    """Where it runs, from the root of the scratch tree."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables to add to the plan's."""
    resumable: bool = False
    """It comes from `Plan.restarting`. If its process ends with a failing status while one test is in `Report.running`,
    that test has failed. With a failed test, `Report.unfinished` is then no crash."""
    execute: Callable[..., process.End] = process.execute
    """What runs it, for a plan that keeps a process between runs."""
    report: Report = field(default_factory=Report)
    """What the reader made of it, once it has run. The plan may amend this."""


class Plan:
    """The commands for one job. A framework subclasses this, and gives the subclass to a `CommandRunner`."""

    status_counts = True
    """An exit status of 0 means that no test failed. A script of the user's may exit with 0 regardless."""
    compiles: tuple[str, ...] = ()
    """The suffixes of the files that the test commands compile, so that an error in one would show. They
    get no syntax check of their own."""
    is_probed = False
    """The tests run in Python, where the probe sees the ports and outside files that they use."""
    builds_test_programs = False
    """The tests are programs that are built in the tree, so an installed program's outside writes are a tool's."""
    tools: tuple[str, ...] = ()
    """The programs on PATH on whose versions the results depend. With none, verdicts are not cached."""

    def __init__(self, context: WorkerContext, job: Job) -> None:
        self.context = context
        self.job = job
        self.root = context.tree.root
        self.link = context.tree.mirror
        """What stands for `Tree.mirror` in the paths that the tests print."""
        self.args = self.inside(job.suite.args)
        # A result that waits in a buffer would make an earlier test look like the one that hung.
        env = {**context.env, "PYTHONUNBUFFERED": "1"}
        env.pop("NODE_TEST_CONTEXT", None)  # with it, `node --test` reports to a parent that is not there
        self.env = with_probe(context.tree, env | translate(context.tree, dict(job.suite.env)))
        self.only = None if job.only is None else frozenset({*job.only, *map(name_of, job.only)})
        """The names of the tests to run, or None for all. Tests that share a name must run together."""
        self.stops_at_failure = job.fail_fast and not job.already_red
        """Whether the tool may be told to stop at the first failure."""

    def build(self) -> Recipe | None:
        """None where nothing in the tree is built, or taken to be current for its time stamp."""
        return None

    def partial_build(self) -> tuple[str, ...]:
        """A command in place of `Recipe.argv` that builds only what the job's chosen tests need, if that is known."""
        return ()

    def learn(self, opened: frozenset[str] | None) -> None:
        """Called after the whole suite has run with no mutant, with the files that the tests, not the build, opened."""

    def suites(self) -> dict[str, tuple[str, ...]]:
        """`Run.suites`. It is called after `learn`."""
        return {}

    def read(self, opened: frozenset[str] | None) -> frozenset[str] | None:
        """`Run.read`, from the files that were opened. A plan may know that some of those never ran."""
        return opened

    def outside_inputs(self) -> set[str]:
        """The files outside the project on which the results depend, for the cache."""
        found = (shutil.which(tool, path=self.env.get("PATH")) for tool in self.tools)
        return {path for program in found if program for path in (program, os.path.realpath(program))}

    def steps(self) -> Iterator[Step]:
        """Yield the commands in turn. The tree is built by now, and each step has its `report` when this resumes.

        The steps share the job's time limit. It is not resumed after one that overran or has a `Report.problem`.
        """
        raise NotImplementedError

    def inventory(self) -> Inventory | None:
        """As `Runner.inventory`. It may `ask`, and may call `Tree.prepare`.

        Where there is a `build`, the tree has that of the unmutated project, so no other version is built just to be
        described. Otherwise it has the job's files.
        """
        return None

    def conditions(self, path: str, source: bytes) -> Sequence[Omission]:
        """The parts of a file that a build may leave out, from its text. Only the inventory knows which it does."""
        return ()

    def ask(self, argv: Sequence[str], folder: str = ".", env: Mapping[str, str] | None = None) -> str:
        """Run a command that runs no test, and return its standard output and error. Raises ToolFailed."""
        output = bytearray()
        limits = self.context.limits(BASELINE_SECONDS)
        end = process.execute(argv, {**self.env, **(env or {})}, self.root / folder, limits, listener=output.extend)
        if end.cause != "exit" or end.status != 0:
            failed = f"`{os.path.basename(argv[0])}` cannot describe the project ({end})\n{first_error(end.output)}"
            raise ToolFailed(cannot_start("test", argv, end) or failed)
        return os.fsdecode(bytes(output))

    def restarting(self, commands: Callable[[list[str]], Iterable[Step]]) -> Iterator[Step]:
        """Yield some commands, and again each time that a test ends its process, so that the tests after it run.

        `commands` is given the names of the tests that have a result, and yields the commands for the others.
        """
        done: list[str] = []
        for restarts in count():
            steps = []
            for step in commands(list(done)):
                steps.append(step)
                yield step
            new = [test for step in steps for test, _ in step.report.tests]
            is_stuck = (restarts > 0 and not new) or bool(self.job.turns)
            if is_stuck or any(map(self.has_seen_enough, steps)) or not any(s.report.is_cut_short for s in steps):
                return
            done += new

    def has_seen_enough(self, step: Step) -> bool:
        """Whether the job asks for no more than the failures that this step had."""
        failed = {test for test, result in step.report.tests if result.outcome == "failed"}
        return self.job.fail_fast and bool(failed - self.job.already_red)

    def inside(self, words: Sequence[str]) -> list[str]:
        """The same words, with each absolute path into the project leading to the copy."""
        return list(translate(self.context.tree, {str(place): word for place, word in enumerate(words)}).values())


Planner = Callable[[WorkerContext, Job], Plan]
