"""The quick, unconfirmed runs of which both searches consist, and the limits on their number."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from falsify import languages
from falsify.commands.prove.protection.targets import LineMap, Version
from falsify.engine.dispatch import Results
from falsify.engine.pool import Worker
from falsify.engine.scheduler import Scheduler
from falsify.engine.switches import Switches
from falsify.languages import Candidate
from falsify.model import Suite
from falsify.model.run import Run
from falsify.proof import subsets
from falsify.proof.evidence import WARM_ROUTES
from falsify.runners import registry
from falsify.runners.base import Job, limit_from, time_limit

T = TypeVar("T")
_LEAST_CPU_SECONDS = 0.25
_AHEAD = 8
"""How many breaks may be tried, for each worker, while an earlier one is still running."""
_LEAST_SWITCHED = 3
_SLOW_SUITE = 5.0
"""Seconds. A shared build is checked by a run of its tests, which must cost less than the builds saved."""


class Limit(NamedTuple):
    """How many breaks a search may try."""

    per_test: int
    in_all: int


class Limits(NamedTuple):
    gain: Limit
    can_fail: Limit
    loss: Limit
    loss_if_grown: int
    """For one test, of the breaks that the branch's tests still reach."""
    seconds: float
    """Of tests that are worth adding to a run, given what it costs to start one."""
    patience: float
    """Seconds. The floor of a run's time limit, and of the time for breaks that are unlikely to show anything."""


WITH_FORKS = Limits(Limit(16, 64), Limit(48, 144), Limit(480, 480), 20, 0.15, 1.0)
"""Under pytest a break costs a fork. Under other runners it costs a new process."""
ELSEWHERE = Limits(Limit(8, 20), Limit(20, 48), Limit(32, 40), 10, 0.5, 5.0)
DEAR = 3
"""A break that must be built by itself, or that never ends, counts as so many."""


def limits_of(suite: Suite) -> Limits:
    return WITH_FORKS if registry.capabilities(suite).forks else ELSEWHERE


def is_compiled(path: str) -> bool:
    return getattr(languages.language_of(path), "name", "") in ("Go", "Rust", "C", "C++")


@dataclass
class Side:
    """The code and the tests on one side of the change. `baseline` is a run of `suite` with no break."""

    scheduler: Scheduler
    code: Version
    suite: Suite
    baseline: Run
    ready: dict[Candidate, Run] = field(default_factory=dict)
    """The runs that the last `run_ahead` made."""
    overran: set[Candidate] = field(default_factory=set)

    def run_ahead(
        self, targets: Iterable[Candidate], tests_for: Callable[[Candidate], Collection[str]], fail_fast: bool = False
    ) -> None:
        """In a compiled language, make the runs of these breaks on one build, in which each is behind a switch."""
        self.ready, mutations = {}, {}
        for target in (target for target in targets if is_compiled(target.file)):
            with suppress(languages.Stale, languages.BadSnippet):
                mutations[target] = languages.resolve([target.edit], self.code)
        names = {target: f"{target.file}:{target.line} {target.kind} {n}" for n, target in enumerate(mutations)}
        named = {names[target]: mutation for target, mutation in mutations.items()}
        baseline = self.baseline
        if registry.capabilities(self.suite).selects_tests and baseline.tests_seconds > _SLOW_SUITE:
            baseline = subsets.deselecting_others(baseline, frozenset().union(*map(tests_for, mutations)))
        switches = Switches(self.suite, baseline, named, self.code.contents)
        if len(switches) < _LEAST_SWITCHED or baseline.tests_seconds > _SLOW_SUITE:
            return

        def work(worker: Worker) -> None:
            for target, name in names.items():
                job = replace(self._job(tests := tests_for(target)), fail_fast=fail_fast)
                if tests and not worker.engine.stop.is_set() and (run := switches.run(worker, job, name)):
                    self.ready[target] = run

        self.scheduler.call(work)

    def first_run(self, target: Candidate, tests: Collection[str], why: str, fail_fast: bool = False) -> Run | None:
        """As `run`, unless a run was made ahead for this break."""
        run = self.ready.get(target) or self.run(target, tests, why, fail_fast=fail_fast)
        self.overran.update([target] if run and run.ending == "timeout" else [])
        return run

    def run(
        self, target: Candidate | None, tests: Collection[str], why: str, warm: bool = True, fail_fast: bool = False
    ) -> Run | None:
        """Run some tests, under a break or none. There is no run if the break does not fit."""
        contents = self.code.mutated([target.edit]) if target else self.code.contents
        if contents is None:
            return None
        job = replace(self._job(tests), contents=contents, fail_fast=fail_fast)
        why = f"{target.file}:{target.line} {target.kind}: {why}" if target else why

        def work(worker: Worker) -> Run:
            route = worker.routes(job, warm)[0]
            return worker.run(
                replace(job, route=route, seconds=self._job(tests, route in WARM_ROUTES).seconds), why=why
            )

        return self.scheduler.call(work)

    def _job(self, tests: Collection[str], is_warm: bool = False) -> Job:
        """Its limits follow from these tests alone, since a break that never ends costs all of them."""
        baseline, config = self.baseline, self.scheduler.engine.project.config
        only = frozenset(tests) if registry.capabilities(self.suite).selects_tests else None
        took = {test: result.seconds for test, result in baseline.results.items()}
        saved = sum(seconds for test, seconds in took.items() if only is not None and test not in only)
        usual = max(0.0, baseline.seconds - saved) + (0.0 if is_warm else baseline.startup_seconds)
        slowest = max((took.get(test, 0.0) for test in tests), default=0.0)
        return Job(
            self.suite,
            time_limit(self.suite, config, usual, 2 * limits_of(self.suite).patience),
            only=only,
            keep_going=True,
            expected=tuple(baseline.collected),
            cpu_seconds=0.0 if self.suite.timeout or config.timeout else limit_from(slowest, _LEAST_CPU_SECONDS),
        )

    def passing(self, tests: Iterable[str] | None = None) -> list[str]:
        """Those of the tests, or of all, that pass with no break, in the order in which they run."""
        wanted = None if tests is None else set(tests)
        passed = (test for test, result in self.baseline.results.items() if result.outcome == "passed")
        return [test for test in passed if wanted is None or test in wanted]


@dataclass
class Trials:
    """What a search works with."""

    scheduler: Scheduler
    now: Side
    lines: LineMap
    is_code_changed: bool

    @property
    def limits(self) -> Limits:
        return limits_of(self.now.suite)

    def allowance(self) -> Callable[[], bool]:
        """Start the time for unlikely breaks, which grows with the suite's. The result tells whether any is left."""
        end = time.monotonic() + max(self.limits.patience, self.now.baseline.seconds / 4)
        return lambda: time.monotonic() < end

    def quick_sample(self, tests: Iterable[str], share: float = 1.0) -> list[str]:
        """The first of the branch's tests, as many as add little to a run, or a `share` of that. There may be none."""
        chosen: list[str] = []
        left = share * self.limits.seconds
        for test in tests:
            cost = self.now.baseline.results[test].seconds + 0.002
            if cost <= left:
                chosen.append(test)
                left -= cost
        return chosen

    def in_order(
        self,
        offers: Iterable[Candidate],
        is_wanted: Callable[[Candidate], bool],
        work: Callable[[Candidate], T],
        most: int,
    ) -> Iterator[tuple[Candidate, T]]:
        """Do `work` for the offers that are still wanted when their turn comes, several at once.

        Results come in the order of the offers, and one that an earlier result has made needless is dropped.
        """
        waiting, ahead, jobs = filter(is_wanted, dict.fromkeys(offers)), deque[Candidate](), self.scheduler.engine.jobs
        results: Results[Candidate, T] = Results(self.scheduler)
        arriving, done = iter(results), dict[Candidate, T]()
        while most > 0:
            if ahead and ahead[0] in done:
                result = done.pop(target := ahead.popleft())
                if is_wanted(target):
                    most -= self._cost(target)
                    yield target, result
                continue
            has_room = len(ahead) - len(done) < jobs and sum(map(self._cost, ahead)) < min(most, _AHEAD * jobs)
            if has_room and (offer := next(waiting, None)):
                ahead.append(offer)
                results.add(offer, lambda _, target: work(target))
            elif ahead:
                done.update([next(arriving)])
            else:
                break
        deque(arriving, maxlen=0)

    def _cost(self, target: Candidate) -> int:
        is_built = (is_compiled(target.file) or self.now.baseline.was_built) and target not in self.now.ready
        return DEAR if is_built or target in self.now.overran else 1


def in_turns(queues: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first item of each queue, then the second of each, and so on."""
    return (item for items in zip_longest(*queues) for item in items if item is not None)


def spread(targets: Iterable[Candidate], key: Callable[[Candidate], tuple[int, ...]]) -> list[Candidate]:
    """Sort by `key`. Among equals, one break of each line comes before a second of any."""
    counts: dict[tuple[object, ...], int] = {}
    ranked = []
    for target in targets:
        rank = (target.may_spin, *key(target))  # one that may not end costs a whole time limit
        group = target.file, target.line, rank
        counts[group] = counts.get(group, 0) + 1
        ranked.append(((*rank, counts[group]), target))
    return [target for _, target in sorted(ranked, key=lambda pair: pair[0])]


def sort_of(target: Candidate) -> int:
    """Guards come first, then reroutes, then the rest."""
    return 0 if target.kind in ("never-true", "always-true") else 1 if target.kind == "reroute" else 2


def is_about(target: Candidate, words: Collection[str]) -> bool:
    """Whether a break is in a def that is among these words of a test."""
    return (target.edit.scope or "").rpartition(".")[2] in words
