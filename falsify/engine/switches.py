"""Running many mutants of Go, Rust, C or C++ on one build, in which each is behind a switch.

Such a run may find a verdict. It never confirms a proof, since the build is not the mutant's own.
"""

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from falsify.coverage.instrument import Instrumenter, can_switch
from falsify.coverage.log import values_of
from falsify.coverage.outcomes import Roster
from falsify.engine.pool import Worker
from falsify.languages import Mutation
from falsify.model import Suite
from falsify.model.contents import Contents
from falsify.model.run import Run
from falsify.runners.base import BASELINE_MULTIPLE, Job

MOST_BUILDS = 4
"""A compiler stops after some errors, so it may take several builds to learn which mutants it refuses."""
CALLS_FLOOR, CALLS_MULTIPLE = 20_000_000, 1000
"""A loop counts as endless once a process has asked its switches this floor, plus this many times as often as with
no mutant. That is far sooner than a time limit."""


class Switches:
    """The shared build of some mutants of one suite. It leaves out those that cannot be switched.

    A worker keeps only its latest build, so make all these runs before building any mutant alone.
    """

    def __init__(
        self, suite: Suite, baseline: Run, mutations: Mapping[str, Mutation], contents: Contents | None = None
    ) -> None:
        """`contents` lays other versions of files over the tree, such as the base's.

        If `baseline` has `deselected` tests, the build is checked with, and is good for, only its other tests.
        """
        self._suite, self._baseline, self._contents = suite, baseline, contents or {}
        self._built = {name: mutation for name, mutation in mutations.items() if can_switch(mutation)}
        self._usable = set(self._built)
        self._most_calls = 0
        self._lock = threading.Lock()
        self._control: Run | None = None
        self._instrumenters: dict[Worker, Instrumenter] = {}

    def __contains__(self, name: object) -> bool:
        """Whether a mutant may be switched. That is certain only once the build has been made."""
        return name in self._usable

    def __len__(self) -> int:
        return len(self._usable)

    def build(self, worker: Worker) -> None:
        """Make the build, unless that has been done."""
        with self._lock:
            if self._control is None and self._usable:
                self._control = self._build(worker)

    def run(self, worker: Worker, job: Job, name: str | None) -> Run | None:
        """Run a job with that mutant on, or with none. None means that the mutant must be built alone."""
        self.build(worker)
        if not (self._control and self._usable) or (name is not None and name not in self._usable):
            return None
        slowdown = max(0.0, self._control.seconds - self._baseline.seconds)
        has_own_limit = self._suite.timeout or worker.engine.project.config.timeout
        job = replace(job, seconds=job.seconds + (0 if has_own_limit else BASELINE_MULTIPLE * slowdown))
        run, log = self._run(worker, job, name, 0 if has_own_limit else self._most_calls)
        if values_of(log, "e"):
            run.ending, run.problem = "timeout", ""
        return None if self._build_errors(run) else run

    def _build(self, worker: Worker) -> Run:
        """Find the mutants that build together, and check that with all off the tests end as in the baseline."""
        job = replace(worker.engine.job(self._suite, self._baseline), keep_going=True)
        only = frozenset(self._baseline.results) if self._baseline.deselected else None
        job = replace(job, expected=tuple(self._baseline.collected), only=only)
        self._usable, roster = set(), Roster(self._baseline)
        for _ in range(MOST_BUILDS):
            probes = self._instrumenter(worker)
            if not probes.switches:
                break
            run, log = self._run(worker, job, None)
            if refused := probes.refused_switches(self._build_errors(run)):
                self._built = {name: self._built[name] for name in probes.switches if name not in refused}
                self._instrumenters.clear()
                continue
            if not roster.disturbed(run, roster.ran):
                self._most_calls = CALLS_FLOOR + CALLS_MULTIPLE * max(values_of(log, "n"), default=0)
                # A file in which no switch was reached may not have been compiled at all.
                reached = set(values_of(log, "ht"))
                files = {self._file(name) for name, number in probes.switches.items() if number in reached}
                self._usable = {name for name in probes.switches if self._file(name) in files}
            return run
        return Run()

    def _file(self, name: str) -> str:
        return next(iter(self._built[name].files))

    def _instrumenter(self, worker: Worker) -> Instrumenter:
        """Each worker has its own, since the files name its folder."""
        if worker not in self._instrumenters:
            probes = Instrumenter(worker.context.tree.home, partial(self._read, worker))
            probes.switch(self._built)
            self._instrumenters[worker] = probes
        return self._instrumenters[worker]

    def _read(self, worker: Worker, path: str) -> bytes | None:
        return self._contents[path] if path in self._contents else worker.engine.sources.read(path)

    def _run(self, worker: Worker, job: Job, name: str | None, most_calls: int = 0) -> tuple[Run, bytes]:
        probes = self._instrumenter(worker)
        why = f"{name or 'no mutant'}, on the build with switches"
        with probes.logging(name, most_calls) as log:
            job = replace(job, contents={**self._contents, **probes.contents}, route="fresh")
            return worker.run(job, bool(self._baseline.footprint.resources), why), log.read_bytes()

    def _build_errors(self, run: Run) -> str:
        if run.ending == "unbuilt":
            return f"{run.problem}\n{run.output}"
        return "\n".join(
            error for name, error in run.broken_modules.items() if name not in self._baseline.broken_modules
        )
