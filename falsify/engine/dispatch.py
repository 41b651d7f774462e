"""Handing tasks to the engine's workers, a thread for each, and waiting for the results."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from falsify.engine.pool import Engine, Worker
from falsify.engine.queue import TaskQueue
from falsify.model import Suite
from falsify.system.process import Cancelled

Item = TypeVar("Item")
T = TypeVar("T")
Task = Callable[[Worker], None]


class Dispatcher:
    """At the `deadline`, a time on the monotonic clock, the engine stops, and whoever waits gets a TimeoutError."""

    def __init__(self, engine: Engine, deadline: float | None = None) -> None:
        self.engine, self.deadline = engine, deadline
        self._lock = threading.Lock()
        self._queue: TaskQueue[Task] = TaskQueue()
        self._busy: dict[Worker, threading.Thread] = {}

    @property
    def current_worker(self) -> Worker | None:
        """The worker whose thread this is."""
        return next((each for each, thread in self._busy.copy().items() if thread is threading.current_thread()), None)

    @property
    def has_waiting_tasks(self) -> bool:
        with self._lock:
            return bool(self._queue)

    def enqueue(self, task: Task, suite: Suite | None, is_urgent: bool = False) -> None:
        with self._lock:
            self._queue.add(task, suite, is_urgent)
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

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._ready: SimpleQueue[tuple[Item, T] | BaseException] = SimpleQueue()
        self._outstanding = 0
        self._is_abandoned = False

    def add(self, item: Item, work: Callable[[Worker, Item], T], suite: Suite | None = None) -> None:
        self._start(lambda worker: self._ready.put((item, work(worker, item))), suite)

    def _start(self, task: Task, suite: Suite | None) -> None:
        """Have a task done that leads to one result."""
        self._outstanding += 1
        if worker := self._dispatcher.current_worker:
            task(worker)
        else:
            self._dispatcher.enqueue(partial(self._attempt, task), suite)

    def _attempt(self, task: Task, worker: Worker) -> None:
        try:
            if not self._is_abandoned:
                task(worker)
        except BaseException as error:
            self._ready.put(error)

    def __iter__(self) -> Iterator[tuple[Item, T]]:
        engine = self._dispatcher.engine
        try:
            while self._outstanding:
                result = self._wait()
                self._outstanding -= 1
                yield result
        finally:
            self._is_abandoned = bool(self._outstanding)
        if not self._dispatcher.current_worker:
            engine.guard.check()  # before the caller writes what it has learnt

    def _wait(self) -> tuple[Item, T]:
        engine, deadline = self._dispatcher.engine, self._dispatcher.deadline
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
