"""Which tests a change adds, alters or takes away, from the differences in the test code and the runs of both sides."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from falsify.changes.files import File
from falsify.commands.prove.protection.index import TestIndex, parts
from falsify.commands.prove.protection.units import Difference, Kind, Unit, differences, is_check
from falsify.model.run import Result, Run


class Listing(IntEnum):
    """Which cases of an altered test count among the change's tests. New cases always do."""

    NEW_CASES = 0
    ALL_UNLESS_NEW_CASES = 1
    ALL = 2


class Risk(IntEnum):
    """What an altered test may no longer catch."""

    NONE = 0
    UNREACHED = 1
    """It has all its checks, so only the breaks of code that it no longer runs."""
    SOME = 2
    """It was rewritten and grew. That can lose any break, but seldom does."""
    ANY = 3


class Effect(NamedTuple):
    """What a difference means for a test. `words` are those that differ."""

    listing: Listing
    risk: Risk
    words: frozenset[str] = frozenset()

    def joined(self, other: "Effect | None") -> "Effect":
        if other is None:
            return self
        return Effect(max(self.listing, other.listing), max(self.risk, other.risk), self.words | other.words)


class Growth(NamedTuple):
    """The lines of an altered test that have new assertions, and those that run before anything new."""

    path: str = ""
    checks: frozenset[int] = frozenset()
    as_before: range = range(0)

    def lines_in(self, result: Result) -> set[int]:
        """The lines of the test's file to which its failures point."""
        place = re.compile(rf"(?<![\w.-]){re.escape(posixpath.basename(self.path))}(?:\", line |[:(])(\d{{1,9}})")
        return {int(line) for failure in result.failures if self.path for line in place.findall(failure.detail)}


_EFFECTS: dict[Kind, Effect] = {
    "added": Effect(Listing.ALL, Risk.ANY),  # it may take the place of an older test of the same name
    "removed": Effect(Listing.ALL, Risk.ANY),
    "moved": Effect(Listing.NEW_CASES, Risk.UNREACHED),
    "extended": Effect(Listing.ALL_UNLESS_NEW_CASES, Risk.NONE),
    "inserted": Effect(Listing.ALL, Risk.UNREACHED),
    "respelt": Effect(Listing.NEW_CASES, Risk.UNREACHED),
    "new-head": Effect(Listing.NEW_CASES, Risk.ANY),
    "grown": Effect(Listing.ALL, Risk.SOME),
    "rewritten": Effect(Listing.ALL, Risk.ANY),
}
_INDIRECT = Effect(Listing.NEW_CASES, Risk.UNREACHED)


class Alterations:
    """The tests that changed, by their ids. Call `compare` once it is known whether the base must be run."""

    def __init__(self, files: Sequence[File], before: TestIndex, now: TestIndex, run: Run) -> None:
        """`run` is the branch's, with no mutant."""
        self.before, self.now, self._run = before, now, run
        self._renames = {file.origin: file.path for file in files if file.origin}
        old = before.parse(file.origin or file.path for file in files)
        self._differences = differences(old, now.parse(file.path for file in files))
        now.add_tests(run.results)
        self._effects: dict[str, Effect] = {}
        self._is_explained = True
        """Each difference has led to tests by their names."""
        self._find_effects(Run())
        self.listed: list[str] = []
        """The tests that the change adds or alters."""
        self.new: set[str] = set()
        """Those that the base did not have in any form."""
        self.at_risk: dict[str, Effect] = {}
        """The tests that passed on the base, and that may now catch less. The ids are the base's."""

    @property
    def has_differences(self) -> bool:
        return bool(self._differences)

    @property
    def affected(self) -> Collection[str]:
        """The branch's tests that some difference leads to."""
        return self._effects.keys()

    @property
    def files_with_new_examples(self) -> set[str]:
        return {each.unit.path for each in self._differences if each.unit.role == "examples"}

    @property
    def keeps_each_function(self) -> bool:
        """Whether the base can have no test function that the branch lacks."""
        return all(each.unit.role == "import" or (each.new and each.kind != "moved") for each in self._differences)

    def needs_base(self) -> bool:
        """Whether only a run of the base's tests can tell what changed, as against the text of the tests."""
        if any(each.kind not in ("added", "extended") or each.unit.role == "data" for each in self._differences):
            return True
        old_names = {(unit.path, unit.scope, unit.title) for unit in self.before.parse(self.now.parsed)}
        added = (each.unit for each in self._differences if each.kind == "added" and each.unit.role == "function")
        extended = (test for test, effect in self._effects.items() if effect.risk < Risk.SOME)
        return (
            not self._is_explained
            or any((unit.path, unit.scope, unit.title) in old_names for unit in added)
            or any(self._run.ids.function_of(test) != test or self._effects[test].risk for test in extended)
        )

    def compare(self, base: Run | None, had: Collection[str] = ()) -> None:
        """`base` ran the base's code and tests. It is None if that was not needed, or could not be done.

        `had` are further tests that the base is known to have.
        """
        if base is None:
            self.listed = [test for test in self._run.results if self._effect(test).listing]
            added = {each.new for each in self._differences if each.kind == "added"}
            self.new = {test for test in self.listed if self.now.unit_of(test) in added}
            return
        self._find_effects(base)
        function_of, now = self._run.ids.function_of, self._run.results
        now_called = {test: self._renamed(test) for test in (*base.collected, *base.results, *had)}
        kept = set(now_called.values())
        unloaded = {*base.broken_modules, *base.skipped_modules}
        cases_before, cases_now = (Counter(map(function_of, tests)) for tests in (kept, now))
        # As many cases as before may have other ids only because those come from the clock, or from a line number.
        same = {function_of(test) for test in now if test not in self._effects} & {
            function for function, count in cases_now.items() if cases_before[function] == count
        }
        moved = self._moved(kept)
        come = {test for test in now if test not in kept and function_of(test) not in same} - moved.keys()
        self.new = {test for test in come if test in self._effects or self._run.ids.file_of(test) not in unloaded}
        with_new_cases = set(map(function_of, self.new))
        for test in now:
            least = Listing.ALL if function_of(test) in with_new_cases else Listing.ALL_UNLESS_NEW_CASES
            self.listed += [test] if test in self.new or self._effect(test).listing >= least else []
        still_run = {unit for test, unit in moved.items() if now[test].outcome == "passed"}
        for test in (test for test, result in base.results.items() if result.outcome == "passed"):
            if effect := self._risk(test, now_called[test], function_of(now_called[test]) in same, still_run):
                self.at_risk[test] = effect

    def _risk(self, test: str, name_now: str, has_new_id: bool, still_run: Collection[Unit]) -> Effect | None:
        result, effect = self._run.results.get(name_now), self._effect(name_now)
        if result is None and has_new_id:
            return None
        if result is None and still_run and self.before.unit_of(test) in still_run:
            return _EFFECTS["moved"]
        if result is None or not result.ran:
            return _EFFECTS["removed"]
        return effect if effect.risk and result.outcome == "passed" else None  # a red test is reported as that

    def _effect(self, test: str) -> Effect:
        return self._effects.get(test, Effect(Listing.NEW_CASES, Risk.NONE))

    def words_changed(self, test: str) -> frozenset[str]:
        return self._effect(test).words

    def may_check_more(self, test: str) -> bool:
        """Whether a test is new, has grown, or has a helper whose checks changed."""
        effect = self._effect(test)
        return test in self.new or effect.risk < Risk.SOME or any(map(is_check, effect.words))

    def growth(self, test: str) -> Growth:
        """What a test's own function has gained, if the base had it too."""
        unit = self.now.unit_of(test)
        found = next((each for each in self._differences if each.new is unit and each.old), None)
        if not (unit and found) or test in self.new:
            return Growth()
        added = found.added_lines
        checks = frozenset(line for line, text in added.items() if is_check(text))
        is_appended = found.kind == "extended" and bool(checks) and self._effect(test).risk == Risk.NONE
        return Growth(unit.path, checks, range(unit.line, min(added)) if is_appended else range(0))

    def _renamed(self, test: str) -> str:
        file = self._run.ids.file_of(test) or ""
        return self._renames[file] + test.removeprefix(file) if file in self._renames else test

    def _moved(self, kept: Collection[str]) -> dict[str, Unit]:
        """The tests that only have another name or place, each with the unit that it was."""
        moves = {each.new: each.old for each in self._differences if each.kind == "moved"}
        functions = set(map(self._run.ids.function_of, kept))
        others = (test for test in self._run.results if moves and self._run.ids.function_of(test) not in functions)
        return {test: old for test in others if (old := moves.get(self.now.unit_of(test)))}

    def _find_effects(self, base: Run) -> None:
        """Follow each difference through the helpers and fixtures that use it, to the tests."""
        self._effects, self._is_explained = {}, True
        self.before.add_tests(base.results)
        seen: dict[Unit, Effect] = {}
        waiting = [start for each in self._differences if (start := self._start(each))]
        new_units = {each.new for each in self._differences if each.kind == "added"}
        while waiting:
            unit, effect = waiting.pop()
            if seen.get(unit) == (effect := effect.joined(seen.get(unit))):
                continue
            seen[unit] = effect
            if tests := self.now.tests_of(unit):
                self._affect(tests, effect)
                continue
            if unit in new_units:
                effect = _INDIRECT
            names = {name for name in unit.defines if unit not in new_units or name == unit.name.partition(".")[0]}
            users = self.now.users(unit, names or unit.defines)
            waiting += [(user, effect) for user in users if user not in new_units]
            if unit.role == "group" or "autouse" in unit.words or not (users or unit.role == "import"):
                self._affect_scope(unit, effect, base)
                owners = self.now.users(unit, unit.scope[-1:]) if unit.name else []
                waiting += [(user, effect) for user in owners if user.scope[-1:] != unit.scope[-1:]]

    def _start(self, difference: Difference) -> tuple[Unit, Effect] | None:
        """A removed test, and a name that only comes or goes with its import, change no other test."""
        kind, unit = difference.kind, difference.unit
        is_whole = kind in ("added", "removed", "moved")
        if (is_whole and unit.role in ("import", "group")) or (kind == "removed" and self.before.tests_of(unit)):
            self._is_explained &= unit.role == "import"
            return None
        if unit.role == "examples" and not self.now.tests_of(unit):
            return None
        return unit, _EFFECTS[kind]._replace(words=difference.words)

    def _affect(self, tests: Iterable[str], effect: Effect) -> None:
        self._effects |= {test: effect.joined(self._effects.get(test)) for test in tests}

    def _affect_scope(self, unit: Unit, effect: Effect, base: Run) -> None:
        """Code that no test names may be a hook, or may make tests. Either way it concerns the tests around it."""
        self._is_explained = False
        scope = parts(" ".join((*unit.scope, unit.name) if unit.role == "group" else unit.scope))
        folder, file_of = posixpath.dirname(unit.path), self._run.ids.file_of
        in_file = [test for test in self._run.results if file_of(test) in (unit.path, folder or ".", None)]
        below = [test for test in self._run.results if test.startswith(f"{folder}/" if folder else "")]
        near = in_file or below or (list(self._run.results) if unit.role == "data" else [])
        tests = [test for test in near if set(scope) <= set(parts(test))]
        if unit.defines and not unit.scope and unit.role in ("function", "statement") and "autouse" not in unit.words:
            effect = _INDIRECT  # most likely nothing runs it, as with a benchmark
        elif made := [test for test in tests if not self.now.unit_of(test)]:
            has_other_ids = bool(set(made) - base.results.keys())
            self._affect(made, effect._replace(listing=Listing.NEW_CASES) if has_other_ids else effect)
            effect = effect if unit.name else effect._replace(listing=Listing.NEW_CASES)
            tests = [test for test in tests if test not in made]
        self._affect(tests, effect)
