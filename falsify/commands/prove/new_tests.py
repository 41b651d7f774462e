"""The tests that a change adds or alters, and what each does with the code as it was on the base."""

import posixpath
import re
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from falsify.changes.hunks import WORD, Place, undone, walk
from falsify.commands.prove import runs
from falsify.commands.prove.areas import Area
from falsify.commands.prove.pieces import Compared, Pieces
from falsify.engine.pool import Engine, Worker
from falsify.languages import Statement
from falsify.model import Suite
from falsify.model.receipt import NewTest
from falsify.model.run import Failure, Run
from falsify.model.words import code, shorten
from falsify.scratch.tree import Contents

_MISSING_NAME = re.compile(
    r"(?:has no attribute|does not have the attribute|cannot import name|No module named|export named"
    r"|Cannot find (?:module|package)) ['\"]([^'\"]+)|([\w$]+)'?\)? is not (?:defined|a function|a constructor)"
)
_WRONG_CALL = re.compile(
    r"TypeError: .*(?:unexpected keyword|positional argument|required (?:keyword-only )?argument|multiple values for"
    r"|takes (?:no|exactly|at most|at least) |must have at least|expected (?:at \w+ )?\d+ argument)"
)
_MOST_RESTARTS = 3


class OnBase(NamedTuple):
    outcome: Literal["red", "green", "new-code", "unknown"]
    cause: str = ""
    hangs: bool = False
    errors: frozenset[str] = frozenset()
    """The types of the exceptions with which it fails."""


class _Definition(NamedTuple):
    """A def among the tests that the change adds or alters."""

    place: Place
    statement: Statement
    only_grew: bool
    """Nothing was taken from its body, so new cases would explain the difference."""


class NewTests:
    """One area's tests. After `survey`, `tests` has those of the change, and `suite` is the narrowest with them all."""

    def __init__(self, engine: Engine, area: Area, pieces: Pieces, base_contents: Contents) -> None:
        self._engine, self._area, self._pieces, self._base_contents = engine, area, pieces, base_contents
        self._definitions = list(_changed_definitions(area))
        self._on_base: dict[str, OnBase] = {}
        self._lock = threading.Lock()
        self.tests: dict[str, NewTest] = {}
        self.suite: Suite | None = None
        self.surveyed = self._suite_to_survey()
        """The suite in which to look for them. None if no test can have changed."""
        self.usual: Run | None = None
        """The run of `surveyed` with no mutant."""

    def _suite_to_survey(self) -> Suite | None:
        area, framework = self._area, self._area.framework
        changed = [each.file for each in area.tests if each.file.after is not None and (each.hunks or not each.outline)]
        changed += [each.file for each in area.code if any(hunk.place.is_test for hunk in each.hunks)]
        if any(not framework.is_test_file(file.path) for file in changed):
            return area.whole  # any test may take its cases from a helper or a data file
        return area.suite(framework.suite_for_files(file.path for file in changed)) if changed else None

    def survey(self, *others: Callable[[Worker], Run]) -> None:
        """Run the tests with no mutant and on the base's code, and see which the base had. `others` run meanwhile."""
        if (suite := self.surveyed) is None:
            return

        def on_both_sides(worker: Worker) -> Run:
            usual = runs.baseline(worker, suite)
            if usual.ending == "finished":
                self.ask(worker, suite, [test for test, result in usual.results.items() if result.ran])
            return usual

        *_, usual, former = runs.together(self._engine, suite, [*others, on_both_sides, self._former_tests])
        assert usual
        self.usual = usual
        if usual.ending != "finished":
            return
        passing = [test for test, result in usual.results.items() if result.outcome == "passed"]
        chosen = self._choose(usual, former)
        # An unchanged test can change through its helpers or its data. It shows that by failing on the base.
        chosen |= {test for test in passing if self._on_base[test].outcome == "red"}
        self.tests = {test: self._describe(test, usual) for test in usual.results if test in chosen}
        for path in {each.place.path for each in self._definitions}.intersection(usual.broken_modules):
            self.tests[path] = NewTest(id=path, base="unknown", base_cause="It does not load.", outcome="failed")
        if judged := [test for test in passing if test in chosen]:
            self.suite = self._area.suite(self._area.framework.suite_for(judged))

    def _former_tests(self, worker: Worker) -> Run | None:
        """The surveyed suite as the base had it. The runner need not run its tests, only name them."""
        assert self.surveyed
        area, contents = self._area, dict(self._base_contents)
        contents |= {each.file.path: each.file.before for each in area.tests}
        contents |= {each.file.path: each.file.before for each in area.code if not each.file.origin}
        had = [path for path in self._engine.snapshot.listing.files() if contents.get(path, b"") is not None]

        def existed(place: str) -> bool:
            return place == "." or any(path == place or path.startswith(f"{place}/") for path in had)

        args = tuple(arg for arg in self.surveyed.args if all(map(existed, area.framework.paths_in([arg]))))
        if self.surveyed.args and not args:
            return Run()
        suite, why = area.suite(args), "the tests that the base had"
        run = runs.survey(worker, suite, why, contents, frozenset()) if worker.runner(suite).can_select else Run()
        if not (run.deselected or run.results):  # this runner names only the tests that it runs
            run = runs.survey(worker, suite, why, contents)
        return run if run.ending == "finished" else None

    def _choose(self, usual: Run, former: Run | None) -> set[str]:
        function_of = usual.ids.function_of
        had = {*former.collected, *former.results, *former.deselected} if former else set(usual.results)
        unknown = {*former.broken_modules, *former.skipped_modules} if former else set()
        cases_before, cases_now = (Counter(map(function_of, tests)) for tests in (had, usual.results))
        new = {test for test in usual.results if test not in had and usual.ids.file_of(test) not in unknown}
        moved = list(_moved_definitions(self._area))
        new -= {test for place in moved for test in _named(place, new, usual)}
        with_new_cases = set(map(function_of, new))
        # As many cases as before, under other ids, may just take their ids from the clock or from chance.
        chosen = {test for test in new if cases_now[function_of(test)] != cases_before[function_of(test)]}
        for each in self._definitions:
            named = _named(each.place, usual.results, usual)
            chosen.update(
                test for test in named if test in new or not (each.only_grew and function_of(test) in with_new_cases)
            )
        return chosen

    def _describe(self, test: str, usual: Run) -> NewTest:
        result = usual.results[test]
        if result.outcome == "passed":
            return NewTest(id=test, base=self._on_base[test].outcome, base_cause=self._on_base[test].cause)
        if result.outcome == "failed":  # if it passes on the base's code, the change broke it
            return NewTest(
                id=test, base="green" if self._on_base[test].outcome == "green" else "unknown", outcome="failed"
            )
        return NewTest(id=test, base="unknown", outcome="skipped")

    def ask(self, worker: Worker, suite: Suite, tests: Collection[str]) -> dict[str, OnBase]:
        """What these tests of `suite` do with the whole change undone. Each is run so only once."""
        with self._lock:
            if not self._base_contents:
                failed = runs.baseline(worker, suite).failed
                self._on_base |= {test: OnBase("red" if test in failed else "green") for test in tests}
            for attempt in range(_MOST_RESTARTS):  # a test that hangs, or ends the process, keeps others from running
                if not (waiting := frozenset(tests).difference(self._on_base)):
                    break
                usual = runs.baseline(worker, suite)
                only = waiting if worker.runner(suite).can_select and (attempt or suite != self.surveyed) else None
                run = runs.survey(worker, suite, "the tests on the base's code", self._base_contents, only, usual)
                self._on_base |= {test: found for test in waiting if (found := self._outcome(test, run, usual))}
            unknown = OnBase("unknown", "The run ended before it had a result.")
            return {test: self._on_base.setdefault(test, unknown) for test in tests}

    def _outcome(self, test: str, run: Run, usual: Run) -> OnBase | None:
        if test in run.running:
            hangs = run.ending == "timeout"
            return OnBase("red", "It hangs." if hangs else "It ends the test process.", hangs)
        if test not in run.results:
            if run.running:
                return None
            problem = run.broken_modules.get(usual.ids.file_of(test) or "") or run.problem
            # A traceback ends with its cause. A failed build starts with it, on the line after the exit status.
            lines = problem.strip().split("\n")
            said = (lines[:2] if run.ending == "unbuilt" else lines)[-1].removeprefix("E ").strip()
            return OnBase("new-code", code(shorten(said, 200)) if said else "")
        result = run.results[test]
        if result.outcome != "failed":
            return OnBase("green" if result.ran else "new-code", "" if result.ran else "It is skipped.")
        headline = result.failures[0].headline if result.failures else ""
        errors = frozenset(failure.kind for failure in result.failures)
        is_idle = bool(result.failures) and all(self.shows_nothing(failure.text) for failure in result.failures)
        return OnBase("new-code" if is_idle else "red", code(headline) if headline else "", errors=errors)

    def shows_nothing(self, failure: str) -> bool:
        """Whether a failure says only that a name which the change adds is missing, or that a call no longer fits."""
        first_line = failure.strip().partition("\n")[0]
        if first_line.startswith(("assert ", "AssertionError")) or "'NoneType'" in first_line:
            return False
        if missing := _MISSING_NAME.search(first_line):
            return not self._pieces.new_names.isdisjoint(WORD.findall(missing[1] or missing[2])[-3:])
        return bool(_WRONG_CALL.search(first_line))

    def fails_otherwise(self, run: Run) -> bool:
        """Whether a test ends in an error that it does not have on the base, as under code that is half undone."""

        def is_stray(failure: Failure, usual: OnBase) -> bool:
            if failure.kind == "AssertionError":
                return not failure.message  # a test's own assertion says what it found
            is_same = usual.outcome != "red" or failure.kind in usual.errors or not failure.kind.endswith("Error")
            return self.shows_nothing(failure.text) or not is_same

        known = [test for test in run.failed if test in self._on_base]
        return any(is_stray(failure, self._on_base[test]) for test in known for failure in run.results[test].failures)

    def may_fail(self) -> frozenset[str]:
        """The tests that are known to fail with the whole change undone.

        An old test does not count if it only shares a file with a new one that cannot load there.
        """
        known = self._on_base.copy().items()
        return frozenset(
            test for test, at in known if at.outcome == "red" or (at.outcome != "green" and test in self.tests)
        )

    def may_hang(self, or_unknown: bool) -> bool:
        """Whether a test hangs on the base's code or, with `or_unknown`, might if it could load there."""
        return any(at.hangs or (or_unknown and at.outcome == "new-code") for at in self._on_base.copy().values())

    def words_of(self, test: str) -> set[str]:
        """The names in a test's title and, as far as the change shows it, in its own code."""
        assert self.usual
        own = [each for each in self._definitions if _named(each.place, [test], self.usual)]
        title = test.removeprefix(self.usual.ids.file_of(test) or "")
        return {*WORD.findall(title), *(word for each in own for word in WORD.findall(each.statement.code))}


def contents_on_base(areas: Iterable[Area]) -> Contents:
    """The files that undo the whole change, and keep its tests."""
    contents: dict[str, bytes | None] = {}
    for each in (each for area in areas for each in (*area.code, *area.if_read)):
        if each.file.before is None or each.file.origin or not any(hunk.place.is_test for hunk in each.hunks):
            contents |= each.file.as_on_base
        else:
            text = undone(each.source.text, [hunk for hunk in each.hunks if not hunk.place.is_test])
            contents[each.file.path] = text.encode(each.source.encoding, "surrogateescape")
    return contents


def _functions(
    files: Iterable[Compared], role: str, whole_files: Collection[Compared]
) -> Iterator[tuple[Statement, Place]]:
    """The outermost functions among the tests that were `added` or `removed`, by themselves or with their class."""
    for file in files:
        for hunk in (hunk for hunk in file.hunks if hunk.role == role and not hunk.place.function):
            for statement, place in walk([*hunk.old, *hunk.new], hunk.place):
                is_outermost = statement.kind == "function" and place.scope == place.function
                if is_outermost and (place.is_test or file in whole_files):
                    yield statement, place


def _moved_definitions(area: Area) -> Iterator[Place]:
    files = [*area.tests, *area.code]
    gone = {statement.code for statement, _ in _functions(files, "removed", area.tests)}
    return (place for statement, place in _functions(files, "added", area.tests) if statement.code in gone)


def _changed_definitions(area: Area) -> Iterator[_Definition]:
    files, moved = [*area.tests, *area.code], set(_moved_definitions(area))
    added = _functions(files, "added", area.tests)
    yield from (_Definition(place, statement, False) for statement, place in added if place not in moved)
    for file in files:
        hunks = [hunk for hunk in file.hunks if hunk.place.function and (hunk.place.is_test or file in area.tests)]
        for statement, place in walk(file.outline, Place(file.file.path)):
            own = [hunk for hunk in hunks if hunk.place.function == place.scope]
            if own and statement.kind == "function":
                only_grew = all(hunk.role == "signature" or hunk.old_words <= hunk.new_words for hunk in own)
                yield _Definition(place, statement, only_grew)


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
