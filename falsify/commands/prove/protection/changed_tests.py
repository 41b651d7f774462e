"""The tests that a change adds or alters, and what each test does with the code as it was on the base."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from falsify import languages
from falsify.changes.comparison import Compared, compare
from falsify.changes.files import File
from falsify.changes.hunks import Place, walk
from falsify.commands.prove.subproject import SubProject
from falsify.engine import runs
from falsify.engine.inventory import inventory_of
from falsify.engine.pool import Worker
from falsify.engine.scheduler import Scheduler
from falsify.model.receipt import NewTest
from falsify.model.run import Run
from falsify.model.words import code, shorten
from falsify.proof.misfits import is_misfit

_MOST_RESTARTS = 3


class OnBase(NamedTuple):
    outcome: Literal["red", "green", "new-code", "unknown"]
    cause: str = ""
    hangs: bool = False
    errors: frozenset[str] = frozenset()
    """The types of the exceptions with which it fails."""


class ChangedTests:
    """One sub-project's tests. `files` are all that the change touches. Call `run_on_base`, and then `find`."""

    def __init__(self, scheduler: Scheduler, sub: SubProject, files: Sequence[File]) -> None:
        self._scheduler, self._sub, self._files = scheduler, sub, files
        self._on_base: dict[str, OnBase] = {}
        self._had: set[str] | None = None
        self.tests: dict[str, NewTest] = {}
        """The change's tests, by id."""

    @cached_property
    def _compared(self) -> list[Compared]:
        found = []
        for file in (file for file in self._sub.tests if languages.language_of(file.path)):
            with suppress(languages.Stale):  # the runner says what is wrong with it
                found.append(compare(file))
        return found

    @property
    def _has_changed(self) -> bool:
        return bool(self._sub.tests) or any(hunk.place.is_test for each in self._sub.code for hunk in each.hunks)

    @property
    def files_to_map(self) -> set[str]:
        """The unchanged files that the coverage map should have too."""
        inventory = self._sub.inventory
        return {path for path in inventory.sources if self._has_changed and inventory.role(path) == "source"}

    def run_on_base(self, worker: Worker) -> None:
        """Run the tests with the whole change undone, and see which tests the base had."""
        sub, contents = self._sub, self._sub.code_on_base
        waiting = {test for test, result in sub.baseline.results.items() if result.ran}
        if not contents:
            self._on_base = {test: OnBase("red" if test in sub.baseline.failed else "green") for test in waiting}
        for attempt in range(_MOST_RESTARTS):  # a test that hangs, or ends the process, keeps others from running
            if not (waiting := waiting.difference(self._on_base)):
                break
            only, why = waiting if attempt else None, "the tests on the base's code"
            run = runs.unconfirmed_run(worker, sub.suite, why, contents, only, sub.baseline, warm=False)
            self._on_base |= {test: found for test in waiting if (found := self._outcome(test, run))}
        if self._has_changed:
            former = {path: data for file in self._files for path, data in file.as_on_base.items()}
            listed = inventory_of(worker, sub.suite, former).tests if sub.suite.runner == "pytest" else None
            if listed is None:
                run = runs.unconfirmed_run(worker, sub.suite, "the base's tests", former, None, sub.baseline, False)
                listed = tuple(run.results) if run.ending == "finished" else None
            self._had = None if listed is None else set(listed)

    def find(self) -> None:
        """Fill in `tests`."""
        baseline = self._sub.baseline
        function_of, had = baseline.ids.function_of, set(baseline.results) if self._had is None else self._had
        cases_before, cases_now = (Counter(map(function_of, tests)) for tests in (had, baseline.results))
        new = baseline.results.keys() - had
        # As many cases as before, under other ids, may just take their ids from the clock or from chance.
        chosen = {test for test in new if cases_now[function_of(test)] != cases_before[function_of(test)]}
        chosen.update(test for place in self._altered() for test in _named(place, baseline.results, baseline))
        # An unchanged test is the change's too if it has changed colour, or sees the change through a helper.
        chosen.update(test for test in baseline.failed if self._result(test).outcome == "green")
        chosen.update(test for test in self._sub.passing if self._has_changed and self._result(test).outcome == "red")
        self.tests = {test: self._describe(test) for test in baseline.results if test in chosen}
        for file in (file for file in self._sub.tests if file.path in baseline.broken_modules):
            self.tests[file.path] = NewTest(
                id=file.path, base="unknown", base_cause="It does not load.", outcome="failed"
            )

    def _altered(self) -> Iterator[Place]:
        for file in (*self._compared, *self._sub.code):
            hunks = [hunk for hunk in file.hunks if hunk.place.is_test or file in self._compared]
            functions = {hunk.place.function for hunk in hunks if hunk.role == "statements"}
            found = walk(file.outline, Place(file.file.path))
            yield from (place for each, place in found if each.kind == "function" and place.scope in functions)

    def _result(self, test: str) -> OnBase:
        return self._on_base.get(test, OnBase("unknown", "The run ended before it had a result."))

    def _describe(self, test: str) -> NewTest:
        outcome, on_base = self._sub.baseline.results[test].outcome, self._result(test)
        if outcome == "passed":
            return NewTest(id=test, base=on_base.outcome, base_cause=on_base.cause)
        if outcome == "failed":  # if it passes on the base's code, the change broke it
            return NewTest(id=test, base="green" if on_base.outcome == "green" else "unknown", outcome="failed")
        return NewTest(id=test, base="unknown", outcome="skipped")

    def _outcome(self, test: str, run: Run) -> OnBase | None:
        if test in run.running:
            hangs = run.ending == "timeout"
            return OnBase("red", "It hangs." if hangs else "It ends the test process.", hangs)
        if test not in run.results:
            if run.running:
                return None
            problem = run.broken_modules.get(self._sub.baseline.ids.file_of(test) or "") or run.problem
            # A traceback ends with its cause. A failed build starts with it, on the line after the exit status.
            lines = problem.strip().split("\n")
            said = (lines[:2] if run.ending == "unbuilt" else lines)[-1].removeprefix("E ").strip()
            return OnBase("new-code", code(shorten(said, 200)) if said else "")
        result = run.results[test]
        if result.outcome != "failed":
            return OnBase("green" if result.ran else "new-code", "" if result.ran else "It is skipped.")
        headline = result.failures[0].headline if result.failures else ""
        errors = frozenset(failure.kind for failure in result.failures)
        misfits = [is_misfit(failure, self._sub.pieces.new_names) for failure in result.failures]
        return OnBase(
            "new-code" if misfits and all(misfits) else "red", code(headline) if headline else "", errors=errors
        )

    @cached_property
    def may_fail(self) -> frozenset[str]:
        """The tests that fail with the whole change undone.

        An old test does not count if it only shares a file with a new one that cannot load there.
        """
        known = self._on_base.items()
        return frozenset(
            test for test, at in known if at.outcome == "red" or (at.outcome != "green" and test in self.tests)
        )

    def is_stray(self, test: str, message: str) -> bool:
        """Whether a test that fails on the base fails here with an error that it does not have there."""
        error, on_base = re.match(r"\w+Error\b", message), self._result(test)
        return bool(error and on_base.outcome == "red" and error[0] not in {*on_base.errors, "AssertionError"})

    def may_hang(self) -> bool:
        """Whether a test hangs on the base's code, or might if it could load there."""
        return any(at.hangs or (at.outcome == "new-code" and test in self.tests) for test, at in self._on_base.items())


def _named(place: Place, tests: Iterable[str], run: Run) -> list[str]:
    """The tests of the def at `place`: those whose ids end in its whole name or, as under a mixin, in its own."""
    own = _parts(place.scope[-1])
    parts = {test: _parts(run.ids.function_of(test)) for test in tests if own and own[-1] in test}
    namesakes = [test for test, each in parts.items() if each[-len(own) :] == own]
    homes = (place.path, posixpath.dirname(place.path) or ".", None)
    here = [test for test in namesakes if run.ids.file_of(test) in homes]
    whole = _parts(" ".join(place.scope))
    exact = [test for test in here if parts[test][-len(whole) :] == whole]
    return exact or (here or namesakes if len(place.scope) > 1 else [])


def _parts(name: str) -> list[str]:
    return re.findall(r"\w+", name)
