"""Handing mutants to workers so that each collects as few suites as it can."""

import threading
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from falsify.model import Mutant, Suite


@dataclass
class _Batch:
    waiting: deque[Mutant] = field(default_factory=deque)
    workers: int = 0
    took: list[float] = field(default_factory=list)

    def is_worth_joining(self) -> bool:
        """Its first mutant paid for start-up, and a worker that joins will pay for that again."""
        first, *others = self.took or [0.0]
        each = sum(others) / len(others) if others else first
        return len(self.waiting) * each / self.workers >= first - each


class Queue:
    def __init__(self, mutants: Iterable[Mutant]) -> None:
        self._batches: dict[Suite, _Batch] = {}
        for mutant in mutants:
            self._batches.setdefault(mutant.suite, _Batch()).waiting.append(mutant)
        self._lock = threading.Lock()

    def stream(self) -> Iterable[Mutant]:
        """One worker's mutants. It finishes a suite, then takes the largest untouched one, and at last helps others."""
        while batch := self._join():
            while mutant := self._take(batch):
                started = time.monotonic()
                yield mutant
                batch.took.append(time.monotonic() - started)

    def _join(self) -> _Batch | None:
        with self._lock:
            useful = [b for b in self._batches.values() if b.waiting and (not b.workers or b.is_worth_joining())]
            batch = max(useful, key=lambda b: (not b.workers, len(b.waiting) / (b.workers + 1)), default=None)
            if batch:
                batch.workers += 1
            return batch

    def _take(self, batch: _Batch) -> Mutant | None:
        with self._lock:
            return batch.waiting.popleft() if batch.waiting else None
