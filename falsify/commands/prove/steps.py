"""`falsify prove`, as a list of steps: find the change, judge it, and give each changed line its status."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from falsify import languages, spec
from falsify.changes import files as change
from falsify.changes.base import find_base, refuse_own_branch
from falsify.changes.waivers import read_waivers
from falsify.commands.prove import naming, obstacles
from falsify.commands.prove.account import STOPPED, Account
from falsify.commands.prove.assignment import Assignment
from falsify.commands.prove.declared import judge_declared
from falsify.commands.prove.judging import Judge
from falsify.commands.prove.mutants import plan
from falsify.commands.prove.platforms import Platforms
from falsify.commands.prove.protection.changed_tests import ChangedTests, likely_targets
from falsify.commands.prove.protection.search import search
from falsify.commands.prove.protection.specs import judge_removed_specs
from falsify.commands.prove.removed import plan_removed
from falsify.commands.prove.subproject import SubProject
from falsify.commands.prove.table import Table
from falsify.drift.accepted import Accepted
from falsify.engine import project_syntax, selection
from falsify.engine.coverage import allow_cached_maps, coverage_of
from falsify.engine.gates import run_gate
from falsify.engine.pool import Engine, Worker
from falsify.engine.progress import ProgressFactory, silent
from falsify.engine.recorder import Recorder
from falsify.engine.redaction import Redactor
from falsify.engine.scheduler import Scheduler
from falsify.languages import diff
from falsify.model import Suite
from falsify.model.errors import FalsifyError
from falsify.model.receipt import AccountEntry, Receipt, Unjudged
from falsify.model.words import code
from falsify.runners import registry
from falsify.scratch.listing import Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.spec.selection import suite_arguments


@dataclass(frozen=True)
class Request:
    """What to prove. `settings` override the configuration's keys."""

    start: Path
    base: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    write: bool = False
    advisory: bool = False
    gates: bool = False
    use_cache: bool = True
    suite: tuple[str, ...] = ()
    budget: float | None = None
    command: Sequence[str] = ("falsify", "prove")


def prove(request: Request, track: ProgressFactory = silent) -> Receipt:
    """Judge the change. An interrupt, or the end of the budget, gives an incomplete receipt of what had finished."""
    with ExitStack() as stack:
        space = stack.enter_context(ScratchDir())
        job = _Prove(request, track, stack, space)
        try:
            job.assign_files()
            job.judge_declared()
            for sub in job.subprojects:
                job.judge_subproject(sub)
            job.judge_removed_specs()
            job.run_gates()
            job.save()
        except (KeyboardInterrupt, TimeoutError) as stop:
            job.receipt.complete, job.receipt.out_of_time, space.hurry = False, isinstance(stop, TimeoutError), True
        return job.finish()


class _Prove:
    def __init__(self, request: Request, track: ProgressFactory, stack: ExitStack, space: ScratchDir) -> None:
        deadline = time.monotonic() + request.budget if request.budget else None
        self._request, self._track = request, track
        stored = spec.open_project(request.start)
        self._project = project = stored.configured(request.settings)
        project_syntax.adopt(project)
        self._base = base = find_base(project.root, request.base)
        if request.gates and not project.config.gates:
            raise FalsifyError('`--gates` needs commands in [tool.falsify.gates], such as `lint = "ruff check"`.')
        self._declared = spec.load(project)
        listing = Listing(project.root, project.config)
        self._recorder = recorder = Recorder(project, stored.config, listing)
        self.receipt = receipt = recorder.receipt
        receipt.kind, receipt.base, receipt.advisory, receipt.suite = "prove", base, request.advisory, request.suite

        self._changed = change.changed_since(project.root, base.commit)
        self._files = change.changed_files(listing, recorder.sources, base.commit)
        if not self._changed:
            refuse_own_branch(project.root, base, request.base)
            receipt.notes.append(f"Nothing differs from {code(base.revision)}. To compare with another base, name it.")
        self._affected = selection.since(self._declared, project.root, base.commit) if self._declared else []
        targets = {path for mutant in self._affected for path in selection.targets(mutant, recorder.sources)}
        targets.update((file.path for file in self._files), likely_targets(self._files, listing.files()))

        engine = stack.enter_context(Engine(project, space, listing, targets))
        if request.use_cache:
            allow_cached_maps(engine)
        self._scheduler = Scheduler(engine, deadline)
        recorder.read_from(engine.snapshot.root)
        accepted = Accepted(project, listing, self._declared, recorder.sources)
        self._table = Table(recorder, self._declared, accepted, Redactor(project.root, space.path), request.use_cache)
        self._assignment = Assignment(self._scheduler, self._files, self._named_suite())
        self.subprojects: list[SubProject] = []
        self._begun: list[SubProject] = []
        self._finished: list[SubProject] = []

    def _named_suite(self) -> Suite | None:
        """`--suite` is for the runner of the test files that it names, or else for that of the changed source."""
        if not (typed := self._request.suite):
            return None
        sources = (file.path for file in self._files if file.path.endswith(registry.SOURCE_SUFFIXES))
        runner = registry.for_mutant(self._project, next(sources, None), typed)
        return Suite(suite_arguments(self._project, self._request.start, typed, runner), runner)

    def assign_files(self) -> None:
        with self._track(0, "running the tests"):
            self.subprojects = self._assignment.assign()

    def judge_declared(self) -> None:
        use_cache = self._request.use_cache
        judge_declared(
            self._scheduler, self._recorder, self._table, self._affected, self._changed, use_cache, self._track
        )

    def judge_subproject(self, sub: SubProject) -> None:
        """Measure what the tests reach and what they do on the base, judge the code, and then judge the tests."""
        scheduler, table = self._scheduler, self._table
        table.already_red.update([*sub.baseline.failed, *sub.baseline.broken_modules])
        if need := obstacles.need_of(sub.baseline):
            self.receipt.notes.append(need)
        if cause := obstacles.why_unusable(sub.baseline):
            self._leave_unjudged(sub, cause)
            return
        tests = ChangedTests(scheduler, sub, self._files)
        with self._track(0, "measuring what the tests reach"):
            scheduler.together(tests.run_on_base, partial(self._measure_coverage, sub, tests))
        tests.find()
        self._begun.append(sub)
        judge = Judge(scheduler, sub, tests, table, self._track)
        judge.judge_change(
            [*plan(sub, Platforms(sub), self._base.commit), *plan_removed(scheduler, sub, self._base.commit)]
        )
        self._finished.append(sub)
        search(scheduler, sub, tests, judge, table, self._track)
        if any(each.row.verdict == "survived" for each in table.judged):
            from falsify.commands.prove.differences import explain_survivors

            explain_survivors(scheduler, sub, table, self._track)

    @staticmethod
    def _measure_coverage(sub: SubProject, tests: ChangedTests, worker: Worker) -> None:
        paths = {hunk.place.path for hunk in sub.pieces.hunks if sub.pieces.files[hunk.place.path].outline}
        sub.coverage = coverage_of(worker, sub.suite, (paths | tests.files_to_map) - sub.unloaded)

    def _leave_unjudged(self, sub: SubProject, cause: str) -> None:
        """Tests that changed and do not run are no pass."""
        for file in sub.tests[:1]:
            is_blocking = not obstacles.has_no_tests(sub.baseline) or not sub.baseline.results
            self.receipt.unjudged.append(Unjudged(file.path, self._table.redact(cause), blocking=is_blocking))

    def judge_removed_specs(self) -> None:
        judge_removed_specs(self._scheduler, self._files, self._declared, self._table, self._track)

    def run_gates(self) -> None:
        gates = self._project.config.gates if self._request.gates else {}
        with self._track(len(gates), "gates") as progress:
            for name, command in gates.items():
                self.receipt.gates.append(gate := self._scheduler.call(partial(run_gate, name=name, command=command)))
                progress.advance(f"gate {name}", "passed" if gate.status == 0 else "failed")

    def save(self) -> None:
        if not self._request.write:
            return
        from falsify.pinning.saving import Caught, save_caught  # only this needs tomlkit

        proved = {each.row.id: each for each in self._table.judged if each.outcome == "caught" and not each.row.spec}
        caught = [Caught(each.mutant, each.finding, each.planned.path, each.planned.line) for each in proved.values()]
        with self._track(len(caught), "saving") as progress:
            self.receipt.saved = save_caught(self._scheduler, caught, self._declared, progress)
        if not caught:
            self.receipt.notes.append("`--write` saved nothing, because no new mutant was proved.")

    def finish(self) -> Receipt:
        receipt, table, root = self.receipt, self._table, self._project.root
        waivers = read_waivers(root, self._base.commit)
        table.apply_waivers(waivers)
        table.add_patch()
        code_files = [each.file for sub in self._begun for each in sub.code]
        added = change.added_lines(root, self._base.commit, [file.path for file in code_files])
        entries = list(self._assignment.entries)
        for sub in self._begun:
            pending = None if sub in self._finished else table.pending
            account = Account(sub, (each for each in table.judged if each.sub is sub), waivers, pending)
            entries += [entry for each in sub.code for entry in account.entries(each, added.get(each.file.path))]
        accounted = {entry.file for entry in entries}
        waiting = [file.path for file in self._files if file.path not in accounted]
        entries += [AccountEntry(file=path, status="not-judged", reason=STOPPED, blocking=True) for path in waiting]
        entries += map(
            _beyond_the_files, self._changed - accounted - {*waiting, *(each.origin for each in self._files)}
        )
        receipt.account = sorted(entries, key=lambda entry: (entry.file, entry.lines or (0, 0)))
        receipt.change = diff.of_files({file.path: (file.before, file.after) for file in self._files_to_show()})
        return table.finish(self._request.command, dict.fromkeys(map(naming.file_id, waiting)))

    def _files_to_show(self) -> list[change.File]:
        """The source, and the data that was mutated. Any other file could be large, or hold a secret."""
        mutated = {file.path for row in self._table.rows for file in row.files}
        found = [
            each.file for sub in self.subprojects for each in sub.code if each.outline or each.file.path in mutated
        ]
        return found + [file for sub in self.subprojects for file in sub.tests if languages.language_of(file.path)]


def _beyond_the_files(path: str) -> AccountEntry:
    """The entry for a change that is not to the content of one of the project's files."""
    reason = (
        "It is outside the project."
        if path.startswith("../")
        else "It is a link or a submodule, or only its mode changed."
    )
    return AccountEntry(file=path, status="not-judged", reason=reason)
