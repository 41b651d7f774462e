"""Making the runs that the rule of proof asks for, for one mutant."""

import logging
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from falsify import languages
from falsify.engine.pool import Worker
from falsify.model import Mutant
from falsify.model.receipt import Survival
from falsify.model.run import Run
from falsify.proof import Decision, Policy, Request, Subject, decide
from falsify.proof.breakage import Edited
from falsify.proof.evidence import PURPOSES
from falsify.proof.rule import allows_warm
from falsify.runners.base import FLOOR_SECONDS, Job, time_limit

log = logging.getLogger(__name__)

Controls = dict[Hashable, Run]


@dataclass(frozen=True, eq=False)
class Submission:
    """A mutant that a command wants judged, with what the command knows of it."""

    mutant: Mutant
    policy: Policy | None = None
    """By default, that of `check`."""
    reaching: Collection[str] | None = None
    """The tests of the mutant's suite that reach the edit, if that is known.

    The mutant is then judged by as few of them as will catch it, and its row's `suite` names the tests that ran.
    It survives only if the whole suite passes too.
    """
    first: Collection[str] = ()
    """With `reaching`: tests that all run before any other, so that the row has each one of them that fails."""
    explain: bool = False
    """Ask the coverage map why a survivor survived."""


class Shortcuts(NamedTuple):
    """What a command knows beforehand of a mutant's run of the whole suite."""

    same_run: Run | None = None
    """A run that it would only repeat, since nothing in it reached the edit."""
    resume_at: str | None = None
    """A test before which nothing reaches the edit."""
    least_seconds: float = FLOOR_SECONDS
    """The time limit for a suite that takes no time, where the user has set none."""


class Trial:
    """Making one resolves the edit, which may raise `languages.Stale`."""

    def __init__(self, worker: Worker, mutant: Mutant, policy: Policy, shortcuts: Shortcuts | None = None) -> None:
        self.mutant = mutant
        self._worker, self.engine, self._policy = worker, worker.engine, policy
        self._shortcuts = shortcuts or Shortcuts()
        self._unmutated = replace(self.engine.job(mutant.suite), keep_going=policy.skips_red)
        worker.expect(self._unmutated)
        self.mutation = languages.resolve(mutant.edits, self.engine.sources)
        self.edited = _summarise(self.mutation)
        self._contents = {path: change.after for path, change in self.mutation.files.items()}
        self.evidence: dict[Request, Run] = {}
        self._is_swappable = False
        """Whether a process has collected the suite, and seen that this runs none of the edited code."""
        self._subject: Subject | None = None

    def _next_step(self) -> Request | Decision:
        self._subject = self._subject or self._make_subject()
        return decide(self._policy, self._subject, self.evidence)

    def _make_subject(self) -> Subject:
        will_run = not (self.mutation.defect or self._shortcuts.same_run)
        job = replace(self._unmutated, contents=self._contents if will_run else {})
        routes = self._worker.routes(job, allows_warm(self._policy, self.mutant.claim))
        self._is_swappable = will_run and "swap" in routes
        return Subject(self.mutant.claim, self.edited, routes, self._worker.runner(job.suite).can_select)

    def judge(self, controls: Controls | None = None) -> Decision:
        """Make each run that the rule asks for, until it gives the verdict.

        Trials that all wait for their control may be given the same `controls`, so that one run serves many.
        """
        while isinstance(step := self._next_step(), Request):
            if controls is not None and step.purpose == "control":
                key = step, self.mutant.suite, self.edited.python_files, self._is_swappable
                controls[key] = self.evidence[step] = controls.get(key) or self._carry_out(step)
            else:
                self.evidence[step] = self._carry_out(step)
                controls = None  # a control that was made before this run does not follow it
        log.debug("%s: %s. %s", self.mutant.id, step.judgement.verdict, step.judgement.cause)
        return step

    def run_up_to_control(self) -> bool:
        """Make the runs that come before the control. Returns whether that is next, and can wait for other trials.

        It cannot if a run may have left something outside its tree, which another mutant's run could then remove.
        """
        while isinstance(step := self._next_step(), Request):
            if step.purpose == "control":
                return not (step.alone or any(run.footprint.may_collide for run in self.evidence.values()))
            self.evidence[step] = self._carry_out(step)
        return False

    @property
    def run_count(self) -> int:
        """How many runs were made for this mutant alone, as baselines are shared."""
        return sum(
            asked.purpose != "baseline" and run is not self._shortcuts.same_run for asked, run in self.evidence.items()
        )

    def find_survival(self, decision: Decision) -> Survival | None:
        """Run the unmutated code with markers where the edit goes, to tell what kind of survivor this is."""
        marked = languages.reach_markers(self.mutant.edits, self.engine.sources)
        if marked is None or not decision.baseline.loaded >= marked.keys():  # only the probe hears markers
            return None
        job = replace(self._job(decision.baseline), route=decision.route, contents=marked, stop_at_mark=True)
        why = f"{self.mutant.id}: the unmutated code with markers, to explain a survivor"
        run = self._worker.run(job, bool(decision.baseline.footprint.resources), why)
        if any(what == "fired" for _, what in run.marks):
            return "unnoticed"
        if run.ending != "finished" or not decision.already_red.issuperset(run.failed):
            return None
        return "never-true" if run.marks else "not-reached"

    def _carry_out(self, request: Request) -> Run:
        why = f"{self.mutant.id}: {PURPOSES[request.purpose]}"
        if request.purpose == "baseline":
            job = replace(self._unmutated, route=request.route, seed=request.seed)
            return self._worker.baseline(job, request.alone, why)
        if request.purpose == "mutant" and self._shortcuts.same_run:
            return self._shortcuts.same_run
        baseline = next(run for asked, run in reversed(self.evidence.items()) if asked.purpose == "baseline")
        job = replace(
            self._job(baseline),
            route=request.route,
            contents=self._contents if request.is_mutated else {},
            only=request.tests,
            resume_at=self._shortcuts.resume_at if request.purpose == "mutant" else None,
            seed=request.seed,
            already_red=request.already_red,
            fail_fast=request.is_mutated and not self._policy.exact,
            statements=bool(self.mutant.claim.fails_at),
            # Watching for errors that get caught is slow, so it is done in the short runs that every proof has.
            watch=tuple(self.edited.python_files) if request.purpose in ("confirm", "control") else (),
            watch_collection=not self._is_swappable,
        )
        return self._worker.run(job, request.alone, why)

    def _job(self, baseline: Run) -> Job:
        usual = baseline.seconds + baseline.startup_seconds
        seconds = time_limit(self.mutant.suite, self.engine.project.config, usual, self._shortcuts.least_seconds)
        return replace(self._unmutated, seconds=seconds, expected=tuple(baseline.collected))


def _summarise(mutation: languages.Mutation) -> Edited:
    files = mutation.files
    python_files = (
        path for path, (_, after) in files.items() if after is not None and languages.is_python(path, after)
    )
    return Edited(files, frozenset(python_files), mutation.defect)
