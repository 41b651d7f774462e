"""What each of the branch's tests does with the code as it was on the base."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from falsify.commands.prove.subproject import SubProject
from falsify.engine import runs, stages
from falsify.engine.pool import Worker
from falsify.model.contents import Contents
from falsify.model.run import Run
from falsify.proof import protection
from falsify.proof.protection import WithoutChange

_MOST_RESTARTS = 3
_LEAST_SAVING = 0.5
"""Seconds. Where leaving tests out would save less, they all run."""


class UndoneRuns:
    """The runs with the whole change undone, which `contents` does. The tests that matter least run only on demand."""

    def __init__(self, sub: SubProject, contents: Contents) -> None:
        self._sub, self._contents = sub, contents
        self._runnable = frozenset(test for test, result in sub.baseline.results.items() if result.ran)
        self.results: dict[str, WithoutChange] = {}
        self.left_out: frozenset[str] = frozenset()
        """The tests that have yet to run."""

    def run_some(self, worker: Worker, tests: Collection[str]) -> None:
        """Run at least these tests. They run by themselves only if that saves time, and none needs the others."""
        baseline = self._sub.baseline
        own = self._runnable.intersection(tests)
        others = self._runnable - own
        saving = stages.seconds_of(baseline, others) - stages.seconds_of(baseline, own)
        if self._contents and saving > _LEAST_SAVING + (stages.overhead_of(baseline) if own else 0):
            self._run(worker, own, is_chosen=True)
            if self._pass_by_themselves(worker, own):
                self.left_out = others
                return
        self.run_all(worker)

    def run_all(self, worker: Worker) -> None:
        self.left_out, failed = frozenset(), self._sub.baseline.failed
        if self._contents:
            self._run(worker, self._runnable, is_chosen=False)
        else:
            self.results = {test: WithoutChange("red" if test in failed else "green") for test in self._runnable}

    def _run(self, worker: Worker, tests: frozenset[str], is_chosen: bool) -> None:
        sub, self.results = self._sub, {}
        for attempt in range(_MOST_RESTARTS):  # a test that hangs, or ends the process, keeps others from running
            if not (waiting := tests.difference(self.results)):
                break
            only, why = waiting if attempt or is_chosen else None, "the tests on the base's code"
            run = runs.unconfirmed_run(worker, sub.suite, why, self._contents, only, sub.baseline, warm=False)
            names = _other_names(tests if is_chosen else sub.baseline.results, sub.baseline, run)
            for test in waiting:
                if found := protection.without_change(names.get(test, test), run, sub.pieces.new_names):
                    self.results[test] = found

    def _pass_by_themselves(self, worker: Worker, tests: frozenset[str]) -> bool:
        """Whether those that did not pass on the base's code do so on the branch's, with the same tests left out."""
        sub = self._sub
        green = {test for test, result in self.results.items() if result.outcome == "green"}
        if not (doubtful := (tests & sub.passing) - green):
            return True
        why = "the same tests on the branch's code"
        run = runs.unconfirmed_run(worker, sub.suite, why, None, tests, sub.baseline, warm=False)
        return all(test in run.results and run.results[test].outcome == "passed" for test in doubtful)


def _other_names(asked: Collection[str], baseline: Run, run: Run) -> dict[str, str]:
    """The ids that cases have in another run, where they come from the clock or from a line number."""

    def by_function(tests: Iterable[str]) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for test in tests:
            found[baseline.ids.function_of(test)].append(test)
        return found

    gone = by_function(test for test in baseline.results if test in asked and test not in run.results)
    come = by_function(test for test in run.results if test not in baseline.results)
    pairs = (zip(tests, come[name], strict=True) for name, tests in gone.items() if len(tests) == len(come[name]))
    return dict(pair for each in pairs for pair in each)
