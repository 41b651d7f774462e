"""Judging generated mutants."""

import math
import time
from collections.abc import Mapping

from msgspec.structs import replace

from falsify import languages
from falsify.engine import rows
from falsify.engine.finding import Finding
from falsify.engine.pool import Worker
from falsify.engine.reach import Reach
from falsify.engine.redaction import Redactor
from falsify.engine.trial import Controls, Shortcuts, Trial
from falsify.languages.candidate import Candidate
from falsify.model import Mutant, Suite
from falsify.model.receipt import Row
from falsify.model.run import Run
from falsify.proof import Decision, Policy, verdict
from falsify.proof.judgement import Judgement

ANY_CATCH = Policy(exact=False, skips_red=True)
SPIN_SECONDS = 2.0
"""The least time limit for a mutant in a loop that waits for nothing. Many of those never end."""
MOST_WAITING_SECONDS = 30.0
"""For caught mutants to gather for their controls."""


class Judge:
    """Judges generated mutants in one worker.

    One test tends to catch many mutants in a row. So those that lack only their control wait a while, and one
    run of that test then follows them all.
    """

    def __init__(
        self,
        worker: Worker,
        candidates: Mapping[Mutant, Candidate],
        reach: Mapping[Suite, Reach],
        deadline: float | None,
    ) -> None:
        self._worker, self._candidates, self._reach = worker, candidates, reach
        self._redact = Redactor(worker.engine.project.root, worker.engine.space.path)
        self._waiting: list[Trial] = []
        self._started, self._deadline = time.monotonic(), deadline or math.inf
        self._wait_until = 0.0

    def take(self, mutant: Mutant) -> list[tuple[Mutant, Finding]]:
        """Start on a mutant. Returns the findings that are ready, its own among them unless it waits."""
        try:
            trial, waits = self._start(mutant)
        except (languages.Stale, languages.BadSnippet) as error:
            return [(mutant, Finding(replace(self._blank_row(mutant), verdict="unviable", cause=str(error))))]
        ready = [] if waits else [(mutant, self._describe(trial, trial.judge()))]
        self._waiting += [trial] if waits else []
        return ready + (self.finish() if time.monotonic() >= self._wait_until else [])

    def finish(self) -> list[tuple[Mutant, Finding]]:
        """The findings of the mutants that wait for their control."""
        waiting, self._waiting = self._waiting, []
        controls: Controls = {}
        found = [(trial.mutant, self._describe(trial, trial.judge(controls))) for trial in waiting]
        # An interrupt loses those that wait, so that is never most of the work. The budget leaves time for controls.
        now = time.monotonic()
        self._wait_until = now + min(MOST_WAITING_SECONDS, now - self._started, (self._deadline - now) / 3)
        return found

    def _start(self, mutant: Mutant) -> tuple[Trial, bool]:
        candidate, reach = self._candidates[mutant], self._reach[mutant.suite]
        shortcuts = Shortcuts(reach.same_run(candidate.edit), reach.resume_at(candidate.edit))
        if candidate.may_spin:
            trial = Trial(self._worker, mutant, ANY_CATCH, shortcuts._replace(least_seconds=SPIN_SECONDS))
            if trial.run_up_to_control():
                return trial, True
            baseline = trial.judge().baseline
            if not any(_may_only_be_slow(run, baseline) for run in trial.evidence.values()):
                return trial, False
        trial = Trial(self._worker, mutant, ANY_CATCH, shortcuts)
        return trial, trial.run_up_to_control()

    def _blank_row(self, mutant: Mutant) -> Row:
        return replace(rows.blank_row(mutant, self._redact), line=self._candidates[mutant].line)

    def _describe(self, trial: Trial, decision: Decision) -> Finding:
        row, candidate = self._blank_row(trial.mutant), self._candidates[trial.mutant]
        judgement, row.runs = decision.judgement, trial.run_count
        if judgement == verdict.survivor(None):
            reach, edit = self._reach[trial.mutant.suite], candidate.edit
            row.survival = reach.survival(edit) or (trial.find_survival(decision) if candidate.is_guard else None)
            row.dead_function = edit.scope or "" if reach.is_never_called(edit) else ""
            judgement = verdict.survivor(row.survival)
        return rows.describe(row, trial, decision._replace(judgement=_without_a_spec(judgement)), self._redact)


def _may_only_be_slow(run: Run, baseline: Run) -> bool:
    """Whether time ran out on many tests that each took longer, as against one quick test that is stuck."""
    usual = {test: baseline.results[test].seconds for test in run.running if test in baseline.results}
    is_stuck = any(seconds > max(run.limit / 2, 20 * usual.get(test, 0)) for test, seconds in run.running.items())
    return run.ending == "timeout" and not is_stuck


def _without_a_spec(found: Judgement) -> Judgement:
    """The advice of `check` is about a spec, and here there is none."""
    fixes = {"timeout": "If the mutant is only slow, raise `--timeout`.", "unviable": "", "crashed": ""}
    fix = found.fix.replace("`suite`", "`--suite`").replace("`timeout` in the spec, or ", "")
    return found._replace(fix=fixes.get(found.verdict, fix))
