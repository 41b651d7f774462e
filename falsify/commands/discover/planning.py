"""What the coverage map says of each generated mutant, and the order in which they are judged."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from falsify.coverage.edits import is_never_called, tests_affected
from falsify.engine import runs
from falsify.engine.coverage import coverage_of
from falsify.engine.pool import Worker
from falsify.engine.stages import seconds_of
from falsify.engine.switches import Switches
from falsify.engine.trial import Submission
from falsify.languages import Sources, Stale, resolve
from falsify.languages.candidate import Candidate
from falsify.languages.source import opened
from falsify.model import Mutant, Suite
from falsify.model.coverage import Coverage, Tests
from falsify.model.run import Run
from falsify.proof import QUICK_CATCH
from falsify.runners import registry

LEAST_SWITCHED = 3
"""A shared build costs a build and a run of the suite."""


class Plan:
    """For the mutants of one suite. Making it runs the baseline, and then the suite with probes."""

    def __init__(self, worker: Worker, suite: Suite, candidates: Mapping[Mutant, Candidate]) -> None:
        self._sources = worker.engine.sources
        baseline, files = runs.baseline(worker, suite), {each.file for each in candidates.values()}
        is_known = baseline.read is not None and baseline.ending == "finished" and not baseline.footprint.is_opaque
        self._unread = files.difference(baseline.read or (), baseline.loaded) if is_known else set()
        self._coverage = coverage_of(worker, suite, files)
        self._is_never_called = cache(partial(is_never_called, self._coverage, self._sources))
        planned = [self._submission(mutant, each) for mutant, each in candidates.items()]
        if switches := _switches(worker, suite, baseline, planned):
            planned = [replace(each, switches=switches) if each.mutant.id in switches else each for each in planned]
        seconds = cache(partial(seconds_of, baseline))
        self.submissions = sorted(planned, key=lambda each: (self._cost(each), seconds(frozenset(each.reaching or ()))))
        """The cheapest come first, so that a budget gives as many verdicts as it can."""

    def dead_function(self, candidate: Candidate) -> str:
        """The function around a mutant that no test reaches, if no test calls that either."""
        function = candidate.edit.scope or ""
        return function if function and self._is_never_called(candidate.file, function) else ""

    def _submission(self, mutant: Mutant, candidate: Candidate) -> Submission:
        is_mapped = not self._coverage.file(candidate.file).unknown
        reaching = _tests_reaching(self._coverage, candidate, self._sources) if is_mapped else None
        is_unreached = candidate.file in self._unread
        if reaching is not None and (candidate.is_guard or not reaching) and not is_unreached:
            affected = tests_affected(self._coverage, candidate.edit, self._sources)
            reaching, is_unreached = reaching if affected is None else affected, affected == frozenset()
        is_inherited = reaching and len(reaching) == len(self._coverage.tests)
        callers = self._coverage.tests_running(candidate.file, [candidate.line]) if is_inherited else ()
        return Submission(mutant, QUICK_CATCH, reaching, callers, explain=True, is_unreached=is_unreached)

    def _cost(self, submission: Submission) -> int:
        """Those that need no run come first, then those on the shared build, and last those that run at import."""
        if submission.is_unreached or (submission.switches and submission.reaching != frozenset()):
            return 0 if submission.is_unreached else 1
        runs_at_import = submission.reaching is None or len(submission.reaching) == len(self._coverage.tests)
        return 2 if not runs_at_import else 3 if submission.first else 4


def _switches(worker: Worker, suite: Suite, baseline: Run, submissions: Sequence[Submission]) -> Switches | None:
    """One build for the mutants of compiled code, if there are enough of them."""
    engine, mutations = worker.engine, {}
    if engine.project.config.isolation == "fresh" or registry.capabilities(suite).runs_in_python:
        return None
    for mutant in (each.mutant for each in submissions if not each.is_unreached):
        with suppress(Stale):
            mutations[mutant.id] = resolve(mutant.edits, engine.sources)
    switches = Switches(suite, baseline, mutations)
    if len(switches) < LEAST_SWITCHED or baseline.ending != "finished":
        return None
    switches.build(worker)
    return switches


def _tests_reaching(coverage: Coverage, candidate: Candidate, sources: Sources) -> Tests | None:
    if candidate.kind == "stub":  # its span has the function's header too, which runs at import
        return coverage.tests_running(candidate.file, range(candidate.start[0], candidate.end[0] + 1))
    with opened(candidate.file, sources.read(candidate.file) or b"") as source:
        start, end = (source.line_start(line) + column - 1 for line, column in (candidate.start, candidate.end))
    return coverage.tests_reaching_span(candidate.file, start, end)
