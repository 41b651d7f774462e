"""What the coverage map says of each generated mutant, and the order in which they are judged."""

from collections.abc import Mapping

from falsify.coverage.edits import is_never_called, tests_affected
from falsify.engine import runs
from falsify.engine.coverage import coverage_of
from falsify.engine.pool import Worker
from falsify.engine.trial import Submission
from falsify.languages import Sources
from falsify.languages.candidate import Candidate
from falsify.languages.source import opened
from falsify.model import Mutant, Suite
from falsify.model.coverage import Coverage, Tests
from falsify.proof import ANY_CATCH


class Plan:
    """For the mutants of one suite. Making it runs the baseline, and then the suite with probes."""

    def __init__(self, worker: Worker, suite: Suite, candidates: Mapping[Mutant, Candidate]) -> None:
        self._sources = worker.engine.sources
        baseline, files = runs.baseline(worker, suite), {each.file for each in candidates.values()}
        is_known = baseline.read is not None and baseline.ending == "finished" and not baseline.footprint.is_opaque
        self._unread = files.difference(baseline.read or (), baseline.loaded) if is_known else set()
        self._coverage = coverage_of(worker, suite, files)
        planned = [(self._submission(mutant, each), each) for mutant, each in candidates.items()]
        self.submissions = [submission for submission, _ in sorted(planned, key=lambda pair: self._cost(*pair))]

    def dead_function(self, candidate: Candidate) -> str:
        """The function around the mutant, if no test calls it."""
        edit = candidate.edit
        return edit.scope or "" if is_never_called(self._coverage, edit, self._sources) else ""

    def _submission(self, mutant: Mutant, candidate: Candidate) -> Submission:
        reaching = _tests_reaching(self._coverage, candidate, self._sources)
        is_unreached = candidate.file in self._unread
        if reaching is not None and (candidate.is_guard or not reaching) and not is_unreached:
            affected = tests_affected(self._coverage, candidate.edit, self._sources)
            reaching, is_unreached = reaching if affected is None else affected, affected == frozenset()
        return Submission(mutant, ANY_CATCH, reaching, explain=True, is_unreached=is_unreached)

    def _cost(self, submission: Submission, candidate: Candidate) -> int:
        """First come those that need no run. Last come those that run at import, and so need a new process."""
        if submission.is_unreached:
            return 0
        runs_at_import = submission.reaching is None or len(submission.reaching) == len(self._coverage.tests)
        return 2 if runs_at_import else 1


def _tests_reaching(coverage: Coverage, candidate: Candidate, sources: Sources) -> Tests | None:
    with opened(candidate.file, sources.read(candidate.file) or b"") as source:
        start, end = (source.line_start(line) + column - 1 for line, column in (candidate.start, candidate.end))
    return coverage.tests_reaching_span(candidate.file, start, end)
