"""The steps for a command's survivors: ask for differences, check their tests, and judge the rewrites."""

import math
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from falsify import languages
from falsify.engine import runs
from falsify.engine.coverage import coverage_of
from falsify.engine.pool import Worker
from falsify.engine.progress import ProgressFactory
from falsify.engine.redaction import Redactor
from falsify.engine.scheduler import Scheduler
from falsify.inputs import asking, rewrites, sharpness, suggestions
from falsify.inputs.asking import Answer, Question
from falsify.languages.source import load
from falsify.model import Edit, Suite
from falsify.model.coverage import Coverage
from falsify.model.receipt import Difference
from falsify.model.words import shorten
from falsify.proof.differences import Clearance, clearance
from falsify.runners import registry

T = TypeVar("T")
MOST_TESTS = 16
"""Whose calls are recorded for one survivor."""
LEAST_BATCH = 12
"""Fewer survivors than this are not worth a run on another worker."""
LONGEST_VALUE = 500


class Survivor(NamedTuple):
    """A mutant that no test of `suite` catches. `data` is its version of the one file that it changes."""

    id: str
    suite: Suite
    path: str
    data: bytes
    is_undo: bool = False
    """It puts back older code, so the change may be a rewrite."""
    may_enter: bool = True
    """See `Question`. It suits a survivor that is a finding whatever the search shows."""
    has_run: bool = True
    """If not, it is still to be seen that the tests pass with it."""


class Explanation(NamedTuple):
    difference: Difference | None = None
    clearance: Clearance | None = None
    """For a survivor that undoes what may be a rewrite."""


def survivor_of(name: str, suite: Suite, edits: Sequence[Edit], sources: languages.Sources) -> Survivor | None:
    """None unless the edits change one file, which exists with and without them."""
    with suppress(languages.Stale, languages.BadSnippet):
        (path, (before, after)), *others = languages.resolve(edits, sources).files.items()
        if before and after is not None and not others:
            return Survivor(name, suite, path, after)
    return None


def explain(scheduler: Scheduler, survivors: Sequence[Survivor], track: ProgressFactory) -> dict[str, Explanation]:
    """What was learnt of each survivor, by its id. Those for which the scheduler's time ran out are missing."""
    found = {each.id: Explanation() for each in survivors if not (each.is_undo or _can_vary(each))}
    waiting = [each for each in survivors if each.id not in found]
    paths = {
        suite: {each.path for each in waiting if each.suite == suite} for suite in {each.suite for each in waiting}
    }
    deadline = scheduler.deadline or math.inf

    def work(worker: Worker, batch: list[Survivor]) -> dict[str, Explanation]:
        coverage = coverage_of(worker, batch[0].suite, paths[batch[0].suite])
        return _Batch(worker, batch, coverage, deadline).explanations()

    if waiting:
        with track(len(waiting), "looking for inputs") as progress, suppress(TimeoutError):
            for _, explanations in scheduler.each(_batches(waiting, scheduler.engine.jobs), work, lambda b: b[0].suite):
                found |= explanations
                for name, each in explanations.items():
                    progress.advance(name, "differs" if each.difference else "no input found")
    return found


def _can_vary(survivor: Survivor) -> bool:
    return registry.capabilities(survivor.suite).runs_in_python and survivor.path.endswith(".py")


def _batches(survivors: Sequence[Survivor], jobs: int) -> Iterator[list[Survivor]]:
    """Each batch has one suite, and whole files, so that the answers do not depend on the number of workers."""
    by_suite = defaultdict[Suite, defaultdict[str, list[Survivor]]](lambda: defaultdict(list))
    for survivor in survivors:
        by_suite[survivor.suite][survivor.path].append(survivor)
    enough = min(max(LEAST_BATCH, len(survivors) // jobs), 4 * LEAST_BATCH)
    for by_file in by_suite.values():
        batch: list[Survivor] = []
        for group in by_file.values():
            batch += group
            if len(batch) >= enough:
                yield batch
                batch = []
        yield from [batch] if batch else []


class _Place(NamedTuple):
    """Where a survivor differs: the slots of a `Question`, and the tests that run there, the nearest first."""

    slots: set[int]
    nearby: set[int]
    tests: list[str]


class _Batch:
    def __init__(self, worker: Worker, survivors: Sequence[Survivor], coverage: Coverage, deadline: float) -> None:
        self._worker, self._coverage, self._deadline = worker, coverage, deadline
        self._survivors, self._suite = survivors, survivors[0].suite
        self._sources, self._baseline = worker.engine.sources, runs.baseline(worker, self._suite)
        self._redact = Redactor(worker.engine.project.root, worker.engine.space.path, self._suite.env)

    def explanations(self) -> dict[str, Explanation]:
        places = {each.id: self._place_of(each) for each in self._survivors}
        demands = {each.id: self._demands_of(each) for each in self._survivors if places[each.id].tests}
        questions = [
            self._question(each, places[each.id], demands[each.id])
            for each in self._survivors
            if each.id in demands and _can_vary(each)
        ]
        # Checking the tests takes about as long as finding them.
        halfway = (time.monotonic() + self._deadline) / 2
        answers = asking.ask(self._worker, self._suite, questions, halfway) if questions else {}
        is_late = time.monotonic() > halfway
        differences = self._checked({name: self._difference(answer) for name, answer in answers.items() if answer.call})
        found = {}
        for survivor in self._survivors:
            answer, verdict = answers.get(survivor.id, Answer()), None
            if wanted := demands.get(survivor.id):
                inputs = rewrites.Inputs(self._worker, self._suite, survivor.path, places[survivor.id].tests, answer)
                evidence = inputs.evidence(wanted, self._coverage, None if survivor.has_run else survivor.data)
                verdict = clearance(evidence)
            if not (is_late and answer.is_doubtful):
                found[survivor.id] = Explanation(differences.get(survivor.id), verdict)
        return found

    def _demands_of(self, survivor: Survivor) -> sharpness.Demands | None:
        with suppress(languages.Stale):
            if survivor.is_undo:
                return sharpness.demands(survivor.path, self._sources.read(survivor.path) or b"", survivor.data)
        return None

    def _place_of(self, survivor: Survivor) -> _Place:
        path, coverage = survivor.path, self._coverage
        data, layout = self._sources.read(path) or b"", coverage.file(path).layout
        if coverage.file(path).unknown:
            return _Place(set(), set(), [])
        source, other = load(path, data), languages.decode(path, survivor.data)
        start = _shared(source.text, other)
        end = len(source.text) - _shared(source.text[start:][::-1], other[start:][::-1])
        lines = set(source.lines_of((start, end)))
        statements = [each for each, _ in languages.walk(languages.outline(path, data))]
        touched = [each for each in statements if not lines.isdisjoint(source.lines_of((each.start, each.end)))]
        functions = [each for each in statements if each.kind == "function"]
        around = [each for each in functions if each.start <= end and start <= each.end + 1]
        names = {name for each in touched if not each.blocks for name in each.binds}
        around = around or [each for each in functions if not names.isdisjoint(each.reads | each.members)] or functions
        near = {line for each in around for line in source.lines_of((each.start, each.end))} | lines
        ranked = [
            coverage.tests_reaching_span(path, start, end) or frozenset(),
            coverage.tests_reaching(path, near) or frozenset(),
        ]
        running = coverage.tests_running(path, near)
        order = [
            [test for test in coverage.tests if test in each] for each in (ranked[0] & running, running, ranked[1])
        ]
        tests = [
            test
            for test in dict.fromkeys(test for each in order for test in _spread(each))
            if test not in self._baseline.failed
        ]
        slots = layout.slots_at(start, end)
        return _Place(slots, slots | layout.slots_on(near), tests)

    def _question(self, survivor: Survivor, place: _Place, demands: sharpness.Demands | None) -> Question:
        slots, nearby = ([slot for slot in sorted(each) if slot >= 0] for each in place[:2])
        breaks = [each.data for each in demands.breaks] if demands else []
        may_enter = survivor.may_enter and not demands
        return Question(
            survivor.id, survivor.path, survivor.data, slots, nearby, place.tests[:MOST_TESTS], may_enter, breaks
        )

    def _difference(self, answer: Answer) -> Difference:
        call, now, mutant = (
            shorten(self._redact(text), LONGEST_VALUE) for text in (answer.call, answer.now, answer.mutant)
        )
        difference = Difference(call, now, mutant)
        text = "\n".join([*answer.body, *answer.imports])
        if not answer.body or self._redact(text) != text:
            return difference
        test = suggestions.new_test_id(answer.test, answer.function, answer.body, self._sources)
        assertion = re.sub(r":; +", ": ", "; ".join(answer.body))
        return replace(
            difference, assertion=assertion, test=test, body=tuple(answer.body), imports=tuple(answer.imports)
        )

    def _checked(self, differences: Mapping[str, Difference]) -> dict[str, Difference]:
        """Keep a test that passes now and fails under its mutant. One that runs and does not refutes its difference."""
        kept = {name: replace(each, assertion="", test="", body=(), imports=()) for name, each in differences.items()}
        run = partial(self._outcomes, suggestions.with_tests(differences.values(), self._sources))
        now = run({each.test for each in differences.values() if each.test}, {})
        for survivor in self._survivors:
            test = differences[survivor.id].test if survivor.id in differences else ""
            outcomes = (
                now.get(test),
                run({test}, {survivor.path: survivor.data}).get(test) if now.get(test) == "passed" else None,
            )
            if outcomes == ("passed", "failed"):
                kept[survivor.id] = differences[survivor.id]
            elif outcomes in (("failed", None), ("passed", "passed")):
                del kept[survivor.id]
        return kept

    def _outcomes(self, files: Mapping[str, bytes], tests: set[str], mutant: dict[str, bytes]) -> dict[str, str]:
        if not tests or time.monotonic() > self._deadline or not files.keys().isdisjoint(mutant):
            return {}
        args = (arg if arg.startswith("-") else arg.partition("::")[0] for arg in self._suite.args)
        suite = replace(self._suite, args=tuple(args))
        run = runs.unconfirmed_run(
            self._worker, suite, "a suggested test", {**files, **mutant}, tests, self._baseline, warm=False
        )
        return {test: result.outcome for test, result in run.results.items()}


def _shared(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071


def _spread(tests: Sequence[str]) -> list[str]:
    """The same tests, in an order whose start has the most different test functions and files."""
    groups = defaultdict[str, list[str]](list)
    for test in tests:
        groups[test.partition("[")[0]].append(test)
    scattered = [_scattered(group) for group in _scattered(list(groups.values()))]
    return [test for turn in zip_longest(*scattered) for test in turn if test]


def _scattered(items: list[T]) -> list[T]:
    step = max(1, len(items) // MOST_TESTS)
    return [item for offset in range(step) for item in items[offset::step]]
