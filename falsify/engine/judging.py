"""Judging many mutants. One whose next run can be shared waits until others have caught up with it."""

import math
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from falsify.engine import rows, sharing
from falsify.engine.dispatch import Dispatcher, Results, Task
from falsify.engine.finding import Finding
from falsify.engine.pool import Worker
from falsify.engine.sharing import Group, Kind, Waiting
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


class Judging(Results[Submission, Finding]):
    """Mutants that are being judged."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__(dispatcher)
        self._lock = threading.Lock()
        self._unstarted: Counter[Suite] = Counter()
        self._active: Counter[Suite] = Counter()
        """Tasks that have begun, or that are to make a shared run. Either may add to the pools."""
        self._pools: dict[Kind, _Pool] = {}
        self._catchers = Catchers()

    def submit(self, *submissions: Submission) -> None:
        """Those that are submitted at once, from outside any worker, share runs best."""
        with self._lock:
            self._unstarted.update(submission.mutant.suite for submission in submissions)
        may_wait = self._dispatcher.current_worker is None
        for submission in submissions:
            self._start(partial(self._begin, submission, may_wait), submission.mutant.suite)

    def _begin(self, submission: Submission, may_wait: bool, worker: Worker) -> None:
        suite = submission.mutant.suite
        with self._lock:
            self._unstarted[suite] -= 1
            self._active[suite] += 1
        trial = rows.begin(worker, submission)
        if isinstance(trial, Finding):
            self._ready.put((submission, trial))
        else:
            trial.plan_stages(worker, self._catchers.of(trial.mutant))
            self._advance(worker, trial, may_wait)
        self._end_task(worker, suite)

    def _share(self, group: Group, worker: Worker) -> None:
        self._answer(worker, group)
        self._end_task(worker, _suite_of(group))

    def _answer(self, worker: Worker, group: Group) -> None:
        sharing.answer(worker, group)
        for trial, _ in group:
            self._advance(worker, trial)

    def _advance(self, worker: Worker, trial: Trial, may_wait: bool = True) -> None:
        """Make the trial's runs until it has its verdict, or needs one that it can share."""
        while isinstance(step := trial.next_step(), Request):
            if step.purpose == "in-turn":
                self._catchers.add(trial.mutant, step.tests or ())
            if may_wait and (kind := sharing.kind_of(trial, step)):
                waiting = Waiting(trial, step)
                with self._lock:
                    self._pools.setdefault(kind, _Pool(self._due_time(waiting))).waiting.append(waiting)
                return
            trial.carry_out(worker, step)
        self._ready.put((trial.submission, rows.conclude(worker, trial, step)))

    def _due_time(self, waiting: Waiting, runs_ahead: int = 0) -> float:
        """When to make a run, which follows `runs_ahead` of its kind, though other mutants have yet to be begun.

        A stop loses the mutants that wait, so the wait gets shorter as the deadline nears. A run that cannot end by
        then is left for last.
        """
        seconds = waiting.trial.baseline.seconds
        duration = seconds if waiting.request.tests is None else 0.0
        start = time.monotonic() + runs_ahead * duration
        spare = (self._dispatcher.deadline or math.inf) - start - duration
        return start + min(max(LEAST_WAITING_SECONDS, WAITING_RUNS * seconds), spare / 3) if spare > 0 else math.inf

    def _end_task(self, worker: Worker, suite: Suite) -> None:
        """Make one of the shared runs that are due, here where the project is loaded, and queue the others."""
        while due := self._take_due(suite):
            for group in reversed(due[1:]):
                task: Task = partial(self._attempt, partial(self._share, group))
                self._dispatcher.enqueue(task, _suite_of(group), is_urgent=True)
            self._answer(worker, due[0])
            suite = _suite_of(due[0])

    def _take_due(self, ended: Suite) -> list[Group]:
        is_busy = self._dispatcher.has_waiting_tasks
        with self._lock:
            self._active[ended] -= 1
            due = [group for kind in list(self._pools) for group in self._take_from_pool(kind, is_busy)]
            self._active.update(map(_suite_of, due))
        return due

    def _take_from_pool(self, kind: Kind, is_busy: bool) -> list[Group]:
        """All of a pool is due once no more can come to it, or if a worker would be idle."""
        pool = self._pools[kind]
        unstarted, active = (
            each[kind.suite] if kind.suite else each.total() for each in (self._unstarted, self._active)
        )
        takes_all = not (unstarted or (active and is_busy)) or len(pool.waiting) >= MOST_WAITING
        if not (takes_all or time.monotonic() >= pool.due_at or sharing.is_full(pool.waiting)):
            return []
        first, *others = sharing.groups(self._pools.pop(kind).waiting)
        if others and not takes_all:
            rest = [each for group in others for each in group]
            self._pools[kind] = _Pool(self._due_time(rest[0], runs_ahead=1), rest)
        return [first, *others] if takes_all else [first]


def _suite_of(group: Group) -> Suite:
    return group[0].trial.mutant.suite
