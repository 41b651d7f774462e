"""The engine: one snapshot of the project, and the workers that run suites in clones of it."""

import logging
import os
import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial

from falsify import model
from falsify.engine.baselines import Baselines
from falsify.engine.outside import GuardedRuns
from falsify.engine.run_lock import RunLock
from falsify.languages import Mutation, Sources, resolve
from falsify.model import Edit, Project, Suite
from falsify.model.receipt import Route
from falsify.model.run import Run
from falsify.model.words import plural
from falsify.runners import registry
from falsify.runners.base import Job, Runner, WorkerContext, time_limit
from falsify.runners.environment import install_probe
from falsify.runners.extensions import with_extension_builds
from falsify.runners.interpreter import find_python
from falsify.scratch.guard import TreeChanged, TreeGuard
from falsify.scratch.listing import MEGABYTE, Listing
from falsify.scratch.scratch_dir import HURRIED_SECONDS, ScratchDir
from falsify.scratch.snapshot import Snapshot
from falsify.scratch.sources import Folder
from falsify.scratch.tree import Tree
from falsify.system.files import is_full
from falsify.system.process import default_memory_limit

log = logging.getLogger(__name__)
MOST_RESOLVED = 128
"""How many mutants' files are kept in memory, for whoever asks for them next."""


class Engine:
    """Use it in a `with` block. `targets` are the files that will be mutated."""

    def __init__(self, project: Project, space: ScratchDir, listing: Listing, targets: Iterable[str] = ()) -> None:
        self.project = project
        self.space = space
        self.python = find_python(project.root, project.config.python)
        self.targets = sorted(set(targets))
        self.snapshot = Snapshot(project, space, listing, self.targets)
        self.sources: Sources = Folder(self.snapshot.root, listing.folder)
        """What edits are applied to. A command may lay other files over the snapshot's."""
        self._own_sources = self.sources
        self._resolve_in_snapshot = lru_cache(MOST_RESOLVED)(partial(resolve, sources=self.sources))
        self.jobs = project.config.jobs or _cores()
        self.run_lock = RunLock()
        self.stop = threading.Event()
        self.redacted_ids: dict[tuple[str, ...], list[str]] = {}
        """The ids of each baseline as they may be shown, which many rows share."""
        self.written: set[str] = set()
        """The outside files that runs have written."""
        self.workers = [Worker(self) for _ in range(min(self.jobs, 1024))]
        self.threads: dict[Worker, threading.Thread] = {}
        """The thread that last used each worker."""
        self.baselines = Baselines()
        self.guard = TreeGuard(self.snapshot, space)
        self.guarded_runs = GuardedRuns(self.guard)

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.stop.set()
        for thread in list(self.threads.values()):
            thread.join(HURRIED_SECONDS / len(self.threads))
        closers = [threading.Thread(target=worker.close) for worker in self.workers if worker.is_open]
        for closer in closers:
            closer.start()
        for closer in closers:
            closer.join()
        self.guard.close()
        if not isinstance(error, TreeChanged):
            self.guard.check()

    def resolve(self, edits: tuple[Edit, ...]) -> Mutation:
        """As `languages.resolve`, in `sources`."""
        return self._resolve_in_snapshot(edits) if self.sources is self._own_sources else resolve(edits, self.sources)

    def job(self, suite: Suite, baseline: Run | None = None) -> Job:
        """A run of `suite` with no mutant, within the time limit that applies."""
        return Job(
            suite,
            time_limit(suite, self.project.config, baseline.seconds + baseline.startup_seconds if baseline else None),
        )


class Worker:
    """A scratch tree and its runners, made when they are first needed. One thread uses it at a time."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._context: WorkerContext | None = None
        self._runners: dict[model.Runner, Runner] = {}

    @property
    def context(self) -> WorkerContext:
        self._context = self._context or self._make_context()
        return self._context

    @property
    def is_open(self) -> bool:
        return self._context is not None

    def _make_context(self) -> WorkerContext:
        engine = self.engine
        tree = Tree(engine.snapshot, engine.space.folder())
        limit = engine.project.config.memory_limit
        memory = limit * MEGABYTE if limit else default_memory_limit(engine.jobs)
        return WorkerContext(
            tree, engine.python, install_probe(tree, engine.targets, engine.guard), memory, engine.stop
        )

    def runner(self, suite: Suite) -> Runner:
        if suite.runner not in self._runners:
            self.release()  # runners share the tree, and each assumes that it alone has used it
            self._runners[suite.runner] = _start(suite, self.context)
        return self._runners[suite.runner]

    def expect(self, job: Job) -> None:
        """Begin, without waiting, whatever start-up such a job will need."""
        runner = self.runner(job.suite)
        if self.engine.project.config.isolation != "fresh":
            runner.expect(job)

    def routes(self, job: Job, warm: bool = True) -> tuple[Route, ...]:
        """The routes that are sound for the job, the cheapest first."""
        if self.engine.project.config.isolation == "fresh":
            return ("fresh",)
        with self.engine.run_lock.take():  # finding a route may import the project
            return tuple(self.runner(job.suite).routes(replace(job, route="swap" if warm else "fork")))

    def baseline(self, job: Job, alone: bool = False, why: str = "a baseline") -> Run:
        """The run of an unmutated job, which is made only once for all the workers."""
        self.runner(job.suite).build(job)  # each worker needs its own, so none should wait idle for the baseline
        return self.engine.baselines.get(job, alone, lambda each: self.run(each, alone, why))

    def run(self, job: Job, alone: bool = False, why: str = "a run of the tests") -> Run:
        """Run a job in this worker's tree. `why` is for the log."""
        return self.engine.guarded_runs.run(
            job, self.context.tree.home, lambda each: self._execute(each, alone, why), self.release
        )

    def _execute(self, job: Job, alone: bool, why: str) -> Run:
        runner, engine = self.runner(job.suite), self.engine
        runner.build(job)  # outside the lock, so that a run that must be alone does not wait for a compiler
        with engine.run_lock.take(alone) as hold:
            written_before = frozenset(engine.written)
            run = runner.run(job)
            engine.written.update(run.footprint.resources)
        ids, is_disk_full = registry.framework(job.suite.runner).ids, is_full(self.context.tree.home)
        for each in (run, *run.turns):
            each.ids, each.disk_full = ids, is_disk_full
        run.overlapped = hold.overlapped
        run.leftovers_read = written_before & run.footprint.outside
        tests = " ".join(job.suite.args) or "all tests" if job.only is None else plural(len(job.only), "chosen test")
        how = ", ".join([job.route, *["alone"] * alone, *[plural(len(run.turns), "turn")] * bool(run.turns)])
        log.debug("%s [%s; %s]: %s in %.2f s, %s", why, tests, how, run.ending, run.seconds, run.counts)
        return run

    def release(self) -> None:
        while self._runners:
            self._runners.popitem()[1].close()

    def close(self) -> None:
        self.release()
        if self._context:
            self._context.tree.close()


def _start(suite: Suite, context: WorkerContext) -> Runner:
    runner = registry.framework(suite.runner).start(context)
    return with_extension_builds(runner, context) if registry.capabilities(suite).runs_in_python else runner


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
