"""Running a suite as a build and some test commands."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace as with_fields

from falsify.model import Suite
from falsify.model.inventory import Inventory, Omission
from falsify.model.receipt import Obligation, Route
from falsify.model.run import Run
from falsify.runners.base import Job, WorkerContext, write_probe_options
from falsify.runners.command.builds import Builds, Built
from falsify.runners.command.kept import KeptBuilds
from falsify.runners.command.load_errors import load_errors
from falsify.runners.command.omissions import omission_of_edit
from falsify.runners.command.plans import Plan, Planner, ToolFailed
from falsify.runners.command.steps import Steps
from falsify.runners.command.syntax import SyntaxChecks
from falsify.runners.events import Events
from falsify.scratch.tree import Contents

PROMPTNESS_TRIES = 5


class _Attempt(NamedTuple):
    run: Run
    binaries: frozenset[str] = frozenset()
    is_guess: bool = False
    """`running` names the first test only because no result had come."""


class CommandRunner:
    """Carries out the plans of one framework."""

    def __init__(self, context: WorkerContext, planner: Planner, kept: KeptBuilds | None = None) -> None:
        self._context, self._tree, self._planner, self._kept = context, context.tree, planner, kept
        self._syntax = SyntaxChecks(context)
        self._failed: tuple[Suite, Contents, Built] | None = None
        """A build that `build` tried, for the run that follows."""
        self._prompt: set[Suite] = set()
        self._spare: dict[Suite, frozenset[str]] = {}
        """The user's binaries that each suite can make for itself."""
        self._needed: set[tuple[Suite, frozenset[str]]] = set()
        self._inventories: dict[Suite, Inventory] = {}

    @cached_property
    def _builds(self) -> Builds:
        return Builds(self._context, self._kept)

    def expect(self, job: Job) -> None:
        """Nothing stays warm between runs but the build."""

    def routes(self, job: Job) -> Iterator[Route]:
        yield "fresh"

    def build(self, job: Job) -> None:
        plan = self._planner(self._context, job)
        if (recipe := plan.build()) and recipe.argv and (built := self._make(plan)).ending != "finished":
            self._failed = (job.suite, job.contents, built)

    def run(self, job: Job) -> Run:
        attempt = self._attempt(job)
        # With no build step to fail, a compile error may leave the user's binary to run in place of the mutant's.
        if job.contents and attempt.binaries and self._try_dropping_binaries(attempt.binaries, job):
            attempt = self._attempt(job)
        run = attempt.run
        if attempt.is_guess and not self._is_prompt(job):
            run.running = {}
        if job.contents and run.is_green:
            run.left_out = self._left_out(job)
            run.read = run.read and run.read.difference(run.left_out)
        return run

    def inventory(self, job: Job) -> Inventory | None:
        plan = self._planner(self._context, job)
        built = self._make(self._planner(self._context, replace(job, contents={})) if plan.build() else plan)
        self._failed = None
        try:
            return plan.inventory() if built.ending == "finished" else Inventory(problem=built.problem or built.ending)
        except ToolFailed as error:
            return Inventory(problem=str(error))
        finally:
            self._tree.activity()  # so that what the tools wrote is undone

    def close(self) -> None:
        if "_builds" in vars(self):
            self._builds.start_over()
        if self._kept:
            self._kept.close()

    def _left_out(self, job: Job) -> dict[str, Omission]:
        """Why each of the job's edits is not built. Empty unless that holds for all of them."""
        plan, found = self._planner(self._context, job), {}
        for path, mutated in job.contents.items():
            original = self._tree.snapshot.root / path
            if mutated is None or not original.is_file():
                return {}
            data = original.read_bytes()
            if not omission_of_edit(plan.conditions(path, data), data, mutated):
                return {}
            if job.suite not in self._inventories:
                self._inventories[job.suite] = self.inventory(replace(job, contents={}, only=None)) or Inventory()
            if not (omission := omission_of_edit(self._inventories[job.suite].left_out.get(path, ()), data, mutated)):
                return {}
            found[path] = omission
        return found

    def _try_dropping_binaries(self, binaries: frozenset[str], job: Job) -> bool:
        """Delete the user's binaries from the copy if the baseline passes without them. Return whether it did."""
        if (job.suite, binaries) in self._needed:
            return False
        before = self._spare.get(job.suite, frozenset())
        self._spare[job.suite] = before | binaries
        control = self._attempt(replace(job, contents={}, only=None)).run
        if control.is_green and control.results.keys() >= set(job.expected):
            return True
        self._spare[job.suite] = before
        self._needed.add((job.suite, binaries))
        return False

    def _is_prompt(self, job: Job) -> bool:
        """Whether the unmutated suite prints results as it goes. Quick ones can arrive together by chance."""
        for _ in range(PROMPTNESS_TRIES):
            if job.suite in self._prompt:
                break
            self._attempt(replace(job, contents={}))
        return job.suite in self._prompt

    def _make(self, plan: Plan) -> Built:
        """Bring the tree to the job's files and their build."""
        job, recipe = plan.job, plan.build()
        if self._failed and self._failed[:2] == (job.suite, job.contents):
            return self._failed[2]
        if problem := self._syntax.problem(plan):
            return Built(Events(self._tree), "unbuilt", problem, limit=job.seconds)
        if recipe is None:
            self._tree.prepare(job.contents)
            return Built(Events(self._tree))
        write_probe_options(self._context, Job(job.suite, job.seconds))  # the last run's are not for the build
        self._builds.do_without(self._spare.get(job.suite, frozenset()))
        return self._builds.make(recipe, job.contents, job.seconds, plan.partial_build())

    def _attempt(self, job: Job) -> _Attempt:
        plan = self._planner(self._context, job)
        built, self._failed = self._make(plan), None
        if built.ending != "finished":
            fields = {"problem": built.problem, "output": built.output, "limit": built.limit}
            return _Attempt(self._to_run(plan, built.events, ending=built.ending, **fields))
        write_probe_options(self._context, job)
        steps = Steps(plan)
        events = built.events.forked()
        events.opened.clear()
        events.gather()
        suites: dict[str, tuple[str, ...]] = {}
        if not job.contents and job.only is None and steps.ending == "finished":
            plan.learn(events.read)
            suites = plan.suites()
        events.opened |= built.events.opened
        events.broken_modules |= steps.report.broken_modules
        results = steps.report.results(job.expected)
        aliases, shared_names = steps.report.other_names(results)
        run = self._to_run(
            plan,
            events,
            ending=steps.ending,
            problem=steps.problem,
            collected=list(results),
            results=results,
            aliases=aliases,
            shared_names=shared_names,
            suites=suites if suites.keys() <= results.keys() else {},  # namesakes have numbers only in the whole suite
            running=steps.running,
            exit_failed=steps.exit_failed,
            read=plan.read(events.read),
            unchecked=self._unchecked(plan, built, steps),
            output=built.output + steps.output,
            seconds=steps.seconds,
            was_built=bool((recipe := plan.build()) and recipe.argv),
            limit=job.seconds,
        )
        run.load_errors |= load_errors(self._tree.snapshot.root, job, run)
        for report, (_, errors) in zip(steps.report.turns, events.turns, strict=False):
            own = report.results(job.expected)
            turn = with_fields(run, results=own, collected=list(own), load_errors=frozenset(errors), turns=[])
            run.turns = [*run.turns, with_fields(turn, output="", exit_failed=None)]
        if steps.is_prompt and not job.contents:
            self._prompt.add(job.suite)
        is_guess = steps.is_inferred and bool(run.running) and not results and len(job.expected) > 1
        return _Attempt(run, self._suspect_binaries(plan, events), is_guess and not steps.is_prompt)

    def _suspect_binaries(self, plan: Plan, events: Events) -> frozenset[str]:
        """The user's own compiled files that the run used as they were, where they may stand in for the mutant."""
        recipe = plan.build()
        if recipe is None or (recipe.argv and not events.opened.isdisjoint(plan.job.contents)):
            return frozenset()
        leftovers = self._builds.leftovers
        return frozenset(filter(leftovers.is_intact, leftovers.compiled & events.opened))

    def _unchecked(self, plan: Plan, built: Built, steps: Steps) -> frozenset[Obligation]:
        unchecked: set[Obligation] = {"declared"} if steps.report.hides_phases else set()
        has_build = (recipe := plan.build()) is not None and bool(recipe.argv)
        for path in self._syntax.unparsed(plan):
            if not has_build or (built.events.read is not None and path not in built.events.read):
                unchecked.add("viable")
        return frozenset(unchecked)

    def _to_run(self, plan: Plan, events: Events, **fields: object) -> Run:
        run = events.to_run(knows_its_tests=False, **{"collected": [], "results": {}, "running": {}, **fields})
        footprint = run.footprint
        opened, outside = None if events.read is None else footprint.opened, footprint.outside | plan.outside_inputs()
        if plan.build() and (base := self._builds.base):  # a rebuild reads only a part of what the build depends on
            opened = None if opened is None or base.record.inputs is None else opened | base.record.inputs
            outside |= base.outside
            if not plan.job.contents:  # for a mutant, only what its own build read is evidence
                run.read = None if run.read is None or base.record.inputs is None else run.read | base.record.inputs
        # Only for the tools that a plan names can the cache tell what a run depended on.
        unseen = footprint.unseen or not plan.tools
        shares = footprint.shares if plan.is_probed else events.may_have_shared(not plan.builds_test_programs)
        run.footprint = with_fields(footprint, opened=opened, outside=outside, unseen=unseen, shares=shares)
        return run
