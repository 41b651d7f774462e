"""The scheduler, through which every command has the workers do something."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import TypeVar

from falsify.engine import runs
from falsify.engine.dispatch import Dispatcher, Results
from falsify.engine.finding import Finding
from falsify.engine.judging import Judging
from falsify.engine.pool import Worker
from falsify.engine.trial import Submission
from falsify.model import Suite
from falsify.model.contents import Contents
from falsify.model.run import Run

Item = TypeVar("Item")
T = TypeVar("T")


class Scheduler(Dispatcher):
    """Gives back the results of work as they come.

    Any method may be called from inside submitted work. It then runs at once, on that work's own worker.
    """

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

    def judge_all(self, submissions: Iterable[Submission] = ()) -> Judging:
        """Start judging mutants, those of a suite in this order. They share runs where the rule of proof allows it."""
        judging = Judging(self)
        judging.submit(*submissions)
        return judging
