"""Deciding, for each mutant that is not proved, whether its spec has only drifted. Nothing is written here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from msgspec.structs import replace

from falsify import languages
from falsify.changes.similarity import are_related, renamed_text
from falsify.drift import hints
from falsify.drift.accepted import displacement
from falsify.drift.falsifiers import MovedTests, declares, follow_tests, sources_of
from falsify.drift.history import History
from falsify.drift.retargeting import UpdatedEdits
from falsify.engine import selection
from falsify.engine.pool import Worker
from falsify.engine.progress import ProgressFactory
from falsify.engine.rows import examine
from falsify.engine.runs import baseline as baseline_of
from falsify.engine.runs import unconfirmed_run
from falsify.engine.scheduler import Scheduler
from falsify.model import Claim, Mutant
from falsify.model.receipt import Row
from falsify.model.run import Run
from falsify.model.words import code, describe_edits, some
from falsify.pinning.advice import command_for, now_caught
from falsify.pinning.overlay import Overlay
from falsify.pinning.pinner import UNCAUGHT, Pinner, without_falsifier, without_secrets
from falsify.proof import claims
from falsify.runners import registry

State = Literal["mended", "lost", "not mended"]
_NOT_DRIFT = ("flaky", "crashed", "timeout", "unviable")


@dataclass
class Repair:
    """The result for one mutant. `row` is the last that was judged, and `cause` and `fix` are sentences."""

    old: Mutant
    row: Row
    state: State
    cause: str
    fix: str = ""
    new: Mutant | None = None
    """If it is mended: the mutant that was proved."""
    updated: UpdatedEdits | None = None
    notes: list[str] = field(default_factory=list)
    is_uncaught: bool = False
    """Its code is still there, and no test at all catches it."""


def repairs(
    history: History,
    judged: Sequence[tuple[Mutant, Row]],
    start: Callable[[set[str]], Scheduler],
    track: ProgressFactory,
) -> Iterator[Repair]:
    """Try to repair each mutant, and yield its result as soon as it is known.

    `start` starts an engine on the project, for the files that will be mutated.
    """
    plans: dict[Mutant, tuple[Row, UpdatedEdits, MovedTests]] = {}
    for mutant, row in judged:
        if displaced := displacement(history, mutant):
            row = replace(row, verdict="stale", cause=displaced.cause)
        elif row.verdict == "proved":
            continue
        updated = hints.search(history, mutant, row)
        if isinstance(updated, hints.NotFollowed):
            yield Repair(mutant, row, "lost" if updated.is_loss else "not mended", updated.cause, updated.fix)
        elif row.verdict in _NOT_DRIFT and updated.edits == mutant.edits and not updated.files:
            yield Repair(mutant, row, "not mended", row.cause, row.fix)
        else:
            plans[mutant] = row, updated, follow_tests(history, mutant)
    if not plans:
        return
    files = {path: data for _, updated, _ in plans.values() for path, data in updated.files.items()}
    moved = [replace(mutant, edits=updated.edits) for mutant, (_, updated, _) in plans.items()]
    targets = {path for mutant in moved for path in selection.targets(mutant, Overlay(history.sources, files))}
    scheduler = start(targets)
    scheduler.engine.sources = Overlay(scheduler.engine.sources, files)
    with track(len(plans), "repairing") as progress:
        pinner = Pinner(progress.say)
        for mutant, repair in scheduler.each(
            plans, lambda worker, one: _Repairer(worker, pinner, one, *plans[one]).repair(), lambda one: one.suite
        ):
            progress.advance(mutant.id, repair.state)
            yield repair


class _Repairer:
    """Runs one mutant with its updated edits, works out its new claim, and proves that."""

    def __init__(
        self, worker: Worker, pinner: Pinner, old: Mutant, row: Row, updated: UpdatedEdits, tests: MovedTests
    ) -> None:
        self._worker, self._pinner, self._old, self._row = worker, pinner, old, row
        self._updated, self._tests = updated, tests
        self._framework = registry.framework(old.suite.runner)
        self._notes: list[str] = []
        self._present: set[str] = set()
        """The old falsifiers that a baseline has had."""

    def repair(self) -> Repair:
        """Each old falsifier needs a successor that still fails. Otherwise some protection is lost."""
        old = self._old
        mutant = replace(old, edits=self._updated.edits, suite=replace(old.suite, args=self._tests.suite))
        if old.claim.expect != "red":
            return self._prove(mutant)
        has_suite = self._framework.paths_in(mutant.suite.args) or not self._framework.paths_in(old.suite.args)
        runs = self._observe(mutant) if has_suite else None
        if not has_suite or (runs and runs[1].is_green):
            # Before this counts as a loss, every other test gets its chance.
            tried, row, notes = self._pinner.pin(self._worker, replace(_unpinned(mutant), suite_declared=False))
            self._notes += notes
            if row.verdict in UNCAUGHT:
                return self._lost(row)
            if row.verdict != "proved":
                return self._result(row, "not mended", row.cause, row.fix)
            mutant = replace(mutant, suite=tried.suite)
            runs = self._observe(mutant)
        if runs is None:
            return self._prove(_unpinned(mutant))  # for the verdict, which says why nothing could be seen
        baseline, run = runs
        match = claims.FailureMatch(old.claim, baseline, run.failed)
        successors = {entry: self._successors(entry, match, run) for entry in old.claim.falsifiers}
        if not (self._updated.is_sure or any(successors.values())):
            return self._not_confirmed(mutant, run)
        successors = {entry: tests or self._replacements(entry, match, run) for entry, tests in successors.items()}
        if silent := [entry for entry, tests in successors.items() if not tests]:
            said = (f"{code(entry)} {self._why_silent(entry)}." for entry in silent)
            return self._weakened(" ".join(said), run)
        claim = self._claim(tuple(dict.fromkeys(chain(*successors.values()))), baseline, run)
        if passing := self._stopped_failing(claim, baseline, run):
            return self._weakened(f"Fewer than {old.claim.failures} of its tests fail now, and not {passing}.", run)
        return self._prove(replace(mutant, claim=without_secrets(self._worker.engine.project, claim)))

    def _observe(self, mutant: Mutant) -> tuple[Run, Run] | None:
        """The baseline and one unconfirmed run of the mutant. None unless the first is green and the second ends."""
        files = languages.resolve(mutant.edits, self._worker.engine.sources).files
        baseline = baseline_of(self._worker, mutant.suite)
        if not baseline.is_green or baseline.broken_modules:
            return None
        contents, why = {path: change.after for path, change in files.items()}, f"{mutant.id}: which tests fail now"
        run = unconfirmed_run(self._worker, mutant.suite, why, contents, baseline=baseline, warm=False)
        if run.ending != "finished" or run.broken_modules:
            return None
        entries = self._old.claim.falsifiers
        self._present |= {entry for entry in entries if claims.matching(entry, baseline.results, baseline)}
        return baseline, run

    def _claim(self, entries: tuple[str, ...], baseline: Run, run: Run) -> Claim:
        """The old claim with these falsifiers, and the least other change that fits the run."""
        old = self._old.claim
        allowed = (entry for entry in old.also_fails if claims.matching(entry, baseline.results, baseline))
        claim = replace(old, falsifiers=entries, also_fails=tuple(one for one in allowed if one not in entries))
        match = claims.FailureMatch(claim, baseline, run.failed)
        count = len(match.named) if len(match.named) > len(entries) or old.failures == len(match.named) else None
        also_fails = (*claim.also_fails, *claims.allowance(match.undeclared, run))
        return replace(claim, failures="any" if old.failures == "any" else count, also_fails=also_fails)

    def _stopped_failing(self, claim: Claim, baseline: Run, run: Run) -> str:
        """Names the tests that may have been weakened, if fewer fail than `failures` declared and some now pass."""
        declared, named = self._old.claim.failures, claims.FailureMatch(claim, baseline, run.failed).named
        if not isinstance(declared, int) or len(named) >= declared:
            return ""
        tests = (test for entry in claim.falsifiers for test in claims.matching(entry, run.results, run))
        passing = [test for test in tests if test not in named]
        return some(passing, 3) if passing else ""

    def _why_silent(self, entry: str) -> str:
        return "no longer catches it" if entry in self._present or self._tests.successors.get(entry) else "is gone"

    def _replacements(self, entry: str, match: claims.FailureMatch, run: Run) -> list[str]:
        """For a falsifier that was deleted: the failed tests that were written since, as when tests are merged."""
        origin = self._tests.origins.get(entry)
        if origin is None or entry in self._present or self._tests.successors[entry]:
            return []
        new = [test for test in run.failed if test not in match.named and not sources_of(origin, self._old, test)]
        return list(dict.fromkeys(map(run.ids.function_of, new)))

    def _successors(self, entry: str, match: claims.FailureMatch, run: Run) -> list[str]:
        """Ids for the failed tests that a falsifier is, or has become by a move or a new name."""
        if match.by_entry[entry] or entry in self._present:
            return [entry] if match.by_entry[entry] else []
        ids, unit = run.ids, self._tests.successors.get(entry)
        failed = [test for test in run.failed if test not in match.named]
        found = [test for test in failed if ids.function_of(test) == ids.function_of(entry)]
        if unit:
            found = found or [test for test in failed if declares(unit, ids.name_of(test))]
        else:
            found = found or [test for test in failed if ids.name_of(test) == ids.name_of(entry)]
        if not found and entry not in self._tests.successors:  # with no history, only its name can tell
            alike = {
                ids.function_of(test) for test in run.results if are_related(ids.name_of(test), ids.name_of(entry))
            }
            found = [test for test in failed if alike == {ids.function_of(test)}]
        return found if len(found) == 1 else list(dict.fromkeys(map(ids.function_of, found)))

    def _prove(self, mutant: Mutant) -> Repair:
        """Judge the updated mutant by the full rule of proof."""
        project = self._worker.engine.project
        implied = registry.default_suite(project, mutant.suite.runner, mutant.claim.falsifiers, mutant.edits[0].file)
        mutant = replace(mutant, suite_declared=self._old.suite_declared or mutant.suite.args != implied)
        is_new = mutant != self._old or self._updated.files
        row = examine(self._worker, mutant).row if is_new else self._row
        if row.verdict == "wrong-reason" and (renamed := self._renamed(mutant.claim)) != mutant.claim:
            return self._prove(replace(mutant, claim=renamed))
        if row.verdict == "proved" and mutant.claim.is_pinned:
            return self._result(row, "mended", self._changes(mutant, row), new=mutant)
        if row.verdict in UNCAUGHT:
            return self._lost(row)
        is_caught = mutant.claim.expect == "green" and row.failed
        return self._result(row, "not mended", row.cause, now_caught(mutant.id) if is_caught else row.fix)

    def _lost(self, row: Row) -> Repair:
        moved = f"The edit is now {describe_edits(row.edits, row.sites)}. " if row.edits != self._old.edits else ""
        repair = self._result(row, "lost", f"{moved}No test catches it now.", "Restore the test, or write a new one.")
        repair.is_uncaught = True
        return repair

    def _weakened(self, cause: str, run: Run) -> Repair:
        """The loss of a mutant that some tests still catch, though not all those that did."""
        update = command_for("pin --update", self._old.id)
        fix = f"Restore the test. If it is enough that the mutant fails {some(run.failed, 2)}, run {update}."
        return self._result(self._row, "lost", cause, fix)

    def _renamed(self, claim: Claim) -> Claim:
        """The claim, with the names in `fails_with` and `fails_at` as the code and the tests now have them."""
        changes, old = self._updated.renames | self._tests.renames, self._old.claim
        fails_with, fails_at = (text and renamed_text(text, changes) for text in (old.fails_with, old.fails_at))
        return replace(claim, fails_with=fails_with, fails_at=fails_at)

    def _not_confirmed(self, mutant: Mutant, run: Run) -> Repair:
        """The result where the code was found only by similarity, and none of the old falsifiers catches it."""
        sites = languages.resolve(mutant.edits, self._worker.engine.sources).sites
        cause = (
            f"The likeliest edit is now {describe_edits(mutant.edits, sites)}. Only other tests catch it "
            f"({some(run.failed, 2)}), so it may be other code."
        )
        first = "" if mutant.edits == self._old.edits else "correct the edit and "
        fix = f"If it is the same, {first}run {command_for('pin --update', mutant.id)}."
        return self._result(self._row, "not mended", cause, fix)

    def _changes(self, new: Mutant, row: Row) -> str:
        """Sentences that say what the repair changes in the spec."""
        old, said = self._old, []
        if new.edits != old.edits or self._updated.files:
            said.append(f"The edit is now {describe_edits(new.edits, row.sites)}.")
            if self._updated.origin is None:
                self._notes.append(hints.NO_HISTORY)
        if named := [entry for entry in new.claim.falsifiers if entry not in old.claim.falsifiers]:
            said.append(f"It now names {some(named, 3)}.")
        if more := [entry for entry in new.claim.also_fails if entry not in old.claim.also_fails]:
            said.append(f"It also fails {some(more, 3)}.")
        if not said:
            said.append("Its tests have moved." if new.claim == old.claim else "Its tests have changed.")
        return " ".join(said)

    def _result(self, row: Row, state: State, cause: str, fix: str = "", new: Mutant | None = None) -> Repair:
        return Repair(self._old, row, state, cause, fix, new, self._updated, self._notes)


def _unpinned(mutant: Mutant) -> Mutant:
    """The mutant with no tests named, so that a run shows whatever fails."""
    loose = without_falsifier(mutant)
    return replace(loose, claim=replace(loose.claim, also_fails=()))
