"""Gathering the evidence on a rewrite: what its inputs reach, and which of its breaks they catch."""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from falsify import languages
from falsify.engine import runs
from falsify.engine.pool import Worker
from falsify.inputs.asking import Answer
from falsify.inputs.places import Place
from falsify.inputs.sharpness import Demands
from falsify.model import Suite
from falsify.model.coverage import Coverage
from falsify.proof.differences import RewriteEvidence


class Inputs(NamedTuple):
    """The inputs of a rewrite in the file `path`: the tests that reach it, and the variations of the probe's answer."""

    worker: Worker
    suite: Suite
    path: str
    place: Place
    answer: Answer

    def evidence(self, demands: Demands, coverage: Coverage, unrun: bytes | None) -> RewriteEvidence:
        """`unrun` is the old version, if the tests have yet to pass on it."""
        answer = self.answer
        found = RewriteEvidence(bool(answer.call), answer.is_doubtful, demands.untried, variations=answer.agreed)
        if answer.call or answer.is_doubtful or demands.untried:
            return found
        if unreached := self._unreached(demands, coverage):
            return found._replace(unreached=unreached)
        if unrun is not None and self._tests_notice(unrun, self.place.tests):
            return found._replace(differs=True)
        for number, broken in enumerate(demands.breaks):
            if number not in answer.caught and not self._tests_notice(broken.data, self.place.running):
                return found._replace(uncaught=broken.label)
        return found._replace(breaks=len(demands.breaks))

    def _unreached(self, demands: Demands, coverage: Coverage) -> str:
        text = languages.decode(self.path, self.worker.engine.sources.read(self.path) or b"")
        layout, varied = coverage.file(self.path).layout, set(self.answer.reached)
        for start, end in demands.spans:
            for first, last in pairwise([start, *(offset for offset in layout.starts if start < offset < end), end]):
                is_reached = coverage.tests_reaching_span(self.path, first, last) or varied & layout.slots_at(
                    first, last
                )
                if text[first:last].strip() and not is_reached:
                    return text[first:last].strip().partition("\n")[0]
        return ""

    def _tests_notice(self, data: bytes, tests: Collection[str]) -> bool:
        """A version that does not build, or that ends the run, asks nothing more of the inputs."""
        baseline = runs.baseline(self.worker, self.suite)
        why = "a break of a rewrite"
        run = runs.unconfirmed_run(self.worker, self.suite, why, {self.path: data}, tests, baseline, fail_fast=True)
        is_unbuilt = run.broken_modules.keys() - baseline.broken_modules.keys()
        return run.ending != "finished" or bool(is_unbuilt or set(run.failed) - set(baseline.failed))
