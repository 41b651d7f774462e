"""Judging a change's mutants in rounds: the outermost first, then the parts of those that were not missed."""

import logging
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Protocol

from falsify import languages
from falsify.changes.hunks import Hunk
from falsify.commands.prove import mutants, reads
from falsify.commands.prove.mutants import Planned
from falsify.commands.prove.subproject import SubProject
from falsify.commands.prove.table import Judged, Table
from falsify.engine.finding import Finding
from falsify.engine.pool import MOST_RESOLVED
from falsify.engine.progress import ProgressFactory
from falsify.engine.scheduler import Scheduler
from falsify.engine.trial import Submission
from falsify.model import Claim, Mutant
from falsify.model.coverage import Tests
from falsify.model.receipt import NewTest, Row
from falsify.proof import Policy, differences, findings

log = logging.getLogger(__name__)


class TestsOnBase(Protocol):
    """What the judge needs of `protection.changed_tests.ChangedTests`."""

    tests: dict[str, NewTest]

    @property
    def may_fail(self) -> frozenset[str]: ...

    def run_left_out(self, is_wanted: Callable[[str], bool]) -> None: ...

    def is_stray(self, test: str, message: str) -> bool: ...

    def may_hang(self) -> bool: ...

    def only_crashes(self, row: Row) -> bool: ...


class Judge:
    """Judges the generated mutants of one sub-project, and adds them to the table."""

    def __init__(
        self, scheduler: Scheduler, sub: SubProject, tests: TestsOnBase, table: Table, track: ProgressFactory
    ) -> None:
        self._scheduler, self._sub, self._tests, self._table, self._track = scheduler, sub, tests, table, track
        self._known: dict[Hashable, Judged] = {}
        """By the files that they make, so that mutants with the same effect are one row."""

    def judge_change(self, outermost: Sequence[Planned]) -> None:
        """Judge these mutants and, where that shows something, the ones inside them."""
        self._table.expect(self._worth_judging(_with_inner(outermost)))
        waiting = sorted(outermost, key=self._likelihood_of_catch)
        while waiting:
            results = self._settle(waiting)
            waiting = [inner for judged in results for inner in self._next_after(judged)]
        self._table.expect([])

    def _settle(self, batch: Sequence[Planned]) -> list[Judged]:
        """Judge a round. A piece that cannot be undone alone is undone with ever more others until it can."""
        results, dependent = [], {}
        for judged in self.judge(batch):
            if self._depends_on_others(judged):
                dependent[judged.planned.hunks[0]] = judged
            else:
                results.append(self._table.add(judged))
        groups = {hunk: _each_once(self._sub.pieces.wider_groups(hunk, list(dependent))) for hunk in dependent}
        while wider := self._next_groups(groups, dependent):
            for judged in self.judge(wider):
                hunk = judged.planned.hunks[0]
                if judged.outcome != "no-proof" and not self._is_stray(judged):
                    dependent[hunk] = judged
                    del groups[hunk]
                elif judged.outcome != "no-proof" and dependent[hunk].outcome == "no-proof":
                    dependent[hunk] = judged  # it stands unless a wider group gives the base's own error
                elif judged.row.verdict == "timeout":  # each further try would cost the whole time limit
                    del groups[hunk]
        joined = [self._table.add(self._as_hang(judged)) for judged in dependent.values()]
        return [*(self._within(joined, judged) for judged in results), *joined]

    def _within(self, groups: list[Judged], alone: Judged) -> Judged:
        """A piece that is missed by itself, and also in a group, is one finding: the group's."""
        if alone.outcome == "missed" and alone.planned.undone and not alone.planned.note:
            for group in (each for each in groups if each.outcome == "missed"):
                if alone.planned.undone < group.planned.undone:
                    self._table.remove(alone)
                    return self._table.add(replace(group, planned=replace(group.planned, hunks=alone.planned.hunks)))
        return alone

    def _next_groups(
        self, groups: dict[Hunk, Iterator[frozenset[Hunk]]], dependent: dict[Hunk, Judged]
    ) -> list[Planned]:
        found = []
        for hunk, wider in groups.items():
            if group := next(wider, None):
                alone = dependent[hunk].planned
                found.append(replace(mutants.undoing(self._sub.pieces, [hunk], group, alone.note), inner=alone.inner))
        return found

    def _depends_on_others(self, judged: Judged) -> bool:
        planned = judged.planned
        is_whole_hunk = len(planned.hunks) == 1 and planned.lines is None and planned.kind != "stub"
        if not is_whole_hunk or planned.note or self._sub.pieces.files[planned.path].file.after is None:
            return False
        return (judged.outcome == "no-proof" and judged.row.verdict != "proved") or self._is_stray(judged)

    def _is_stray(self, judged: Judged) -> bool:
        """Whether a test fails with an error that it does not have on the base, as under code that is half undone."""
        is_undo = judged.planned.kind == "undo" and judged.outcome == "caught"
        return is_undo and any(self._tests.is_stray(note.test, note.message) for note in judged.row.failures)

    def _as_hang(self, judged: Judged) -> Judged:
        """A change may mend a hang, and then its test is one that overruns without it."""
        if judged.row.verdict != "timeout" or not self._tests.may_hang():
            return judged
        submission = self._submission(judged.planned, Claim("hang"))
        hung = self._judged(judged.planned, submission.mutant, self._scheduler.judge(submission))
        return hung if hung.outcome == "caught" else judged

    def _next_after(self, judged: Judged) -> list[Planned]:
        planned = judged.planned
        if planned.kind == "undo" and planned.note and len(planned.hunks) > 1 and judged.outcome == "caught":
            self._table.remove(judged)  # it does not say which of its hunks the tests notice
            return [mutants.undoing(self._sub.pieces, [hunk], note=planned.note) for hunk in planned.hunks]
        if judged.outcome in ("missed", "blocked"):
            self._table.forget(_with_inner(planned.inner))
            return []
        return self._worth_judging(planned.inner)

    def _worth_judging(self, planned: Iterable[Planned]) -> list[Planned]:
        """A part of code that no test runs is not tried: the condition that keeps the tests out is the finding."""
        return [each for each in planned if each.kind in ("stub", "case") or self._reaching(each) != frozenset()]

    def judge(self, batch: Sequence[Planned]) -> Iterator[Judged]:
        """Yield each mutant's result as it comes. It is not added to the table."""
        sharing: dict[Hashable, list[Planned]] = {}
        submitted: dict[Submission, Hashable] = {}
        for planned in batch:
            sharing.setdefault(self._effect_of(planned), []).append(planned)
        for effect, (planned, *_) in sharing.items():
            if effect not in self._known:
                submission = self._submission(planned)
                if (finding := self._table.known_result(submission)) and self._stands(submission, finding):
                    self._known[effect] = self._judged(planned, submission.mutant, finding)
                else:
                    submitted[self._submission(planned) if finding else submission] = effect
        with self._track(len(submitted), "breaks of the change") as progress:
            results = self._scheduler.judge_all(submitted)
            self._resolve_ahead(batch)
            for effect in [effect for effect in sharing if effect in self._known]:
                yield from (replace(self._known[effect], planned=planned) for planned in sharing[effect])
            for submission, finding in results:
                effect = submitted[submission]
                if not self._stands(submission, finding):
                    submitted[again := self._submission(sharing[effect][0])] = effect
                    results.submit(again)
                    continue
                self._table.remember(submission, finding)
                self._known[effect] = judged = self._judged(sharing[effect][0], submission.mutant, finding)
                log.debug("%s: %s. %s", submission.mutant.id, judged.outcome, judged.row.cause)
                progress.advance(submission.mutant.id, self._table.progress_word(judged))
                yield from (replace(judged, planned=planned) for planned in sharing[effect])

    def _resolve_ahead(self, batch: Sequence[Planned]) -> None:
        """Use the wait for this round to make the next one's edits, which the engine keeps."""
        inner = (each for planned in batch for each in self._worth_judging(planned.inner))
        for planned in islice(inner, max(0, MOST_RESOLVED // 2 - len(batch))):
            with suppress(languages.Stale, languages.BadSnippet):
                self._scheduler.engine.resolve(planned.edits)

    def _stands(self, submission: Submission, finding: Finding) -> bool:
        """A test that had not run on the base's code was taken to pass there. If it fails now, that is checked."""
        if finding.row.cause_code != "unrelated-failed" or not submission.policy:
            return True
        failed = set(finding.row.failed)
        self._tests.run_left_out(lambda test: self._table.redact.test(test) in failed)
        return submission.policy.may_fail == self._tests.may_fail

    def _effect_of(self, planned: Planned) -> Hashable:
        try:
            files = self._scheduler.engine.resolve(planned.edits).files
        except (languages.Stale, languages.BadSnippet):
            return planned
        lines = ((path, line) for path, (_, after) in files.items() for line in (after or b"").splitlines())
        return tuple(files), hash(tuple(each for each in lines if each[1].strip()))

    def _submission(self, planned: Planned, claim: Claim | None = None) -> Submission:
        sub, tests = self._sub, self._tests
        mutant = Mutant(self._table.id_for(planned), "", planned.edits, claim or Claim(), sub.suite)
        policy = Policy(self._scheduler.engine.project.config.repeat, skips_red=True, new_names=sub.pieces.new_names)
        reaching = self._reaching(planned)
        first = (sub.passing if reaching is None else reaching).intersection(tests.tests)
        if planned.kind != "undo":
            policy = policy._replace(misfits="not-alone")
        else:
            policy = policy._replace(misfits="never", may_fail=tests.may_fail)
            if reaching and len(sub.pieces.main) > 1:  # their neighbours show whether the piece can be undone alone
                files = set(map(sub.baseline.ids.file_of, first))
                first = frozenset(test for test in reaching if sub.baseline.ids.file_of(test) in files)
        return Submission(mutant, policy, reaching, first, is_no_finding=differences.settles_survival(planned.note))

    def _reaching(self, planned: Planned) -> Tests | None:
        if planned.kind != "undo" or not planned.undone:
            return self._sub.tests_reaching(planned.path, planned.span)
        each = [self._sub.tests_reaching(hunk.place.path, hunk.reach_span) for hunk in planned.undone]
        return None if None in each else frozenset().union(*filter(None, each))

    def _likelihood_of_catch(self, planned: Planned) -> tuple[bool, bool]:
        """For judging the likeliest findings first."""
        reaching = self._reaching(planned)
        return bool(planned.note), reaching is None or not reaching.isdisjoint(self._tests.tests)

    def _judged(self, planned: Planned, mutant: Mutant, finding: Finding) -> Judged:
        sub, path = self._sub, planned.path
        may_read_source = sub.coverage.file(path).is_read_as_text or not path.endswith(".py")
        listing = self._scheduler.engine.snapshot.listing
        may_run_a_copy = finding.row.verdict == "not-loaded" and bool(
            reads.reads_a_copy(path, sub.baseline) or reads.unbuilt_output(path, sub.baseline, listing)
        )
        reaching = self._reaching(planned)
        shown = None if reaching is None else set(map(self._table.redact.test, reaching))
        outcome = findings.outcome_of(finding.row, shown, may_read_source, may_run_a_copy)
        if outcome == "caught" and planned.kind == "stub" and self._tests.only_crashes(finding.row):
            outcome = "no-proof"
        return Judged(sub, planned, mutant, finding, outcome)


def _with_inner(planned: Iterable[Planned]) -> list[Planned]:
    return [found for each in planned for found in (each, *_with_inner(each.inner))]


def _each_once(groups: Iterable[frozenset[Hunk]]) -> Iterator[frozenset[Hunk]]:
    size = 1
    for group in groups:
        if len(group) > size:
            size = len(group)
            yield group
