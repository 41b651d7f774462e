"""`falsify prove`, as a list of steps: find the change, judge the declared mutants, judge each area, and record."""

import posixpath
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from falsify import languages, spec
from falsify.changes import files as change
from falsify.changes.base import find_base, refuse_own_branch
from falsify.commands.prove import breaks, obstacles, runs
from falsify.commands.prove.areas import Area, sort_into_areas
from falsify.commands.prove.breaks import Break
from falsify.commands.prove.judging import Judge
from falsify.commands.prove.new_tests import NewTests, contents_on_base
from falsify.commands.prove.pieces import Compared, Pieces
from falsify.commands.prove.search import Search
from falsify.commands.prove.survivors import is_read
from falsify.commands.prove.table import Table
from falsify.drift.hints import with_hint
from falsify.drift.history import History
from falsify.engine import project_syntax, selection
from falsify.engine.gates import run_gate
from falsify.engine.pool import Engine
from falsify.engine.progress import ProgressFactory, silent
from falsify.engine.recorder import Recorder
from falsify.engine.redaction import Redactor
from falsify.engine.rows import examine
from falsify.languages import diff
from falsify.model import Mutant
from falsify.model.errors import FalsifyError
from falsify.model.receipt import NewTest, Receipt
from falsify.model.run import Run
from falsify.model.words import code, some
from falsify.pinning import anchors
from falsify.proof import Policy
from falsify.scratch.listing import Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.system import git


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
    command: Sequence[str] = ("falsify", "prove")


def prove(request: Request, track: ProgressFactory = silent) -> Receipt:
    """Judge the change. An interrupt gives a receipt of what had finished, marked as incomplete."""
    with ExitStack() as stack:
        space = stack.enter_context(ScratchDir())
        job = _Prove(request, track, stack, space)
        try:
            job.judge_declared()
            for area in job.areas:
                job.judge_area(area)
            job.run_gates()
            job.save()
        except KeyboardInterrupt:
            job.receipt.complete, space.hurry = False, True
        return job.finish()


class _Prove:
    def __init__(self, request: Request, track: ProgressFactory, stack: ExitStack, space: ScratchDir) -> None:
        self._request, self._track = request, track
        stored = spec.open_project(request.start)
        self._project = project = stored.configured(request.settings)
        project_syntax.adopt(project)
        base = find_base(project.root, request.base)
        if request.gates and not project.config.gates:
            raise FalsifyError('`--gates` needs commands in [tool.falsify.gates], such as `lint = "ruff check"`.')
        self._declared = spec.load(project)
        self._listing = Listing(project.root, project.config)
        self._recorder = recorder = Recorder(project, stored.config, self._listing)
        self.receipt = receipt = recorder.receipt
        receipt.kind, receipt.base, receipt.advisory = "prove", base, request.advisory

        files = change.changed_files(self._listing, recorder.sources, base.commit)
        self.areas, receipt.unjudged, self._configuration = sort_into_areas(project, files)
        if not files:
            refuse_own_branch(project.root, base, request.base)
            receipt.notes.append(f"Nothing differs from {code(base.revision)}. To compare with another base, name it.")
        self._affected = selection.since(self._declared, project.root, base.commit) if self._declared else []
        self._ignored = tuple(git.ignored(project.root, "--directory"))

        self._engine = stack.enter_context(Engine(project, space, self._listing, self._targets()))
        recorder.read_from(self._engine.snapshot.root)
        self._table = Table(recorder, self._declared, project.root, request.start)
        self._redact = Redactor(project.root, space.path)
        self._tests: list[NewTest] = []

    def _targets(self) -> set[str]:
        """The files that will be mutated, and those that a search is likeliest to try: what changed tests name."""
        paths = {path for mutant in self._affected for path in selection.targets(mutant, self._recorder.sources)}
        for area in self.areas:
            paths.update(each.file.path for each in (*area.code, *area.if_read))
            named = (path for path in self._listing.files() if _module_name(path) in area.named_by_tests)
            paths.update(self._source_files(area, named))
        return paths

    def _source_files(self, area: Area, paths: Iterable[str]) -> list[str]:
        """Those of the paths that are the area's code."""
        return [path for path in paths if not path.startswith(self._ignored) and area.has_code(self._project, path)]

    def judge_declared(self) -> None:
        """Judge the declared mutants that the change may affect, and keep the rows of those that it does."""
        if not self._affected:
            return
        for mutant in (mutant for mutant in self._affected if not mutant.claim.is_pinned):
            self._table.leave_unjudged(mutant.spec, f"{code(mutant.id)} names no falsifier yet. Run `falsify pin`.")
        pinned = [mutant for mutant in self._affected if mutant.claim.is_pinned]
        waiting = [mutant for mutant in pinned if not (self._request.use_cache and self._recorder.reuse(mutant))]
        policy = Policy(self._project.config.repeat, skips_red=True)
        with self._track(len(waiting), "declared mutants") as progress:
            for mutant, finding in self._engine.each(waiting, partial(examine, policy=policy)):
                self._table.note_red(finding.already_red)
                progress.advance(mutant.id, self._recorder.add(mutant, finding).verdict)
        changed = selection.changed_since(self._project.root, self.receipt.base.commit) if self.receipt.base else ()
        history = History(self._project.root, self._listing, self._recorder.sources)
        for mutant in pinned:
            found = self._recorder.findings[mutant.id]
            if found.row.verdict != "proved":
                self._recorder.rows[mutant.id] = row = with_hint(history, mutant, found.row)
                self._table.declared.append(row)
            elif not {mutant.spec, *found.inputs}.isdisjoint(changed):
                self._table.declared.append(found.row)

    def judge_area(self, area: Area) -> None:
        """Find the change's tests, judge its mutants, and search for those tests that are still green."""
        engine, table = self._engine, self._table
        doubtful = [each for each in area.if_read if (own := Pieces([each])).main or own.added]
        pieces = Pieces([*area.code, *doubtful])
        tests = NewTests(engine, area, pieces, contents_on_base(self.areas))
        judge = Judge(engine, area, pieces, tests, self._track)
        with ThreadPoolExecutor(1) as pool:  # parsing takes a while, and so does the start of the tests
            generated = pool.submit(breaks.breaks_of, pieces)
            whole_run = [partial(runs.quick_baseline, suite=area.whole)] if doubtful else []
            tests.survey(*whole_run)
        for usual in runs.together(engine, area.whole, whole_run):
            pieces.leave_out(self._unread(doubtful, usual))
        main, minor = ([each for each in found if each.path in pieces.files] for found in generated.result())
        self._tests += tests.tests.values()
        self._list_what_has_no_mutant(pieces)
        if not self._can_run(area, judge.survey_all() if main and not tests.suite else tests.usual):
            return
        self._judge(judge, main)
        missed = {piece for each in table.generated if each.verdict != "proved" for piece in each.subject.pieces}
        alone = {piece for each in table.generated if len(each.subject.pieces) == 1 for piece in each.subject.pieces}
        self._judge(
            judge, [drop for piece in pieces.main if piece in alone - missed for drop in breaks.drops_of(pieces, piece)]
        )

        passing = (test for test in tests.tests.values() if test.outcome == "passed")
        if idle := [test.id for test in passing if not table.red_under(self._redact.test(test.id))]:
            search = Search(engine, area, tests, judge, self._source_files(area, self._listing.files()), idle)
            with self._track(len(idle), "tests that are still green") as progress:
                for judged in search.run(minor, {each.mutant.edits for each in table.generated}, progress):
                    table.add(judged)
        for run in filter(None, [tests.usual, judge.whole_run]):
            table.note_red([*run.failed, *run.broken_modules])
            if (need := obstacles.need_of(run)) and need not in self.receipt.notes:
                self.receipt.notes.append(need)

    def _judge(self, judge: Judge, subjects: Iterable[Break]) -> None:
        """Add the rows of these mutants, in their own order. A declared mutant stands in for its generated twin."""
        red = [mutant for mutant in self._affected if mutant.claim.falsifiers]
        found = []
        try:
            for judged in judge.judge([subject for subject in subjects if not self._twin(subject, red)]):
                found.append(judged)
        finally:
            for judged in sorted(found, key=lambda each: (each.subject.path, each.subject.line, each.subject.label)):
                if not self._twin(judged.subject, red):  # it may have grown into a group
                    self._table.add(judged)

    def _twin(self, subject: Break, declared: list[Mutant]) -> Mutant | None:
        try:
            files = languages.resolve(subject.edits, self._engine.sources).files if declared else {}
        except (languages.Stale, languages.BadSnippet):
            return None
        return anchors.duplicate_of(files, declared, self._engine.sources)

    def _unread(self, files: list[Compared], usual: Run) -> list[str]:
        """Those of these data and tooling files that the tests are not known to read. They are listed."""
        read = {each.file.path: is_read(each.file.path, usual) for each in files}
        unread = [path for path in read if not read[path]]
        for path in unread:
            self._table.leave_unjudged(
                path, "No test reads it." if read[path] is False else "No test is known to read it."
            )
        return unread

    def _can_run(self, area: Area, usual: Run | None) -> bool:
        """Whether the tests run well enough to judge anything. If not, that is listed with what they need."""
        cause = obstacles.why_unusable(usual) if usual else None
        if usual and cause:
            # One language of several may just have no tests, and the changed ones may all be skipped.
            has_none = usual.ending == "finished" and not (usual.failed or usual.broken_modules)
            is_only_code = area.code and not any(other.code for other in self.areas if other is not area)
            first = next(each.file.path for each in (*area.code, *area.tests, *area.if_read))
            self._table.leave_unjudged(first, cause, blocking=bool(is_only_code) or not has_none)
        return not cause

    def _list_what_has_no_mutant(self, pieces: Pieces) -> None:
        for piece in pieces.main:
            if name := pieces.declared_name(piece):
                line = pieces.files[piece.place.path].source.line_at(piece.start)
                cause = f"The new code cannot run without {code(name)}, so undoing that would show nothing."
                self._table.leave_unjudged(piece.place.path, cause, line)
        for path in dict.fromkeys(hunk.place.path for hunk in pieces.removed):
            names = [
                ".".join([*hunk.place.scope, hunk.old[0].name]) for hunk in pieces.removed if hunk.place.path == path
            ]
            self._table.leave_unjudged(
                path, f"The change removes {some(list(dict.fromkeys(names)), 4)}, which leaves nothing to break."
            )

    def run_gates(self) -> None:
        gates = self._project.config.gates if self._request.gates else {}
        with self._track(len(gates), "gates") as progress:
            for name, command in gates.items():
                self.receipt.gates.append(gate := run_gate(self._engine.workers[0], name, command))
                progress.advance(f"gate {name}", "passed" if gate.status == 0 else "failed")

    def save(self) -> None:
        if not self._request.write:
            return
        from falsify.commands.prove.saving import save  # only this needs tomlkit

        proved = [each for each in self._table.generated if each.verdict == "proved"]
        self.receipt.saved = save(self._engine, proved, self._declared, self._track)
        if not proved:
            self.receipt.notes.append("`--write` saved nothing, because no new mutant was proved.")

    def finish(self) -> Receipt:
        if self._configuration:
            self.receipt.notes.append(f"Not judged, as configuration: {some(sorted(self._configuration), 5)}.")
        # Any other file could be large, or hold a secret.
        mutated = {file.path for row in self._table.rows for file in row.files}
        shown = [each.file for area in self.areas for each in (*area.code, *area.tests) if each.outline]
        shown += [each.file for area in self.areas for each in area.if_read if each.file.path in mutated]
        self.receipt.change = diff.of_files({file.path: (file.before, file.after) for file in shown})
        if not self.receipt.complete:  # a test that is still green may not have had its turn
            self._tests = [test for test in self._tests if self._table.red_under(self._redact.test(test.id))]
        return self._table.finish(self._tests, self._redact, self._request.command)


def _module_name(path: str) -> str:
    """The name by which other code would import a file."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(folder) if name.startswith("__") else name
