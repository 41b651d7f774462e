"""Judging a change's tests, after its code: what is lost, whether each test can fail, and what it adds."""

import posixpath
from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from falsify.commands.prove import naming
from falsify.commands.prove.judging import Judge
from falsify.commands.prove.mutants import Planned, removing
from falsify.commands.prove.protection.changed_tests import ChangedTests
from falsify.commands.prove.protection.gains import Gains
from falsify.commands.prove.protection.losses import Losses
from falsify.commands.prove.protection.targets import LineMap
from falsify.commands.prove.protection.trials import Side, Trials
from falsify.commands.prove.subproject import SubProject
from falsify.commands.prove.table import Table
from falsify.engine.coverage import coverage_of
from falsify.engine.progress import ProgressFactory
from falsify.engine.scheduler import Scheduler
from falsify.languages import REMOVAL_KINDS, Candidate, Removal
from falsify.model.receipt import NewTest, Row
from falsify.model.words import describe_change, plural, some
from falsify.proof import protection, subsets


def search(
    scheduler: Scheduler, sub: SubProject, tests: ChangedTests, judge: Judge, table: Table, track: ProgressFactory
) -> None:
    """Add the change's tests to the table, with the rows that turn them RED and those of what is lost."""
    job = _Search(scheduler, sub, tests, judge, table, track)
    table.tests += tests.tests.values()
    if trouble := table.redact(tests.base_trouble):
        table.receipt.notes.append(f"Lost protection was not looked for, as the base's tests did not run: {trouble}.")
    job.credit_rows()
    idle = [test for test in tests.tests.values() if test.outcome == "passed" and not test.red_under]
    idle = [test for test in idle if test.base != "red" and not tests.has_stale_build]
    if idle or tests.alterations.at_risk:
        job.measure_coverage(idle)
        job.find_losses()
        job.find_gains(idle)


class _Search:
    def __init__(
        self,
        scheduler: Scheduler,
        sub: SubProject,
        tests: ChangedTests,
        judge: Judge,
        table: Table,
        track: ProgressFactory,
    ) -> None:
        self._scheduler, self._sub, self._tests, self._judge = scheduler, sub, tests, judge
        self._table, self._track, self._changed = table, track, tests.alterations
        now = Side(scheduler, tests.now, sub.suite, sub.baseline)
        source_files = [each.file for each in sub.code if each.outline or each.old_outline]
        self._trials = Trials(scheduler, now, LineMap(source_files), bool(sub.code_on_base))

    def credit_rows(self) -> None:
        """Give each test the proved rows under which it is RED."""
        kinds = {each.row.id: each.planned.kind for each in self._table.judged}
        proved = [row for row in self._table.rows if row.verdict == "proved"]
        for test in self._tests.tests.values():
            test.red_under = [row.id for row in proved if self._is_red(test.id, row, kinds.get(row.id))]
            test.tried = max(test.tried, len(test.red_under))
            if test.base == "new-code" and test.red_under and test.adds == "unknown":
                test.adds = "protection"

    def _is_red(self, test: str, row: Row, kind: str | None) -> bool:
        name = self._table.redact.test(test)
        if row.claim.expect == "hang" or name not in row.failed:
            return row.claim.expect == "hang" and name in row.claim.falsifiers
        kind = kind or ("stub" if any(edit.kind == "stub" for edit in row.edits) else "undo")
        if notes := [note for note in row.failures if note.test == name]:
            return any(note.phase == "call" and protection.counts_as_red(kind, note.message) for note in notes)
        # A row has the messages of only its first few failures.
        return kind in protection.PREVENTING or self._tests.has_check(test)

    def measure_coverage(self, idle: Collection[NewTest]) -> None:
        """Map all the code now, and on the base what the altered tests ran."""
        sub, tests, base = self._sub, self._tests, self._tests.base
        steps = [partial(coverage_of, suite=sub.suite, paths=tests.sources)]
        is_altered = any(test.id not in self._changed.new for test in idle)
        if base and base.baseline.results and (self._changed.at_risk or is_altered):
            gone = {each.file.origin or each.file.path for each in sub.code if each.old_outline}
            paths = {path for path in tests.sources | gone if base.code.read(path) is not None}
            wanted = frozenset([*self._changed.at_risk, *self._changed.listed])
            others = [test for test in (*sub.baseline.results, *base.baseline.results) if test not in wanted]
            contents, baseline = base.code.contents, replace(subsets.only(base.baseline, wanted), deselected=others)
            steps.append(partial(coverage_of, suite=base.suite, paths=paths, contents=contents, baseline=baseline))
        with self._track(0, "measuring what the tests reach"):
            maps = self._scheduler.together(*steps)
        sub.coverage = tests.now.coverage = maps[0]
        tests.before.coverage = maps[-1] if maps[1:] else tests.before.coverage

    def find_losses(self) -> None:
        if not (self._tests.base and self._changed.at_risk):
            return
        with self._track(0, "breaks of what the altered tests ran") as progress:
            losses = Losses(self._trials, self._changed, self._tests.base)
            for target, loss in losses.search(progress):
                [judged] = self._judge.judge([self._planned(target)])
                if lost := protection.lost_with(*loss, judged.row.verdict):
                    losses.accept(target, lost)
                    is_new = not any(row is judged.row for row in self._table.rows)
                    row = self._table.add(judged, "lost").row
                    row.base, row.lost_with = "caught", list(map(self._table.redact.test, lost))
                    if is_new and not row.spec:
                        self._explain_loss(row, target, lost)
        self._table.receipt.tried_for_losses += losses.tried
        if losses.untried:
            tried = f"{plural(losses.tried, 'break')} of {losses.tried + losses.untried}"
            self._table.receipt.notes.append(
                f"To see what the altered or removed tests lose, {tried} were tried, those that the fewest tests reach."
            )

    def _explain_loss(self, row: Row, target: Candidate, lost: list[str]) -> None:
        ids, results = self._sub.baseline.ids, self._sub.baseline.results
        if target.kind not in REMOVAL_KINDS:
            old, new = target.edit.args[0], " ".join(target.edit.args[1:])
            row.cause = f"The code {describe_change(old, new).replace(' → ', ' can become ', 1)}."
        names = some(list(dict.fromkeys(self._table.redact.test(ids.name_of(test)) for test in lost)), 2)
        still_runs = any(test in results and results[test].outcome == "passed" for test in lost)
        row.fix = (
            f"Restore what {names} checked." if still_runs else f"Run {names} again, or move its check to another test."
        )

    def find_gains(self, idle: Collection[NewTest]) -> None:
        if not idle:
            return
        with self._track(0, "breaks of what the new tests run") as progress:
            gains = Gains(self._trials, self._changed, self._base_for_gains(), [test.id for test in idle])
            for each in self._table.judged:
                if each.sub is self._sub and each.planned.hunks and each.outcome in ("caught", "missed"):
                    gains.recall(each.planned.edits, each.row.failed)
            gains.search(progress)
        done: set[Candidate] = set()
        for _ in range(2):  # a break that is not proved has one replacement
            leads = dict(gains.to_prove((test.id for test in idle if not test.red_under), done))
            done.update(leads)
            planned = {self._planned(target): lead for target, lead in leads.items()}
            for judged in self._judge.judge(list(planned)) if planned else ():
                if judged.outcome == "caught":
                    self._table.add(judged, "search").row.base = planned[judged.planned].base
            self.credit_rows()
        self._conclude(gains, idle)

    def _base_for_gains(self) -> Side | None:
        """The base with all its tests. None if those are just the branch's older tests, on the same code."""
        sub, base, changed = self._sub, self._tests.base, self._changed
        if not (sub.code_on_base or changed.at_risk or set(changed.listed) - changed.new):
            return None
        results = {test: result for test, result in sub.baseline.results.items() if test not in changed.new}
        baseline = replace(sub.baseline, results=results | (base.baseline.results if base else {}))
        return Side(self._scheduler, self._tests.before, sub.suite, replace(baseline, collected=list(baseline.results)))

    def _conclude(self, gains: Gains, idle: Collection[NewTest]) -> None:
        function_of, inventory = self._sub.baseline.ids.function_of, self._sub.inventory
        can_fail = {function_of(test.id) for test in self._tests.tests.values() if test.red_under or test.base == "red"}
        others = (path for path in self._scheduler.engine.snapshot.listing.files() if inventory.role(path) != "test")
        file_names = {name for name in map(posixpath.basename, others) if "." in name}
        for test in idle:
            extent = gains.extent(test.id, function_of(test.id) in can_fail, file_names)
            test.tried = max(test.tried, extent.tried)
            if test.red_under:
                is_shown = any(row.base == "survived" for row in self._table.rows if row.id in test.red_under)
                test.adds = "protection" if is_shown else gains.adds(test.id)
            else:
                test.note = protection.excuse(extent)
                test.finding = not test.note

    def _planned(self, target: Candidate) -> Planned:
        source, edit = self._tests.now.source(target.file), target.edit
        start, end = (source.line_start(line) + column - 1 for line, column in (target.start, target.end))
        text = source.text[start:end]
        for kind in (kind for kind in REMOVAL_KINDS if kind == target.kind):
            return removing(target.file, Removal(kind, edit, start, end, text, None, target.line, edit.scope, None))
        name, label = naming.swap_id(edit), naming.swap_label(edit)
        return Planned(
            name, target.kind, label, (edit,), target.file, target.line, edit.scope or "", text, (start, end)
        )
