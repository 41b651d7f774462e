"""The steps for a command's survivors: ask for differences, check their tests, and judge the rewrites."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from falsify import languages
from falsify.engine import runs
from falsify.engine.coverage import coverage_of
from falsify.engine.pool import Worker
from falsify.engine.progress import ProgressFactory
from falsify.engine.redaction import Redactor
from falsify.engine.scheduler import Scheduler
from falsify.inputs import asking, checking, rewrites, sharpness, suggestions
from falsify.inputs.asking import Answer, Question
from falsify.inputs.places import MOST_TESTS, Place, place_of
from falsify.model import Edit, Suite
from falsify.model.coverage import Coverage
from falsify.model.receipt import Difference
from falsify.model.words import shorten
from falsify.proof.differences import Clearance, clearance
from falsify.runners import registry

FULL_BATCH = 60
"""So many survivors are enough for one run. A file's are never split."""
SEARCH_SHARE = 0.65
"""Of the time that there is. The rest is for running the suggested tests."""
LONGEST_VALUE = 500


class Survivor(NamedTuple):
    """A mutant that no test of `suite` catches. `data` is its version of the one file that it changes."""

    id: str
    suite: Suite
    path: str
    data: bytes
    is_undo: bool = False
    """It puts back older code, so the change may be a rewrite."""
    is_decisive: bool = False
    """Whether it is a finding depends on the search. See `Question`."""
    has_run: bool = True
    """If not, it is still to be seen that the tests pass with it."""


class Explanation(NamedTuple):
    difference: Difference | None = None
    clearance: Clearance | None = None
    """For a survivor that undoes what may be a rewrite."""


class _Searched(NamedTuple):
    """What the search found of a survivor. A rewrite that has a difference has no checks."""

    difference: Difference | None
    rewrite: rewrites.Rewrite | None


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
    unstarted, jobs = {each.id for each in waiting}, scheduler.engine.jobs

    def work(worker: Worker, batch: list[Survivor]) -> dict[str, _Searched]:
        suite = batch[0].suite
        coverage = coverage_of(worker, suite, {each.path for each in waiting if each.suite == suite})
        share = 1 if any(each.is_decisive for each in batch) else min(1, jobs * len(batch) / len(unstarted))
        unstarted.difference_update(each.id for each in batch)
        return _Batch(worker, batch, coverage).search(share, scheduler.deadline or math.inf)

    if waiting:
        with track(len(waiting), "looking for inputs") as progress, suppress(TimeoutError):
            batches = scheduler.each(_batches(waiting, jobs), work, lambda batch: batch[0].suite)
            for name, explanation in _explanations(scheduler, (each for _, each in batches)):
                found[name] = difference, verdict = explanation
                word = "no difference" if verdict and verdict.is_cleared else "no input found"
                progress.advance(name, "differs" if difference else word)
    return found


def _explanations(scheduler: Scheduler, batches: Iterable[dict[str, _Searched]]) -> Iterator[tuple[str, Explanation]]:
    """The rewrites that need further runs come last, when all the workers can make those."""
    unsettled: dict[str, rewrites.Rewrite] = {}
    for batch in batches:
        for name, (difference, rewrite) in batch.items():
            if rewrite and rewrite.checks:
                unsettled[name] = rewrite
            else:
                yield name, Explanation(difference, clearance(rewrite.evidence) if rewrite else None)
    for name, evidence in rewrites.settle(scheduler, unsettled):
        yield name, Explanation(None, clearance(evidence))


def _can_vary(survivor: Survivor) -> bool:
    return registry.capabilities(survivor.suite).runs_in_python and survivor.path.endswith(".py")


def _batches(survivors: Sequence[Survivor], jobs: int) -> Iterator[list[Survivor]]:
    """Each batch has one suite, and whole files, so that the answers do not depend on the number of workers."""
    by_suite = defaultdict[Suite, defaultdict[str, list[Survivor]]](lambda: defaultdict(list))
    for survivor in survivors:
        by_suite[survivor.suite][survivor.path].append(survivor)
    enough = min(len(survivors) // jobs, FULL_BATCH)
    for by_file in by_suite.values():
        batch: list[Survivor] = []
        for group in by_file.values():
            batch += group
            if len(batch) >= enough:
                yield batch
                batch = []
        yield from [batch] if batch else []


class _Batch:
    def __init__(self, worker: Worker, survivors: Sequence[Survivor], coverage: Coverage) -> None:
        self._worker, self._coverage, self._suite = worker, coverage, survivors[0].suite
        self._sources, self._survivors = worker.engine.sources, survivors
        self._redact = Redactor(worker.engine.project.root, worker.engine.space.path, self._suite.env)
        self._places: dict[str, Place] = {}
        self._demands: dict[str, sharpness.Demands] = {}
        red = runs.baseline(worker, self._suite).failed
        for name, _, path, other, is_undo, *_ in survivors:
            with suppress(languages.Stale):
                now = self._sources.read(path) or b""
                place = place_of(path, now, other, coverage)
                if tests := [test for test in place.tests if test not in red]:
                    self._places[name] = place._replace(tests=tests)
                    if is_undo and (demands := sharpness.demands(path, now, other)):
                        self._demands[name] = demands

    def search(self, share: float, deadline: float) -> dict[str, _Searched]:
        """`share` is this batch's part of the time until the deadline."""
        now = time.monotonic()
        questions = [self._question(each) for each in self._survivors if each.id in self._places and _can_vary(each)]
        answers = asking.ask(self._worker, self._suite, questions, now + (deadline - now) * share * SEARCH_SHARE)
        differing = [each for each in self._survivors if each.id in answers and answers[each.id].call]
        suggested = [
            checking.Suggested(self._difference(answers[each.id]), {each.path: each.data}) for each in differing
        ]
        checked = checking.checked(self._worker, self._suite, suggested, now + (deadline - now) * share)
        differences = dict(zip((each.id for each in differing), checked, strict=True))
        return {
            each.id: _Searched(differences.get(each.id), self._rewrite(each, answer))
            for each in self._survivors
            if not (answer := answers.get(each.id, Answer())).is_late
        }

    def _question(self, survivor: Survivor) -> Question:
        name, _, path, other, *_ = survivor
        slots, nearby, tests, _ = self._places[name]
        breaks = [each.data for each in self._demands[name].breaks] if name in self._demands else []
        return Question(name, path, other, slots, nearby, tests[:MOST_TESTS], survivor.is_decisive, breaks)

    def _difference(self, answer: Answer) -> Difference:
        call, now, mutant = (
            shorten(self._redact(each), LONGEST_VALUE) for each in (answer.call, answer.now, answer.mutant)
        )
        text = "\n".join([*answer.body, *answer.imports])
        if not answer.body or self._redact(text) != text:  # a secret, or a path of this machine
            return Difference(call, now, mutant)
        test = suggestions.new_test_id(answer.test, answer.function, answer.body, self._sources)
        assertion = re.sub(r":; +", ": ", "; ".join(answer.body))
        return Difference(call, now, mutant, assertion, test, tuple(answer.body), tuple(answer.imports))

    def _rewrite(self, survivor: Survivor, answer: Answer) -> rewrites.Rewrite | None:
        if not (demands := self._demands.get(survivor.id)):
            return None
        inputs = rewrites.Inputs(self._sources, self._suite, survivor.path, self._places[survivor.id], answer)
        return inputs.rewrite(demands, self._coverage, None if survivor.has_run else survivor.data)
