"""Judging many mutants. One whose next run can be shared waits until others have caught up with it."""

import math
import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

from falsify.engine import rows, sharing
from falsify.engine.dispatch import Dispatcher, Results, Task
from falsify.engine.finding import Finding
from falsify.engine.pool import Worker
from falsify.engine.sharing import Group, Waiting
from falsify.engine.stages import Catchers
from falsify.engine.trial import Submission, Trial
from falsify.model import Suite
from falsify.proof import Request

LEAST_WAITING_SECONDS = 10.0
WAITING_RUNS = 6
"""While other mutants are judged, a shared run is made after this many times the baseline's time, or the least."""
MOST_WAITING = 500
"""Each holds its mutated file in memory."""


@dataclass
class _Pool:
    """Requests of one kind."""

    due_at: float
    waiting: Group = field(default_factory=list)


@dataclass
class _SuiteState:
    unstarted: int = 0
    active: int = 0
    """Tasks that have begun, or that are to make a shared run. Either may add to the pools."""
    pools: dict[Hashable, _Pool] = field(default_factory=dict)
    catchers: Catchers = field(default_factory=Catchers)


class Judging(Results[Submission, Finding]):
    """Mutants that are being judged."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__(dispatcher)
        self._lock = threading.Lock()
        self._suites: dict[Suite, _SuiteState] = {}

    def submit(self, *submissions: Submission) -> None:
        """Those that are submitted at once, from outside any worker, share runs best."""
        with self._lock:
            for submission in submissions:
                self._suites.setdefault(submission.mutant.suite, _SuiteState()).unstarted += 1
        may_wait = self._dispatcher.current_worker is None
        for submission in submissions:
            self._start(partial(self._begin, submission, may_wait), submission.mutant.suite)

    def _begin(self, submission: Submission, may_wait: bool, worker: Worker) -> None:
        state = self._suites[submission.mutant.suite]
        with self._lock:
            state.unstarted -= 1
            state.active += 1
        trial = rows.begin(worker, submission)
        if isinstance(trial, Finding):
            self._ready.put((submission, trial))
        else:
            trial.plan_stages(worker, state.catchers.of(trial.mutant))
            self._advance(worker, trial, may_wait)
        self._make_due_runs(worker, submission.mutant.suite)

    def _share(self, suite: Suite, group: Group, worker: Worker) -> None:
        self._answer(worker, group)
        self._make_due_runs(worker, suite)

    def _answer(self, worker: Worker, group: Group) -> None:
        sharing.answer(worker, group)
        for trial, _ in group:
            self._advance(worker, trial)

    def _advance(self, worker: Worker, trial: Trial, may_wait: bool = True) -> None:
        """Make the trial's runs until it has its verdict, or needs one that it can share."""
        state = self._suites[trial.mutant.suite]
        while isinstance(step := trial.next_step(), Request):
            if step.purpose == "in-turn":
                state.catchers.add(trial.mutant, step.tests or ())
            if may_wait and (kind := sharing.kind_of(trial, step)):
                with self._lock:
                    state.pools.setdefault(kind, _Pool(self._due_time(trial))).waiting.append(Waiting(trial, step))
                return
            trial.carry_out(worker, step)
        self._ready.put((trial.submission, rows.conclude(worker, trial, step)))

    def _due_time(self, trial: Trial) -> float:
        """A stop loses the mutants that wait, so the wait gets shorter as the deadline nears."""
        now, seconds = time.monotonic(), trial.baseline.seconds
        left = (self._dispatcher.deadline or math.inf) - now
        return now + min(max(LEAST_WAITING_SECONDS, WAITING_RUNS * seconds), max(left / 3, seconds))

    def _make_due_runs(self, worker: Worker, suite: Suite) -> None:
        """End a task. Make one of the shared runs that are due, here where the suite is loaded, and queue the rest."""
        while due := self._take_due(self._suites[suite]):
            for group in reversed(due[1:]):
                task: Task = partial(self._attempt, partial(self._share, suite, group))
                self._dispatcher.enqueue(task, suite, is_urgent=True)
            self._answer(worker, due[0])

    def _take_due(self, state: _SuiteState) -> list[Group]:
        """All are due once no more requests can come, or if a worker would be idle."""
        is_busy = self._dispatcher.has_waiting_tasks
        with self._lock:
            state.active -= 1
            is_over = not state.unstarted and not (state.active and is_busy)
            due = [group for kind in list(state.pools) for group in self._take_from_pool(state, kind, is_over)]
            state.active += len(due)
        return due

    def _take_from_pool(self, state: _SuiteState, kind: Hashable, is_over: bool) -> list[Group]:
        pool = state.pools[kind]
        takes_all = is_over or len(pool.waiting) >= MOST_WAITING
        if not (takes_all or time.monotonic() >= pool.due_at or sharing.is_full(pool.waiting)):
            return []
        first, *others = sharing.groups(state.pools.pop(kind).waiting)
        if others and not takes_all:
            state.pools[kind] = _Pool(self._due_time(first[0].trial), [each for group in others for each in group])
        return [first, *others] if takes_all else [first]
