"""Gathering the evidence on a rewrite: what its inputs reach, and which of its breaks they catch."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from typing import Literal, NamedTuple

from falsify import languages
from falsify.engine import runs
from falsify.engine.pool import Worker
from falsify.engine.scheduler import Scheduler
from falsify.inputs.asking import Answer
from falsify.inputs.places import Place
from falsify.inputs.sharpness import Demands
from falsify.model import Suite
from falsify.model.coverage import Coverage
from falsify.proof.differences import RewriteEvidence

_Outcome = Literal["passed", "failed", "unbuilt"]


class _Check(NamedTuple):
    """A run of some tests on one version of the file. `otherwise` is the evidence if it does not go as it should."""

    data: bytes
    tests: Collection[str]
    should_fail: bool
    otherwise: RewriteEvidence


class Rewrite(NamedTuple):
    """A rewrite in the file `path`. Its `evidence` stands only if each of the `checks` goes as it should."""

    suite: Suite
    path: str
    evidence: RewriteEvidence
    checks: tuple[_Check, ...] = ()


class Inputs(NamedTuple):
    """The inputs of a rewrite in the file `path`: the tests that reach it, and the variations of the probe's answer."""

    sources: languages.Sources
    suite: Suite
    path: str
    place: Place
    answer: Answer

    def rewrite(self, demands: Demands, coverage: Coverage, unrun: bytes | None) -> Rewrite:
        """What is known without a further run. `unrun` is the old version, if the tests have yet to pass on it."""
        answer = self.answer
        found = RewriteEvidence(bool(answer.call), answer.is_doubtful, demands.untried, variations=answer.agreed)
        if answer.call or answer.is_doubtful or demands.untried:
            return Rewrite(self.suite, self.path, found)
        if unreached := self._unreached(demands, coverage):
            return Rewrite(self.suite, self.path, found._replace(unreached=unreached))
        checks = [] if unrun is None else [_Check(unrun, self.place.tests, False, found._replace(differs=True))]
        checks += [
            _Check(broken.data, self.place.running, True, found._replace(uncaught=broken.label))
            for number, broken in enumerate(demands.breaks)
            if number not in answer.caught
        ]
        return Rewrite(self.suite, self.path, found._replace(breaks=len(demands.breaks)), tuple(checks))

    def _unreached(self, demands: Demands, coverage: Coverage) -> str:
        text = languages.decode(self.path, self.sources.read(self.path) or b"")
        layout, varied = coverage.file(self.path).layout, set(self.answer.reached)
        for start, end in demands.spans:
            for first, last in pairwise([start, *(offset for offset in layout.starts if start < offset < end), end]):
                is_reached = coverage.tests_reaching_span(self.path, first, last) or varied & layout.slots_at(
                    first, last
                )
                if text[first:last].strip() and not is_reached:
                    return text[first:last].strip().partition("\n")[0]
        return ""


def settle(scheduler: Scheduler, rewrites: Mapping[str, Rewrite]) -> Iterator[tuple[str, RewriteEvidence]]:
    """Make the checks side by side, and yield the name and the evidence of each rewrite whose checks have ended.

    The first of a rewrite's checks that goes wrong decides, whichever ends first. Those after it are not begun.
    """
    wrong: dict[str, list[int]] = {name: [] for name in rewrites}

    def work(worker: Worker, item: tuple[int, str]) -> _Outcome | None:
        place, name = item
        if place > min(wrong[name], default=place):
            return None
        rewrite, check = rewrites[name], rewrites[name].checks[place]
        outcome = _run(worker, rewrite, check)
        if (outcome != "passed") != check.should_fail:
            wrong[name].append(place)
        return outcome

    items = sorted((place, name) for name, rewrite in rewrites.items() for place in range(len(rewrite.checks)))
    outcomes: defaultdict[str, list[_Outcome | None]] = defaultdict(list)
    for (_, name), outcome in scheduler.each(items, work, lambda item: rewrites[item[1]].suite):
        _, _, evidence, checks = rewrites[name]
        outcomes[name].append(outcome)
        if len(outcomes[name]) == len(checks):
            evidence = evidence._replace(unbuilt=outcomes[name].count("unbuilt"))
            yield name, checks[min(wrong[name])].otherwise if wrong[name] else evidence


def _run(worker: Worker, rewrite: Rewrite, check: _Check, alone: bool = False) -> _Outcome:
    """A version that does not build, or that ends the run, asks nothing more of the inputs."""
    baseline, contents = runs.baseline(worker, rewrite.suite), {rewrite.path: check.data}
    why = "a break of a rewrite"
    run = runs.unconfirmed_run(worker, rewrite.suite, why, contents, check.tests, baseline, fail_fast=True, alone=alone)
    if run.ending == "unbuilt" or run.broken_modules.keys() - baseline.broken_modules.keys():
        return "unbuilt"
    if run.ending == "finished" and set(run.failed) <= set(baseline.failed):
        return "passed"
    return _run(worker, rewrite, check, alone=True) if run.may_have_collided else "failed"
