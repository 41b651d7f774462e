"""Matching a claim's test ids against a suite, and deriving a claim from what failed."""

import re
from collections.abc import Collection, Iterable, Sequence

from falsify.model import Claim
from falsify.model.run import Run

FLOOD = 10
"""More failing test functions than this are too many to list in a spec."""
_NAMED_IN_A_FLOOD = 3
_PLAIN_IDS = Run()


def matching(pattern: str, tests: Iterable[str], run: Run = _PLAIN_IDS) -> list[str]:
    """The tests that an id stands for: itself, its cases, or whatever its `*` allows. `run` says how ids are read."""
    tests = tests if isinstance(tests, Collection) else list(tests)
    pattern = run.aliases.get(pattern, pattern) if pattern not in tests else pattern
    if pattern in tests:  # also where a parameter's id holds a `*`
        return [pattern]
    whole = re.compile(".*".join(map(re.escape, re.split(r"\*+", pattern))) + r"(\[.*\])?", re.DOTALL)
    named = {test for alias, test in run.aliases.items() if whole.fullmatch(alias)} | {pattern}
    return [test for test in tests if whole.fullmatch(test) or test in named or run.ids.function_of(test) in named]


class FailureMatch:
    """Which of a run's failures a claim accounts for."""

    def __init__(self, claim: Claim, baseline: Run, failed: Iterable[str]) -> None:
        failed = set(failed)

        def among_failed(pattern: str) -> list[str]:
            # An id that the suite has means that test alone, whatever happens to fail.
            exact = {pattern, baseline.aliases.get(pattern, pattern)} & baseline.results.keys()
            return sorted(failed.intersection(matching(pattern, failed | exact, baseline)))

        self.by_entry = {entry: among_failed(entry) for entry in claim.falsifiers}
        self.named = sorted({test for tests in self.by_entry.values() for test in tests})
        self.allowed = sorted({test for entry in claim.also_fails for test in among_failed(entry)} - set(self.named))
        self.undeclared = sorted(failed - {*self.named, *self.allowed})
        self.silent = [entry for entry, tests in self.by_entry.items() if not tests]


def derive(claim: Claim, run: Run, baseline: Run, repeats: Sequence[Run] = (), unfit: Collection[str] = ()) -> Claim:
    """The claim that a run bears out, for a mutant that names no falsifier. What the spec does declare stays.

    A case whose id is not in the baseline and in each of the `repeats` is named by its function. The `unfit`
    tests are falsifiers only if no other fails.
    """
    if claim.expect == "hang":
        return Claim("hang", tuple(sorted(run.running)), also_fails=claim.also_fails)
    renamed = {test for test in run.failed for other in (baseline, *repeats) if _is_renamed(test, other)}
    excused = {test for entry in claim.also_fails for test in matching(entry, run.results, run)}
    failed = [test for test in run.failed if test not in excused] or run.failed
    eligible = [test for test in failed if _can_be_falsifier(test, run, baseline)]
    entries = _entries([test for test in eligible if test not in unfit] or eligible or failed, run, renamed)
    if len(entries) > FLOOD and not isinstance(claim.failures, int):
        entries = dict(sorted(entries.items(), key=lambda entry: len(entry[1]))[:_NAMED_IN_A_FLOOD])
    named = {test for tests in entries.values() for test in tests}
    others = [test for test in failed if test not in named]
    failures = claim.failures or (len(named) if len(named) > len(entries) else None)
    also_fails = tuple(dict.fromkeys([*claim.also_fails, *allowance(others, run, renamed)]))
    return Claim("red", tuple(entries), failures, also_fails, claim.fails_with, claim.fails_at)


def allowance(tests: Sequence[str], run: Run, renamed: Collection[str] = ()) -> list[str]:
    """A short `also_fails` that covers these failed tests: their ids, or else their files, or else everything."""
    by_file = dict.fromkeys(map(run.ids.pattern_for_file, tests))
    return next((list(found) for found in (_entries(tests, run, renamed), by_file) if len(found) <= FLOOD), ["*"])


def _is_renamed(test: str, other: Run) -> bool:
    """Whether another run has cases of this test's function, but not this one."""
    function = other.ids.function_of(test)
    is_missing_case = test != function and test not in other.results
    return is_missing_case and any(each.startswith(function) for each in other.results)


def _can_be_falsifier(test: str, run: Run, baseline: Run) -> bool:
    did_not_pass = test in baseline.results and baseline.results[test].outcome != "passed"
    return not did_not_pass and any(failure.phase == "call" for failure in run.results[test].failures)


def _entries(tests: Iterable[str], run: Run, renamed: Collection[str]) -> dict[str, list[str]]:
    """Ids that stand for these failed tests and no other that failed, each with its tests."""
    cases: dict[str, list[str]] = {}
    for test in tests:
        cases.setdefault(run.ids.function_of(test), []).append(test)
    entries = {}
    for function, group in cases.items():
        is_wanted = (len(group) > 1 or group[0] in renamed) and function not in run.results
        if is_wanted and set(matching(function, run.failed, run)) == set(group):
            entries[function] = group
        else:
            entries |= {test: [test] for test in group}
    return entries
