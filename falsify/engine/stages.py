"""Choosing the tests to try before a mutant's whole suite: those that reach it, likeliest and quickest first."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import lru_cache

from falsify.model import Mutant, Suite
from falsify.model.run import Run
from falsify.runners import registry

SECONDS_TO_CATCH = (0.01, 0.1)
"""How long the first stages may take in the baseline, where any failure will do. A last one has the rest."""
SECONDS_TO_PROVE = (0.3,)
"""The same for a proof, whose row should name the tests that catch it."""
SLOW_SUITE_SECONDS = 1.0
"""Below this, naming single functions saves less than the further runs of a survivor cost, unless those are warm."""
Stages = tuple[frozenset[str], ...]


class Catchers:
    """The tests that have caught other mutants of each function, and are likely to catch the next."""

    def __init__(self) -> None:
        self._tests: defaultdict[Hashable, set[str]] = defaultdict(set)

    def add(self, mutant: Mutant, tests: Iterable[str]) -> None:
        self.of(mutant).update(tests)

    def of(self, mutant: Mutant) -> set[str]:
        return self._tests[mutant.edits[0].file, mutant.edits[0].scope]


def ranked(mutant: Mutant, baseline: Run, reaching: Collection[str], catchers: Collection[str] = ()) -> list[str]:
    """Those of the tests that pass in the baseline. One case of each function comes before a second of any."""
    names = [_letters(name) for name in (mutant.edits[0].scope or "").split(".") if not name.startswith("__")]
    passing = [test for test, result in baseline.results.items() if test in reaching and result.outcome == "passed"]
    cases: Counter[str] = Counter()
    keys = {}
    for test in passing:
        cases[function := baseline.ids.function_of(test)] += 1
        likeness = sum(name in _letters(function) for name in names)
        keys[test] = test not in catchers, -likeness, cases[function], baseline.results[test].seconds
    return sorted(passing, key=keys.__getitem__)


def for_catch(baseline: Run, tests: Sequence[str]) -> Stages:
    return _cut(baseline, [[test] for test in tests], 0, SECONDS_TO_CATCH)


def for_proof(suite: Suite, baseline: Run, tests: Sequence[str], first: Collection[str], is_warm: bool) -> Stages:
    """Stages that `arguments` can name: whole test functions, or else the smallest suites that the runner has.

    A test that no suite singles out is left to the whole suite.
    """
    if _options(suite, baseline) is None:
        return ()
    framework, by_function = registry.framework(suite.runner), _is_by_function(suite, baseline, is_warm)
    unit_of = {
        test: (framework.function_key(test),) if by_function else _smallest_suite(suite, baseline, test)
        for test in baseline.results
    }
    members = defaultdict(list)
    for test, unit in unit_of.items():
        members[unit].append(test)
    required = dict.fromkeys(unit for test, unit in unit_of.items() if test in first)
    if () in required:
        return ()
    units = required | dict.fromkeys(filter(None, (unit_of[test] for test in tests)))
    startup = 0.0 if is_warm else baseline.startup_seconds
    return _cut(baseline, [members[unit] for unit in units], len(required), SECONDS_TO_PROVE, startup)


def arguments(suite: Suite, baseline: Run, stage: Collection[str], is_warm: bool) -> tuple[str, ...]:
    """The runner's arguments for a stage of `for_proof`."""
    framework, options = registry.framework(suite.runner), _options(suite, baseline) or ()
    if _is_by_function(suite, baseline, is_warm):
        return (*framework.suite_for_functions(stage), *options)
    return (*framework.joined(_smallest_suite(suite, baseline, test) for test in stage), *options)


def _options(suite: Suite, baseline: Run) -> tuple[str, ...] | None:
    """The suite's arguments other than its files, which a stage keeps.

    None if they cannot be told apart, or if the suite names single tests, since a stage could then run more.
    """
    is_known = baseline.positional is not None and all(suite.args.count(arg) == 1 for arg in baseline.positional)
    if any("::" in arg or (arg.startswith("-") and not is_known) for arg in suite.args):
        return None
    return tuple(arg for arg in suite.args if arg not in (baseline.positional or ())) if is_known else ()


def _smallest_suite(suite: Suite, baseline: Run, test: str) -> tuple[str, ...]:
    return baseline.suites.get(test) or registry.framework(suite.runner).suite_for([test])


def seconds_of(baseline: Run, tests: Iterable[str]) -> float:
    return sum(baseline.results[test].seconds for test in tests if test in baseline.results)


def overhead_of(baseline: Run) -> float:
    """The time that a cold run of the suite spends outside its tests, as on imports and on making a database."""
    return baseline.startup_seconds or max(0.0, baseline.seconds - baseline.tests_seconds)


def _is_by_function(suite: Suite, baseline: Run, is_warm: bool) -> bool:
    is_slow = baseline.tests_seconds > SLOW_SUITE_SECONDS
    return is_warm or (is_slow and registry.capabilities(suite).names_functions)


def _cut(
    baseline: Run, groups: Sequence[Sequence[str]], required: int, budgets: Sequence[float], startup: float = 0.0
) -> Stages:
    """Fill one stage after another with whole groups. The first has at least `required` of them."""
    stages: list[list[str]] = [[]]
    spent = 0.0
    for place, group in enumerate(groups):
        spent += (seconds := seconds_of(baseline, group))
        if place >= max(required, 1) and len(stages) <= len(budgets) and spent > budgets[len(stages) - 1]:
            stages.append([])
            spent = seconds
        stages[-1] += group
    while stages:
        start = startup if stages[1:] else 0.0  # a first stage loads only its own files
        if start + seconds_of(baseline, stages[-1]) <= (start + baseline.tests_seconds) / 2:
            break
        stages.pop()  # the whole suite has to follow it, and takes little longer
    return tuple(frozenset(stage) for stage in stages if stage and len(stage) < len(baseline.results))


@lru_cache(maxsize=1 << 16)
def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
