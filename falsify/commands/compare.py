"""Running a suite on a base, the control, and on HEAD merged into that base."""

from collections import Counter
from dataclasses import replace

from msgspec.structs import replace as with_fields

from falsify.engine import provenance
from falsify.engine.inputs import Digests
from falsify.engine.pool import Engine
from falsify.engine.redaction import Redactor
from falsify.engine.revisions import list_revision
from falsify.engine.scheduler import Scheduler
from falsify.model import Project, Suite
from falsify.model.comparison import RED, Comparison, OutcomeChange, Side
from falsify.model.run import Run
from falsify.proof import Request, comparing
from falsify.runners import registry
from falsify.runners.base import Job
from falsify.scratch.listing import Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.system import git

LIMIT_SECONDS = 3600.0
Outcomes = dict[str, str]


def compare(project: Project, revision: str, suite: Suite) -> Comparison:
    root = project.root
    base, head = git.commit(root, revision), git.commit(root, "HEAD")
    git.merge_base(root, base)  # only for its message, in a shallow clone
    dirty = provenance.describe(Digests(Listing(root, project.config), root)).dirty
    with (
        ScratchDir() as space,
        Engine(project, space, list_revision(project, space, base, merging=head)) as merged_engine,
        Engine(project, space, list_revision(project, space, base)) as base_engine,
    ):
        redact = Redactor(root, space.path)
        before, after = _Tester(base_engine, suite, is_base=True), _Tester(merged_engine, suite)
        found = Comparison(
            revision=revision, base=before.side(base, redact), merged=after.side(head, redact), dirty=dirty
        )
        if found.base.problem or found.merged.problem:
            return found
        old, new = before.outcomes_beside(after), after.outcomes_beside(before)
        differing = {test for test in {*old, *new} if old.get(test) != new.get(test)}
        # That a test was removed, or was added and passes, is no matter of chance.
        doubtful = frozenset(test for test in differing if test in new and (test in old or new[test] in RED))
        flaky = before.flaky(doubtful) | after.flaky(doubtful)
    found.flaky = sorted(map(redact.test, flaky))
    for test in sorted(differing - flaky):
        found.changes.append(
            OutcomeChange(redact.test(test), old.get(test), new.get(test), redact(after.message(test)))
        )
    found.red_on_both = sorted(redact.test(test) for test in old.keys() - differing if old[test] in RED)
    return found


class _Tester:
    """One side of the comparison."""

    def __init__(self, engine: Engine, suite: Suite, is_base: bool = False) -> None:
        self._scheduler = Scheduler(engine)
        if is_base:
            suite = with_fields(
                suite, args=registry.framework(suite.runner).suites_at(suite.args, engine.snapshot.root)[0]
            )
        seconds = engine.project.config.timeout or LIMIT_SECONDS
        self._job = replace(engine.job(suite), seconds=seconds, keep_going=True)
        self._run = self._execute(self._job, "one side of the comparison")
        self.outcomes = comparing.outcomes(self._run)

    def outcomes_beside(self, other: "_Tester") -> Outcomes:
        """A module that is skipped whole names no tests, so the other side says which it has."""
        modules = tuple(f"{path}/" for path in self._run.skipped_modules)
        skipped = (test for test in other.outcomes if f"{self._run.ids.file_of(test)}/".startswith(modules))
        return dict.fromkeys(skipped, "skipped") | self.outcomes

    def side(self, commit: str, redact: Redactor) -> Side:
        return Side(commit, dict(sorted(Counter(self.outcomes.values()).items())), redact(self._run.trouble))

    def message(self, test: str) -> str:
        if test in self._run.broken_modules:
            return self._run.broken_modules[test].strip().rpartition("\n")[2]
        failures = self._run.results[test].failures if test in self._run.results else ()
        return failures[0].headline if failures else ""

    def flaky(self, tests: frozenset[str]) -> frozenset[str]:
        """Those of `tests` that end otherwise when they are run again."""
        can_select, evidence = registry.capabilities(self._job.suite).selects_tests, {comparing.WHOLE_SUITE: self._run}
        while isinstance(step := comparing.find_flaky(tests, can_select, evidence), Request):
            evidence[step] = self._execute(replace(self._job, only=step.tests), "the tests that differ, again")
        return step

    def _execute(self, job: Job, why: str) -> Run:
        return self._scheduler.call(lambda worker: worker.run(job, why=why))
