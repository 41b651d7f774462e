"""Judging the mutants of a change: by the change's own tests first, and by all the tests for what those miss."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from falsify.commands.prove import runs
from falsify.commands.prove.areas import Area
from falsify.commands.prove.breaks import Break, undoing
from falsify.commands.prove.new_tests import NewTests
from falsify.commands.prove.pieces import Pieces
from falsify.commands.prove.survivors import explain, is_unreached
from falsify.engine.finding import Finding
from falsify.engine.pool import Engine, Worker
from falsify.engine.progress import Progress, ProgressFactory
from falsify.engine.reach import Reach
from falsify.engine.rows import examine
from falsify.model import Claim, Mutant, Suite
from falsify.model.run import Run
from falsify.model.words import code
from falsify.proof import Policy

log = logging.getLogger(__name__)

_MISSED = ("survived", "not-loaded")
_DEPENDENT = ("unviable", "extra-failures", "wrong-reason", "crashed", "timeout", "stale")


class Judged(NamedTuple):
    """A mutant with its row. `subject` may undo more pieces than the mutant that was asked about."""

    subject: Break
    mutant: Mutant
    finding: Finding

    @property
    def verdict(self) -> str:
        return self.finding.row.verdict


class Judge:
    """Judges one area's generated mutants."""

    def __init__(self, engine: Engine, area: Area, pieces: Pieces, tests: NewTests, track: ProgressFactory) -> None:
        self._engine, self._area, self._pieces, self._tests, self._track = engine, area, pieces, tests, track
        self._findings: dict[Hashable, Judged] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self.whole_run: Run | None = None
        """All the tests with no mutant, once that has been needed."""

    def judge(self, breaks: Sequence[Break]) -> Iterator[Judged]:
        """Yield each mutant's last word as it comes. Pieces that must be undone together come once for each."""
        narrow = self._tests.suite
        missed: dict[Break, Judged | None] = dict.fromkeys([] if narrow else breaks)
        if narrow and breaks:
            with self._track(len(breaks), "the change's tests") as progress:
                for _, judged in runs.in_parallel(self._engine, breaks, narrow, partial(self.settle, narrow)):
                    progress.advance(judged.subject.id, "not caught" if judged.verdict in _MISSED else judged.verdict)
                    if judged.verdict in _MISSED:
                        missed[judged.subject] = judged
                    else:
                        yield judged
        if missed:
            yield from self._widen(missed)

    def _widen(self, missed: dict[Break, Judged | None]) -> Iterator[Judged]:
        """Judge by all the tests. One run with markers explains survivors, and spares those that no test reaches."""
        engine, whole, usual = self._engine, self._area.whole, self.survey_all()
        passing = {test for test, result in usual.results.items() if result.outcome == "passed"}
        reach: Future[Reach] = Future()
        # No worker waits for the markers while it could run a mutant, nor where programs run that report no markers.
        at_once = list(missed)[: None if usual.footprint.unseen else engine.jobs - 1]

        def mark(worker: Worker) -> None:
            try:
                reach.set_result(Reach(worker, whole, [subject.marker for subject in missed if subject.marker]))
            except BaseException as error:
                reach.set_exception(error)  # it ends those who wait, too
                raise

        def work(progress: Progress, worker: Worker, subject: Break | None) -> Judged | None:
            if subject is None:
                mark(worker)
                return None
            judged = missed[subject]
            if is_unreached(subject, usual, None if subject in at_once else reach.result()):
                judged = judged or self.settle(self._quickest_suite(usual), worker, subject)
            elif not (judged and passing.issubset(judged.finding.tests)):
                judged = self.settle(whole, worker, subject)
            progress.advance(judged.subject.id, "not caught" if judged.verdict in _MISSED else judged.verdict)
            if judged.verdict in _MISSED:
                place = code(f"{judged.subject.path}:{judged.subject.line}")
                progress.say(f"No test notices: {judged.subject.label} ({place}).")
            return judged

        with self._track(len(missed), "all the tests") as progress:
            for _, judged in runs.in_parallel(engine, [None, *missed], whole, partial(work, progress)):
                if judged and judged.verdict in _MISSED:
                    explain(judged.finding.row, judged.subject, usual, reach.result())
                if judged:
                    yield judged

    def survey_all(self) -> Run:
        """All the tests with no mutant. A second worker, which any mutant will need, gets ready meanwhile."""
        whole = self._area.whole
        steps: list[Callable[[Worker], Run | None]] = [partial(runs.baseline, suite=whole)]
        if self._engine.jobs > 1 and not self.whole_run:
            steps.append(partial(runs.get_ready, suite=whole))
        self.whole_run = runs.together(self._engine, whole, steps)[0]
        assert self.whole_run
        return self.whole_run

    def _quickest_suite(self, usual: Run) -> Suite:
        """A suite for a mutant that no test reaches, where any would give the same verdict."""
        seconds: dict[str | None, float] = {}
        for test, result in usual.results.items():
            file = usual.ids.file_of(test)
            seconds[file] = seconds.get(file, 0) + (result.seconds if result.outcome != "failed" else usual.seconds)
        passing = [test for test, result in usual.results.items() if result.outcome == "passed"]
        # Rounded, so that the choice is the same from one run to the next.
        quickest = sorted(passing, key=lambda test: (round(seconds[usual.ids.file_of(test)]), test))[:1]
        return self._area.suite(self._area.framework.suite_for(quickest))

    def settle(self, suite: Suite, worker: Worker, subject: Break) -> Judged:
        """Judge a mutant by one suite. A piece that depends on others is undone together with them."""
        if subject.kind != "undo":
            return self._examine(worker, subject, suite)
        partners, *wider = self._pieces.wider_groups(subject.pieces)
        groups, tried = iter([partners, *wider]), {subject.pieces}
        if partners != subject.pieces and suite == self._tests.suite and (seeing := self._tests.may_fail()):
            # A test that sees the change may fail either way, so it is how it fails that shows the dependence.
            run = runs.glance(worker, suite, subject.edits, seeing, f"{subject.id}: whether it can be undone alone")
            if self._tests.fails_otherwise(run):
                subject = undoing(self._pieces, partners)
                tried.add(partners)
        first = judged = self._examine(worker, subject, suite)
        while True:
            if judged.verdict == "unviable":
                tidier = replace(judged.subject, edits=self._pieces.undo(judged.subject.pieces, drops_imports=True))
                judged = self._examine(worker, tidier, suite)
            if judged.verdict not in _DEPENDENT:
                return judged
            log.debug("%s depends on another piece. %s", judged.subject.id, judged.finding.row.cause)
            group = next((each for each in groups if each not in tried), None)
            if group is None or (judged.verdict == "timeout" and judged is not first):
                return first
            tried.add(group)
            judged = self._examine(worker, undoing(self._pieces, group), suite)

    def _examine(self, worker: Worker, subject: Break, suite: Suite) -> Judged:
        """Several pieces may lead to one group, which is judged only once."""
        key = subject.edits, suite
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._findings:
                self._findings[key] = self._examine_anew(worker, subject, suite)
            return self._findings[key]

    def _examine_anew(self, worker: Worker, subject: Break, suite: Suite) -> Judged:
        tests, mutant = self._tests, Mutant(subject.id, "", subject.edits, suite=suite)
        policy = Policy(self._engine.project.config.repeat, skips_red=True)
        if subject.kind == "undo":
            policy = policy._replace(may_fail=tests.may_fail())
        finding = examine(worker, mutant, policy, explain=False)
        if finding.row.verdict == "extra-failures" and policy.may_fail is not None:
            tests.ask(worker, suite, finding.row.failed)  # an old test may have been failing until this change
            if tests.may_fail() - policy.may_fail and tests.may_fail().issuperset(finding.row.failed):
                finding = examine(worker, mutant, policy._replace(may_fail=tests.may_fail()), explain=False)
        if finding.row.verdict == "timeout" and suite == tests.suite and tests.may_hang(subject.kind == "undo"):
            hung = examine(worker, Mutant(subject.id, "", subject.edits, Claim("hang"), suite), policy, explain=False)
            finding = hung if hung.row.verdict == "proved" else finding
        row = finding.row
        row.label = subject.label
        idle = [note.message for note in row.failures if tests.shows_nothing(note.message)]
        if row.verdict == "proved" and idle and (subject.kind == "undo" or len(idle) == len(row.failures)):
            row.verdict, row.cause = "unviable", f"Under the mutant, a name or a call no longer fits: {code(idle[0])}."
        return Judged(subject, mutant, finding)
