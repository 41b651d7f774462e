"""The order in which workers take tasks, chosen so that each worker starts up as few suites as it can."""

import time
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from falsify.model import Suite

T = TypeVar("T")


@dataclass(eq=False)
class _SuiteTasks(Generic[T]):
    waiting: deque[T] = field(default_factory=deque)
    workers: int = 0
    durations: list[float] = field(default_factory=list)

    def is_worth_joining(self) -> bool:
        """Whether the work left outweighs a second start-up, whose cost shows in how long the first task took."""
        first, *others = self.durations or [0.0]
        each = sum(others) / len(others) if others else first
        return not self.workers or len(self.waiting) * each / self.workers >= first - each


class TaskQueue(Generic[T]):
    """First in, first out within a suite. Tasks with no suite go before all others. The caller does the locking."""

    def __init__(self) -> None:
        self._unbound: deque[T] = deque()
        self._suites: dict[Suite, _SuiteTasks[T]] = {}
        self._last: dict[Hashable, _SuiteTasks[T]] = {}
        """The suite that each worker has started up."""
        self._taken_at: dict[Hashable, float] = {}
        """When each worker that is busy with a suite took its task."""

    def __len__(self) -> int:
        return len(self._unbound) + sum(len(tasks.waiting) for tasks in self._suites.values())

    def add(self, task: T, suite: Suite | None, is_urgent: bool = False) -> None:
        waiting = self._unbound if suite is None else self._suites.setdefault(suite, _SuiteTasks()).waiting
        waiting.insert(0 if is_urgent else len(waiting), task)

    def take(self, worker: Hashable) -> T | None:
        """The worker's next task. It finishes its suite, then takes the largest untouched one, and then helps out."""
        tasks = self._last.get(worker)
        if tasks and worker in self._taken_at:
            tasks.workers -= 1
            tasks.durations.append(time.monotonic() - self._taken_at.pop(worker))
        if self._unbound:
            return self._unbound.popleft()
        if not (tasks and tasks.waiting):
            useful = [each for each in self._suites.values() if each.waiting and each.is_worth_joining()]
            tasks = max(
                useful, key=lambda each: (not each.workers, len(each.waiting) / (each.workers + 1)), default=None
            )
        if tasks is None:
            return None
        tasks.workers += 1
        self._last[worker], self._taken_at[worker] = tasks, time.monotonic()
        return tasks.waiting.popleft()
