"""Matching a claim's test ids against a suite, and deriving a claim from what failed."""

import re
from collections.abc import Iterable, Mapping

from falsify.run import Run
from falsify.spec.model import Claim


def matching(pattern: str, tests: Iterable[str], aliases: Mapping[str, str]) -> list[str]:
    """The tests that an id stands for: itself, its parametrised cases, or whatever its `*` allows."""
    tests = list(tests)
    pattern = aliases.get(pattern, pattern) if pattern not in tests else pattern
    if pattern in tests:  # also where a parameter's id holds a `*`
        return [pattern]
    whole = re.compile(".*".join(map(re.escape, re.split(r"\*+", pattern))) + r"(\[.*\])?", re.DOTALL)
    named = {aliases[alias] for alias in aliases if whole.fullmatch(alias)}
    return [test for test in tests if whole.fullmatch(test) or test in named]


class Cast:
    """Which of a run's failures a claim accounts for."""

    def __init__(self, claim: Claim, baseline: Run, failed: Iterable[str]) -> None:
        failed = list(failed)
        # Matched against the whole suite, so that a pattern means the same whatever happens to fail.
        known = list(dict.fromkeys([*baseline.collected, *failed]))

        def among_failed(pattern: str) -> list[str]:
            return sorted(set(matching(pattern, known, baseline.aliases)).intersection(failed))

        self.by_entry = {entry: among_failed(entry) for entry in claim.falsifiers}
        self.named = sorted({test for tests in self.by_entry.values() for test in tests})
        self.allowed = sorted({test for entry in claim.also_fails for test in among_failed(entry)} - set(self.named))
        self.undeclared = sorted(set(failed) - {*self.named, *self.allowed})
        self.silent = [entry for entry, tests in self.by_entry.items() if not tests]


def derive(claim: Claim, run: Run) -> Claim:
    """The claim that a run bears out, for a mutant that names no falsifier."""
    if claim.expect == "hang":
        return Claim("hang", tuple(sorted(run.running)), also_fails=claim.also_fails)
    excused = {test for entry in claim.also_fails for test in matching(entry, run.collected, run.aliases)}
    failed = [test for test in run.failed if test not in excused] or run.failed
    in_call = [test for test in failed if any(failure.phase == "call" for failure in run.results[test].failures)]
    named = in_call or failed
    cases: dict[str, list[str]] = {}
    for test in named:
        cases.setdefault(function_of(test), []).append(test)
    entries = tuple(tests[0] if len(tests) == 1 else function for function, tests in cases.items())
    also_fails = (*claim.also_fails, *sorted(set(failed) - set(named)))
    failures = len(named) if len(named) > len(entries) else None
    return Claim("red", entries, failures, also_fails, claim.fails_with, claim.fails_at)


def function_of(test: str) -> str:
    """A test's id without its parameters."""
    path, separator, name = test.partition("::")
    return path + separator + name.partition("[")[0] if name.endswith("]") else test
