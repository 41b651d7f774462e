"""Relating the tests of a run with probes to those of its baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

from falsify.model.coverage import tests_in
from falsify.model.run import Result, Run


class Roster:
    """The baseline's tests, each with its bit in a mask."""

    def __init__(self, baseline: Run) -> None:
        self._baseline = baseline
        self.tests = tuple(dict.fromkeys([*baseline.collected, *baseline.results]))
        self._places = {test: place for place, test in enumerate(self.tests)}
        self.ran = self.mask(test for test, result in baseline.results.items() if result.outcome != "skipped")
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        by_function = defaultdict(list)
        for test in self.tests:
            self._by_name[test.replace("\n", " ")].append(test)
            by_function[baseline.ids.function_of(test)].append(test)
        self._function_mask = lru_cache(lambda function: self.mask(by_function.get(function, ())))
        for name, tests in baseline.shared_names.items():
            self._by_name[name] += tests
        # A doc-test of Rust is a program of its own, which cannot tell its name. Only their ids have a space.
        self._by_name["(doc-test)"] = [test for test in self.tests if " " in test]
        for name, test in baseline.aliases.items():
            self._by_name[name].append(test)

    def mask(self, tests: Iterable[str]) -> int:
        return sum(1 << place for test in set(tests) if (place := self._places.get(test)) is not None)

    def named(self, mask: int) -> frozenset[str]:
        return tests_in(mask, self.tests)

    def mask_of(self, name: str) -> int:
        """The tests that a name in the log stands for. The id of a case may change from run to run."""
        own = self.mask(self._by_name.get(name, ())) | self._function_mask(name)
        return own or self._function_mask(self._baseline.ids.function_of(name))

    def disturbed(self, run: Run, asked: int) -> int:
        """Those of the `asked` tests that did not end as in the baseline."""
        if run.ending != "finished":
            return asked
        before, function_of = self._baseline.results, self._baseline.ids.function_of
        tests = self.named(asked) & before.keys()
        changed = {test for test in tests & run.results.keys() if _end(before[test]) != _end(run.results[test])}
        renamed = Counter(
            (function_of(test), _end(result)) for test, result in run.results.items() if test not in before
        )
        for test in tests - run.results.keys():
            renamed[key := (function_of(test), _end(before[test]))] -= 1
            changed |= {test} if renamed[key] < 0 else set()
        has_stray_failure = run.exit_failed and not run.failed and not self._baseline.exit_failed
        return self.mask(changed) or (asked if has_stray_failure else 0)


def _end(result: Result) -> tuple[str, ...]:
    return result.outcome, *(failure.kind for failure in result.failures[:1])
