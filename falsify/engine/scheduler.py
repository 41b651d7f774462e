"""The scheduler, through which every command has the workers do something."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from falsify.engine import rows, runs
from falsify.engine.finding import Finding
from falsify.engine.pool import Engine, Worker
from falsify.engine.queue import TaskQueue
from falsify.engine.trial import Submission
from falsify.model import Suite
from falsify.model.run import Run
from falsify.scratch.tree import Contents
from falsify.system.process import Cancelled

Item = TypeVar("Item")
T = TypeVar("T")
Task = Callable[[Worker], None]


class Scheduler:
    """Hands work to the engine's workers, a thread for each, and gives back the results as they come.

    Any method may be called from inside submitted work. It then runs at once, on that work's own worker.
    At the `deadline`, a time on the monotonic clock, the engine stops, and whoever waits gets a TimeoutError.
    """

    def __init__(self, engine: Engine, deadline: float | None = None) -> None:
        self.engine, self.deadline = engine, deadline
        self._lock = threading.Lock()
        self._queue: TaskQueue[Task] = TaskQueue()
        self._busy: dict[Worker, threading.Thread] = {}

    def each(
        self, items: Iterable[Item], work: Callable[[Worker, Item], T], suite_of: Callable[[Item], Suite] | None = None
    ) -> Iterator[tuple[Item, T]]:
        """Start `work` for each item, and yield the results. `suite_of` keeps the items of a suite on one worker."""
        results: Results[Item, T] = Results(self)
        for item in items:
            results.add(item, work, suite_of and suite_of(item))
        return iter(results)

    def together(self, *steps: Callable[[Worker], T]) -> list[T]:
        """Do the steps side by side, and return their results in order."""
        results = dict(self.each(range(len(steps)), lambda worker, place: steps[place](worker)))
        return [results[place] for place in range(len(steps))]

    def call(self, work: Callable[[Worker], T]) -> T:
        return self.together(work)[0]

    def baseline(self, suite: Suite) -> Run:
        """See `runs.baseline`."""
        return self.call(partial(runs.baseline, suite=suite))

    def run(
        self,
        suite: Suite,
        why: str,
        contents: Contents | None = None,
        only: Collection[str] | None = None,
        baseline: Run | None = None,
        warm: bool = True,
    ) -> Run:
        """See `runs.unconfirmed_run`."""
        return self.call(lambda worker: runs.unconfirmed_run(worker, suite, why, contents, only, baseline, warm))

    def judge(self, submission: Submission) -> Finding:
        """Judge one mutant, and wait for it. It shares no run but the baseline."""
        [(_, finding)] = self.judge_all([submission])
        return finding

    def judge_all(self, submissions: Iterable[Submission] = ()) -> "Judging":
        """Start judging mutants, those of a suite in this order. They share runs where the rule of proof allows it."""
        judging = Judging(self)
        for submission in submissions:
            judging.submit(submission)
        return judging

    @property
    def current_worker(self) -> Worker | None:
        """The worker whose thread this is."""
        return next((each for each, thread in self._busy.copy().items() if thread is threading.current_thread()), None)

    def enqueue(self, task: Task, suite: Suite | None) -> None:
        with self._lock:
            self._queue.add(task, suite)
            if idle := next((worker for worker in self.engine.workers if worker not in self._busy), None):
                name = f"worker {self.engine.workers.index(idle) + 1}"
                self._busy[idle] = thread = threading.Thread(target=self._serve, args=(idle,), name=name, daemon=True)
                self.engine.threads[idle] = thread
                thread.start()

    def _serve(self, worker: Worker) -> None:
        while task := self._next_task(worker):
            task(worker)

    def _next_task(self, worker: Worker) -> Task | None:
        with self._lock:
            task = None if self.engine.stop.is_set() else self._queue.take(worker)
            if task is None:
                del self._busy[worker]
            return task


class Results(Generic[Item, T]):
    """Work that has been submitted. Iterating yields each item with its result, and more may be added meanwhile.

    Leaving the loop early drops the work that has not started.
    """

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._ready: SimpleQueue[tuple[Item, T] | BaseException] = SimpleQueue()
        self._outstanding = 0
        self._is_abandoned = False

    def add(self, item: Item, work: Callable[[Worker, Item], T], suite: Suite | None = None) -> None:
        self._start(lambda worker: self._ready.put((item, work(worker, item))), suite)

    def _start(self, task: Task, suite: Suite | None) -> None:
        """Have a task done that leads to one result."""
        self._outstanding += 1
        if worker := self._scheduler.current_worker:
            task(worker)
        else:
            self._scheduler.enqueue(partial(self._attempt, task), suite)

    def _attempt(self, task: Task, worker: Worker) -> None:
        try:
            if not self._is_abandoned:
                task(worker)
        except BaseException as error:
            self._ready.put(error)

    def __iter__(self) -> Iterator[tuple[Item, T]]:
        engine = self._scheduler.engine
        try:
            while self._outstanding:
                result = self._wait()
                self._outstanding -= 1
                yield result
        finally:
            self._is_abandoned = bool(self._outstanding)
        if not self._scheduler.current_worker:
            engine.guard.check()  # before the caller writes what it has learnt

    def _wait(self) -> tuple[Item, T]:
        engine, deadline = self._scheduler.engine, self._scheduler.deadline
        if engine.stop.is_set() and self._ready.empty():
            raise TimeoutError if deadline and time.monotonic() >= deadline else Cancelled
        try:
            result = self._ready.get(timeout=deadline and max(0.0, deadline - time.monotonic()))
            if isinstance(result, BaseException):
                raise result
        except BaseException as error:
            engine.stop.set()
            raise TimeoutError if isinstance(error, Empty) else error from None
        return result


class Judging(Results[Submission, Finding]):
    """Mutants that are being judged."""

    def submit(self, submission: Submission) -> None:
        self.add(submission, _examine, submission.mutant.suite)


def _examine(worker: Worker, submission: Submission) -> Finding:
    return rows.examine(worker, submission.mutant, submission.policy, submission.explain)
