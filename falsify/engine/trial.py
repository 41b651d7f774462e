"""Making the runs that the rule of proof asks for, for one mutant."""

import logging
import os
from collections.abc import Collection
from dataclasses import dataclass, replace

from falsify import languages
from falsify.engine import stages
from falsify.engine.pool import Worker
from falsify.engine.switches import Switches
from falsify.languages.diff import changed_ranges, split_lines
from falsify.languages.source import load
from falsify.model import Mutant
from falsify.model.run import Run
from falsify.proof import Decision, Policy, Request, Subject, decide, subsets
from falsify.proof.breakage import Edited
from falsify.proof.evidence import PURPOSES, WARM_ROUTES
from falsify.proof.rule import allows_warm
from falsify.runners import registry
from falsify.runners.base import Job, Turn, time_limit

log = logging.getLogger(__name__)

CPU_FLOOR_TO_CATCH, CPU_FLOOR_TO_PROVE = 0.25, 2.0
CPU_MULTIPLE = max(20, 4 * (os.cpu_count() or 1))  # a test's threads may use every core
"""Under a generated mutant, a test counts as endless after a floor plus this many times its usual time on a CPU."""


@dataclass(frozen=True, eq=False)
class Submission:
    """A mutant that a command wants judged, with what the command knows of it."""

    mutant: Mutant
    policy: Policy | None = None
    """By default, that of `check`."""
    reaching: Collection[str] | None = None
    """The tests of the mutant's suite that reach the edit, if that is known.

    The mutant is then judged by as few of them as will catch it, and a proof's `suite` names the tests that ran.
    It survives only if the whole suite passes too.
    """
    first: Collection[str] = ()
    """With `reaching`: tests to run before any other. A proof's row has each one of them that fails."""
    explain: bool = False
    """Ask the coverage map why a survivor survived."""
    is_unreached: bool = False
    """It is certain that no test can tell the difference, as by `coverage.edits.tests_affected`. It needs no run."""
    is_no_finding: bool = False
    """Its survival would only be noted. So it may meet the whole suite with any others, though they could hide it."""
    switches: Switches | None = None
    """A shared build that has this mutant in it. It is of use only where any catch will do, and never for a proof."""


class Trial:
    """One mutant's evidence, to which any worker may add. Making one resolves the edit, and may raise `Stale`."""

    def __init__(self, worker: Worker, submission: Submission) -> None:
        self.submission, self.mutant, self.engine = submission, submission.mutant, worker.engine
        self.policy = submission.policy or Policy(self.engine.project.config.repeat)
        self._unmutated = replace(self.engine.job(self.mutant.suite), keep_going=self.policy.skips_red)
        worker.expect(self._unmutated)
        self.mutation = self.engine.resolve(self.mutant.edits)
        self.contents = {path: change.after for path, change in self.mutation.files.items()}
        self.evidence: dict[Request, Run] = {}
        self.subject = self._make_subject(worker)

    def next_step(self) -> Request | Decision:
        step = decide(self.policy, self.subject, self.evidence)
        if isinstance(step, Decision):
            log.debug("%s: %s. %s", self.mutant.id, step.judgement.verdict, step.judgement.cause)
        return step

    def judge(self, worker: Worker) -> Decision:
        """Make each run that the rule asks for, until it gives the verdict."""
        while isinstance(step := self.next_step(), Request):
            self.carry_out(worker, step)
        return step

    def carry_out(self, worker: Worker, request: Request) -> None:
        """Make a run for this mutant alone, or take the suite's baseline."""
        why = f"{self.mutant.id}: {PURPOSES[request.purpose]}"
        if request.purpose == "baseline":
            job = replace(self._unmutated, route=request.route, seed=request.seed)
            # After a warm attempt has been set aside, its baseline is too.
            is_first = request.route == self.subject.routes[0] == "fork" and not request.alone
            warm = self.engine.baselines.warm(job) if is_first and allows_warm(self.policy, self.mutant.claim) else None
            self.evidence[request] = warm or worker.baseline(job, request.alone, why)
        elif request.purpose == "control" and request.route in WARM_ROUTES:  # no proof rests on one
            job = replace(self.job(request), watch=())
            self.evidence[request] = self.engine.baselines.warm_control(
                job, lambda: worker.run(job, request.alone, why)
            )
        else:
            self.evidence[request] = self.run(worker, self.job(request), request, why)

    def run(self, worker: Worker, job: Job, request: Request, why: str) -> Run:
        """Run this mutant's job, or a control, on the shared build where there is one."""
        switches = None if self.policy.exact or request.alone else self.submission.switches
        found = switches.run(worker, job, self.mutant.id if request.is_mutated else None) if switches else None
        return found or worker.run(job, request.alone, why)

    def plan_stages(self, worker: Worker, catchers: Collection[str] = ()) -> None:
        """Use what the submission knows of the tests. `catchers` are likely to fail."""
        subject, reaching, suite = self.subject, self.submission.reaching, self.mutant.suite
        if reaching is None or subject.claim.is_pinned or self.policy.whole_runs > 1 or subject.is_unreached:
            return
        self.carry_out(worker, Request("baseline", subject.routes[0]))
        baseline = self.baseline
        if baseline.ending != "finished":
            return
        tests = stages.ranked(self.mutant, baseline, frozenset(reaching), () if self.policy.exact else catchers)
        planned: stages.Stages = ()
        if self.policy.exact and subject.can_select:
            planned = stages.for_proof(suite, baseline, tests, frozenset(self.submission.first), subject.takes_turns)
        elif subject.takes_turns:  # only turns show that a failure is not due to the tests that are left out
            planned = stages.for_catch(baseline, tests)
        elif subject.edited.python_files and subject.routes[0] == "fork" and self.submission.first:
            # Its function also runs at import. So the first run is cold, but a cold process can still switch it.
            subject = subject._replace(takes_turns=True)
            planned = stages.for_catch(baseline, [test for test in tests if test in self.submission.first])[:2]
        # A run says that code is not built here only if that holds for all of its edits.
        may_be_unbuilt = self.policy.exact and not (tests or subject.edited.python_files)
        is_covered = frozenset().union(*planned).issuperset(tests) or self.submission.is_no_finding
        self.subject = subject._replace(stages=planned, may_share=is_covered and not may_be_unbuilt)

    @property
    def baseline(self) -> Run:
        """The one that was last asked for."""
        return next(run for asked, run in reversed(self.evidence.items()) if asked.purpose == "baseline")

    @property
    def run_count(self) -> int:
        """How many runs it needed besides the baselines, some of which it may have shared."""
        return sum(asked.purpose != "baseline" for asked in self.evidence)

    @property
    def seconds(self) -> float:
        return sum(run.seconds for asked, run in self.evidence.items() if asked.purpose != "baseline")

    def job(self, request: Request) -> Job:
        baseline, edited = self.baseline, self.subject.edited
        is_first = request.purpose in ("mutant", "together")
        # If one of these overruns for want of the other tests, the rule goes on to the whole suite.
        is_short = request.tests is not None and (request.purpose == "in-turn" or request.route == "swap")
        tests_seconds = stages.seconds_of(baseline, request.tests or ()) if is_short else baseline.seconds
        startup = stages.overhead_of(baseline) if request.purpose == "in-turn" else baseline.startup_seconds
        expected_seconds = startup + tests_seconds * (1 + request.repeats)
        job = replace(
            self._unmutated,
            seconds=time_limit(self.mutant.suite, self.engine.project.config, expected_seconds),
            cpu_seconds=self._cpu_limit(request) if is_first or is_short else 0.0,
            expected=tuple(baseline.collected),
            route=request.route,
            contents=self.contents if request.is_mutated else {},
            only=request.tests,
            seed=request.seed,
            already_red=request.already_red,
            fail_fast=request.purpose == "together" or (request.purpose == "mutant" and not self.policy.exact),
            statements=bool(self.mutant.claim.fails_at),
            watch=tuple(edited.python_files) if self._is_watched(request) else (),
            watch_collection=request.purpose != "in-turn" and self._may_run_at_import(),
        )
        if request.purpose == "in-turn":
            originals = {path: change.before for path, change in self.mutation.files.items()}
            return replace(job, contents=originals, turns=self._turns(request))
        return replace(job, repeats=request.repeats)

    def is_green(self, run: Run, request: Request) -> bool:
        """Whether a run of the whole suite went as the baseline did."""
        run, baseline = (subsets.without(each, request.already_red) for each in (run, self.baseline))
        return run.is_green and run.counts == baseline.counts

    def _is_watched(self, request: Request) -> bool:
        """Whether the run looks for errors that get caught. That is slow, so it is left to a proof's short runs.

        A control only has to show which of the errors seen so far come with no mutant too.
        """
        if request.purpose == "control":
            return any(each.load_errors for run in self.evidence.values() for each in (run, *run.turns))
        return request.purpose in ("in-turn", "confirm")

    def _may_run_at_import(self) -> bool:
        """Every test reaches code that runs during collection, and a warm route is only for code that does not."""
        reaching, results = self.submission.reaching, self.baseline.results
        passing = (test for test, result in results.items() if result.outcome == "passed")
        return "swap" not in self.subject.routes and (reaching is None or all(test in reaching for test in passing))

    def _turns(self, request: Request) -> tuple[Turn, ...]:
        tests, files = request.tests or frozenset(), {path: bytes(data or b"") for path, data in self.contents.items()}
        return (tests, {}, False), (tests, files, True), *[(tests, files, False)] * request.repeats, (tests, {}, True)

    def _cpu_limit(self, request: Request) -> float:
        is_generated = self.submission.reaching is not None or not self.policy.exact
        if not is_generated or self.mutant.claim.is_pinned or self.mutant.claim.expect != "red":
            return 0.0
        if self.mutant.suite.timeout or self.engine.project.config.timeout:
            return 0.0
        results = self.baseline.results
        slowest = max((results[test].seconds for test in request.tests or results if test in results), default=0.0)
        return (CPU_FLOOR_TO_PROVE if self.policy.exact else CPU_FLOOR_TO_CATCH) + CPU_MULTIPLE * slowest

    def _make_subject(self, worker: Worker) -> Subject:
        claim, is_unreached = self.mutant.claim, self.submission.is_unreached
        will_run = not (self.mutation.defect or is_unreached)
        job = replace(self._unmutated, contents=self.contents if will_run else {})
        routes = worker.routes(job, allows_warm(self.policy, claim))
        runner, edited = registry.capabilities(job.suite), _summarise(self.mutation)
        may_share = allows_warm(self.policy, claim) and self.engine.project.config.isolation != "fresh"
        may_take_turns = will_run and may_share and runner.takes_turns and "swap" not in routes
        return Subject(
            claim,
            edited,
            routes,
            runner.selects_tests,
            takes_turns=will_run and "swap" in routes,
            may_take_turns=may_take_turns and all(_is_in_functions(path, edited) for path in self.contents),
            is_unreached=is_unreached,
        )


def _is_in_functions(path: str, edited: Edited) -> bool:
    """Whether the edits of a file are all in the bodies of Python functions."""
    before, after = edited.files[path]
    if path not in edited.python_files or not before or not after:
        return False
    try:
        source, statements = load(path, before), languages.walk(languages.outline(path, before))
    except languages.Stale:
        return False
    bodies = [source.lines_of((each.blocks[0][0].start, each.end)) for each, _ in statements if each.kind == "function"]
    ranges = changed_ranges(split_lines(source.text), split_lines(load(path, after).text))
    return all(any(body[0] - 1 <= start and end <= body[-1] for body in bodies) for start, end, _, _ in ranges)


def _summarise(mutation: languages.Mutation) -> Edited:
    files = mutation.files
    python_files = (
        path for path, (_, after) in files.items() if after is not None and languages.is_python(path, after)
    )
    return Edited(files, frozenset(python_files), mutation.defect)
