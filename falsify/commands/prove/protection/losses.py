"""The search for a break that the base's tests catch and the branch's miss."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from falsify.commands.prove.protection.alterations import Alterations, Risk
from falsify.commands.prove.protection.index import has_check
from falsify.commands.prove.protection.targets import Line
from falsify.commands.prove.protection.trials import Side, Trials, in_turns, is_about, sort_of, spread
from falsify.commands.prove.protection.units import WORD
from falsify.engine.progress import Progress
from falsify.languages import Candidate
from falsify.model.run import Run
from falsify.proof import protection

MOST_PER_TEST = 3
"""Losses that are shown for one test function."""
_MOST_CASES = 40
"""Of one function, whose lines are looked up."""


class Loss(NamedTuple):
    """The evidence from the base, for `protection.lost_with`."""

    caught: frozenset[str]
    caught_again: frozenset[str]
    control: Run


class Losses:
    """`base` has a coverage map of the tests that are at risk."""

    def __init__(self, trials: Trials, changed: Alterations, base: Side) -> None:
        self._trials, self._changed, self._base, self._now = trials, changed, base, trials.now
        self._function_of = base.baseline.ids.function_of
        self._cases: defaultdict[str, list[str]] = defaultdict(list)
        for test in changed.at_risk:
            self._cases[self._function_of(test)].append(test)
        code = {function: changed.before.code_of(cases[0]) for function, cases in self._cases.items()}
        self._checking = {test for test in changed.at_risk if has_check(code[self._function_of(test)])}
        self._lines = {function: self._lines_of(function, code[function] or function) for function in self._cases}
        self._rarity = cache(self._rarity_now)
        self._former = cache(lambda target: trials.lines.on_base(target, self._now.code, base.code))
        found = self._now.code.breaks_on(set().union(*self._lines.values()))
        self._takers = {target: takers for target in found if (takers := self._tests_for(target))}
        self._written = {test: changed.before.unit_of(test) or self._function_of(test) for test in changed.at_risk}
        """Each test as it was written, which is one for all its cases and all the classes that inherit it."""
        self._found = Counter[object]()
        self._lost: list[Candidate] = []
        self._catchers: Counter[tuple[str | None, str]] = Counter()
        """How often each of the branch's tests has caught a break, by the def of that break."""
        self.tried = 0

    def _lines_of(self, function: str, code: str) -> set[Line]:
        """The lines that it ran on the base, where they are now."""
        words = frozenset(WORD.findall(code))
        ran = set().union(*(self._base.code.lines_for(test, words) for test in self._cases[function][:_MOST_CASES]))
        return {now for line in ran if (now := self._trials.lines.now(line))}

    def _rarity_now(self, target: Candidate) -> int:
        return self._now.code.rarity(target, self._not_passing)

    @property
    def _not_passing(self) -> Collection[str]:
        run = self._now.baseline
        return [test for test, result in run.results.items() if result.outcome in ("failed", "xfailed")]

    def _tests_for(self, target: Candidate) -> frozenset[str]:
        """The base's tests that may have caught a break, and may no longer."""
        if (former := self._former(target)) is None:
            return frozenset()
        reaching = self._base.code.reaching(former)
        near = (cases for function, cases in self._cases.items() if (target.file, target.line) in self._lines[function])
        tests = (test for cases in near for test in cases if reaching is None or test in reaching)
        least = Risk.SOME if self._rarity(target) else Risk.UNREACHED
        return frozenset(test for test in tests if self._changed.at_risk[test].risk >= least)

    def _queue(self, function: str) -> list[Candidate]:
        """Where the fewest tests are left comes first, and then what the words that changed are about."""
        cases = self._cases[function]
        words = self._changed.at_risk[cases[0]].words
        targets = (target for target, takers in self._takers.items() if not takers.isdisjoint(cases))
        queue = spread(targets, lambda each: (self._rarity(each), not is_about(each, words), min(sort_of(each), 1)))
        if all(self._changed.at_risk[test].risk < Risk.ANY for test in cases):
            beyond = set([each for each in queue if self._rarity(each)][self._trials.limits.loss_if_grown :])
            return [each for each in queue if each not in beyond]
        return queue

    @property
    def untried(self) -> int:
        """How many breaks the limits left out, for the tests of which no loss was found."""
        open_tests = {test for test, written in self._written.items() if not self._found[written]}
        return sum(not takers.isdisjoint(open_tests) for takers in self._takers.values())

    def search(self, progress: Progress) -> Iterator[tuple[Candidate, Loss]]:
        """Yield each break that seems to be lost. Call `accept` for one that the whole suite then misses."""
        limit = self._trials.limits.loss
        queues = [self._queue(function)[: limit.per_test] for function in self._cases]
        offers = list(dict.fromkeys(in_turns(queues)))
        self._run_ahead(offers[: limit.in_all])
        for target, caught in self._trials.in_order(offers, self._is_wanted, self._try, limit.in_all):
            self.tried += 1
            del self._takers[target]
            loss = self._confirm(target, caught) if caught else None
            progress.advance(f"{target.file}:{target.line}", "lost" if loss else "not lost")
            if loss:
                yield target, loss

    def _run_ahead(self, targets: list[Candidate]) -> None:
        """In a compiled language, one build serves the first runs on the branch, and another those on the base."""
        now = self._now
        now.run_ahead(targets, lambda target: self._sample(self._likeliest_first(target)), fail_fast=True)
        missed = (
            target
            for target in targets
            if (
                protection.is_missed(now.ready[target], now.baseline)
                if target in now.ready
                else not self._rarity(target)
            )
        )
        takers = {former: self._takers[target] for target in missed if (former := self._former(target))}
        self._base.run_ahead(takers, takers.__getitem__)

    def accept(self, target: Candidate, tests: Collection[str]) -> None:
        self._found.update({self._written[test] for test in tests})
        self._lost.append(target)

    def _is_wanted(self, target: Candidate) -> bool:
        """After a test's first loss, only code that no test runs any more is worth the time.

        In a def that has a loss, only another guard makes a finding of its own.
        """
        most = 1 if self._rarity(target) else MOST_PER_TEST
        is_open = any(self._found[self._written[test]] < most for test in self._takers[target])
        near = [each for each in self._lost if (each.file, each.edit.scope) == (target.file, target.edit.scope)]
        return is_open and not any(each.line == target.line or sort_of(target) for each in near)

    def _try(self, target: Candidate) -> frozenset[str]:
        """The base's tests that catch a break which the branch's miss.

        Most breaks are still caught, and by a test near the altered one. So those run first.
        """
        now, base, takers, former = self._now, self._base, self._takers[target], self._former(target)
        reaching, why = self._likeliest_first(target), "whether the branch's tests notice"
        run = now.first_run(target, self._sample(reaching), why, fail_fast=True) if reaching else Run()
        if not (former and run and self._is_missed(target, run)):
            return frozenset()
        first = base.first_run(former, takers, "whether the base's test noticed")
        caught = takers & (protection.catchers(target.kind, first, base.baseline, self._checking) if first else set())
        rest = [test for test in reaching if test not in run.results]
        if caught and rest and not self._is_missed(target, now.run(target, rest, why, fail_fast=True)):
            return frozenset()
        return caught

    def _confirm(self, target: Candidate, caught: frozenset[str]) -> Loss | None:
        base = self._base
        again, control = self._trials.scheduler.together(
            lambda _: base.run(self._former(target), caught, "the same, in a new process", warm=False),
            lambda _: base.run(None, caught, "the base's test with no break", warm=False),
        )
        if not (again and control):
            return None
        return Loss(caught, frozenset(protection.noticing(again, base.baseline)), control)

    def _sample(self, tests: list[str]) -> list[str]:
        return [*tests[:1], *self._trials.quick_sample(tests[1:])]

    def _likeliest_first(self, target: Candidate) -> list[str]:
        """The branch's tests that reach a break."""
        now, scope = self._now, target.edit.scope
        file_of, listed, catchers = now.baseline.ids.file_of, set(self._changed.listed), self._catchers.copy()
        files, running = set(map(file_of, self._takers[target])), now.code.running(target)

        def key(test: str) -> tuple[int, ...]:
            return -catchers[scope, test], test not in running, test not in listed, file_of(test) not in files

        return sorted(now.passing(now.code.reaching(target)), key=key)

    def _is_missed(self, target: Candidate, run: Run | None) -> bool:
        self._catchers.update((target.edit.scope, test) for test in (run.failed[:3] if run else ()))
        return run is not None and protection.is_missed(run, self._now.baseline)
