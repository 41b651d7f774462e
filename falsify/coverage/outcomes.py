"""Relating the tests of a run with probes to those of its baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from falsify.model.run import Result, Run


class Roster:
    """The baseline's tests, each with its bit in a mask."""

    def __init__(self, baseline: Run) -> None:
        self._baseline = baseline
        self.tests = tuple(dict.fromkeys([*baseline.collected, *baseline.results]))
        self._bits = {test: 1 << place for place, test in enumerate(self.tests)}
        self.ran = self.mask(test for test, result in baseline.results.items() if result.outcome != "skipped")
        self._by_name: defaultdict[str, int] = defaultdict(int)
        self._by_function: defaultdict[str, int] = defaultdict(int)
        for test, bit in self._bits.items():
            self._by_name[test.replace("\n", " ")] |= bit
            self._by_function[baseline.ids.function_of(test)] |= bit
        for name, tests in baseline.shared_names.items():
            self._by_name[name] |= self.mask(tests)
        # A doc-test of Rust is a program of its own, which cannot tell its name. Only their ids have a space.
        self._by_name["(doc-test)"] = self.mask(test for test in self.tests if " " in test)
        for name, test in baseline.aliases.items():
            self._by_name[name] |= self.mask([test])

    def mask(self, tests: Iterable[str]) -> int:
        return sum(self._bits.get(test, 0) for test in set(tests))

    def named(self, mask: int) -> frozenset[str]:
        return frozenset(test for test, bit in self._bits.items() if mask & bit)

    def mask_of(self, name: str) -> int:
        """The tests that a name in the log stands for. The id of a case may change from run to run."""
        own = self._by_name.get(name, 0) | self._by_function.get(name, 0)
        return own or self._by_function.get(self._baseline.ids.function_of(name), 0)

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
