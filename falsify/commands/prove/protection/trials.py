"""The quick, unconfirmed runs of which both searches consist, and the limits on their number."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import NamedTuple, TypeVar

from falsify import languages
from falsify.commands.prove.protection.targets import LineMap, Version
from falsify.engine.pool import Worker
from falsify.engine.scheduler import Scheduler
from falsify.engine.switches import Switches
from falsify.languages import Candidate
from falsify.model import Suite
from falsify.model.run import Run
from falsify.runners import registry

T = TypeVar("T")
_LEAST_SWITCHED = 6


class Limit(NamedTuple):
    """How many breaks a search may try. They are counts and not times, so that every machine gives one answer."""

    per_test: int
    in_all: int


class Limits(NamedTuple):
    gain: Limit
    can_fail: Limit
    loss: Limit
    seconds: float
    """Of tests that are worth adding to a run, given what it costs to start one."""


_IN_ONE_PROCESS = Limits(Limit(16, 64), Limit(48, 144), Limit(120, 160), 0.05)
_INTERPRETED = Limits(Limit(8, 20), Limit(20, 48), Limit(32, 40), 0.3)
_COMPILED = Limits(Limit(5, 10), Limit(12, 24), Limit(12, 16), 1.0)


def limits_for(paths: Iterable[str], runs_in_python: bool) -> Limits:
    """A break costs a fork under Python's runners, a new process under others, and a build in a compiled language."""
    if runs_in_python:
        return _IN_ONE_PROCESS
    return _COMPILED if any(map(is_compiled, paths)) else _INTERPRETED


def is_compiled(path: str) -> bool:
    return getattr(languages.language_of(path), "name", "") in ("Go", "Rust", "C", "C++")


def _is_worth_a_shared_build(baseline: Run) -> bool:
    """That build is checked by a run of the whole suite, which must not cost more than the builds that it saves."""
    return sum(result.seconds for result in baseline.results.values()) < 5


@dataclass
class Side:
    """The code and the tests on one side of the change. `baseline` is a run of `suite` with no break."""

    scheduler: Scheduler
    code: Version
    suite: Suite
    baseline: Run
    _switches: Switches | None = None

    def expect(self, targets: Iterable[Candidate]) -> None:
        """Say which breaks may be tried, so that a compiled language can have them all in one build."""
        mutations = {}
        for target in targets if _is_worth_a_shared_build(self.baseline) else ():
            with suppress(languages.Stale, languages.BadSnippet):
                if is_compiled(target.file):
                    mutations[repr(target.edit)] = languages.resolve([target.edit], self.code)
        self._switches = Switches(self.suite, self.baseline, mutations) if len(mutations) >= _LEAST_SWITCHED else None

    def _switched(self, worker: Worker, target: Candidate, tests: Collection[str] | None) -> Run | None:
        assert self._switches
        only = frozenset(tests) if tests is not None and registry.capabilities(self.suite).selects_tests else None
        job = worker.engine.job(self.suite, self.baseline)
        job = replace(job, keep_going=True, only=only, expected=tuple(self.baseline.collected))
        return self._switches.run(worker, job, repr(target.edit))

    def run(self, target: Candidate | None, tests: Collection[str] | None, why: str, warm: bool = True) -> Run | None:
        """Run some tests, or all, under a break or none. There is no run if the break does not fit."""
        is_switched = target and self._switches and repr(target.edit) in self._switches
        if (
            target
            and is_switched
            and (run := self.scheduler.call(lambda worker: self._switched(worker, target, tests)))
        ):
            return run
        contents = self.code.mutated([target.edit]) if target else self.code.contents
        if contents is None:
            return None
        place = f"{target.file}:{target.line} {target.kind}: " if target else ""
        return self.scheduler.run(self.suite, place + why, contents, tests, self.baseline, warm)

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
    limits: Limits

    def quick_sample(self, tests: Iterable[str]) -> list[str]:
        """The first of the branch's tests, as many as add little to a run."""
        chosen: list[str] = []
        left = self.limits.seconds
        for test in tests:
            cost = self.now.baseline.results[test].seconds + 0.002
            if cost <= left or not chosen:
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

        Work that an earlier result has made needless is dropped, so the outcome does not depend on `--jobs`.
        """
        waiting = filter(is_wanted, dict.fromkeys(offers))
        while batch := list(islice(waiting, min(most, self.scheduler.engine.jobs))):
            results = dict(self.scheduler.each(batch, lambda _, target: work(target)))
            for target in filter(is_wanted, batch):
                most -= 1
                yield target, results[target]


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
