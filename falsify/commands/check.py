"""`falsify check`, as a list of steps: choose, judge, look for drift, compare with a base, run the gates, record."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from falsify import spec
from falsify.engine import project_syntax, selection
from falsify.engine.progress import ProgressFactory, silent
from falsify.engine.recorder import Recorder
from falsify.model import Mutant, Project
from falsify.model.errors import FalsifyError
from falsify.model.receipt import Base, Receipt, Row, Shard, Unjudged
from falsify.model.words import code
from falsify.runners.interpreter import find_python
from falsify.scratch.listing import Listing
from falsify.system import git

if TYPE_CHECKING:
    from falsify.drift.history import History
    from falsify.drift.mending import Repair
    from falsify.engine.pool import Engine
    from falsify.engine.revisions import Revision
    from falsify.scratch.scratch_dir import ScratchDir


@dataclass(frozen=True)
class Request:
    """What to check. `settings` override the configuration's keys."""

    start: Path
    names: Sequence[str] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    use_cache: bool = True
    shard: tuple[int, int] | None = None
    since: str | None = None
    base: str | None = None
    revision: str | None = None
    gates: bool = False
    command: Sequence[str] = ("falsify", "check")
    allow_drift: bool = False
    skips_unpinned: bool = False
    """A mutant that names no falsifier goes into `Receipt.unjudged`. Otherwise it is an error, and nothing runs."""


def check(request: Request, track: ProgressFactory = silent) -> Receipt:
    """Judge the mutants. An interrupt gives a receipt of what had finished, marked as incomplete."""
    with ExitStack() as stack:
        job = Check(request, track, stack)
        try:
            job.judge()
            job.point_to_repair()
            if request.allow_drift:
                job.mark_drift()
            job.compare_with_base()
            job.run_gates()
        except KeyboardInterrupt:
            job.receipt.complete = False
            job.hurry()
        return job.finish()


class Check:
    """The steps of a check, which `repair` uses too.

    Whatever starts a process or copies the tree is imported late: a run that is all cached needs none of it.
    """

    def __init__(self, request: Request, track: ProgressFactory, stack: ExitStack) -> None:
        self._request, self._track, self._stack = request, track, stack
        self._space: ScratchDir | None = None
        self._engine: Engine | None = None
        root = spec.find_root(request.start)
        base = Base(request.base, git.commit(root, request.base)) if request.base else None
        revision = self._check_out(root, request.revision) if request.revision else None
        source = spec.open_project(revision.folder if revision else root)
        self.project = project_syntax.adopt(Project(root, source.config).configured(request.settings))
        chosen, shard = self._choose(source)
        self.mutants = [mutant for mutant in chosen if mutant.claim.is_pinned]
        self.unpinned = [mutant for mutant in chosen if not mutant.claim.is_pinned]
        if not (request.skips_unpinned and self.mutants):
            spec.require_pinned(chosen)
        self._listing = revision or Listing(root, self.project.config)
        if request.gates and not self.project.config.gates:
            raise FalsifyError('`--gates` needs commands in [tool.falsify.gates], such as `tests = "pytest -q"`.')
        self._recorder = Recorder(self.project, source.config, self._listing, revision.carried if revision else None)
        self.receipt = self._recorder.receipt
        self.receipt.base, self.receipt.shard = base, shard
        self.receipt.unjudged = [_unpinned(mutant) for mutant in self.unpinned]
        self.receipt.covers_all = not (request.names or request.since)

    def _check_out(self, root: Path, revision: str) -> "Revision":
        from falsify.engine.revisions import Revision, check_out

        folder, project = check_out(root, self._scratch(), git.commit(root, revision)), Project(root)
        with suppress(FalsifyError):  # it may name an ignored folder, so it is read in earnest once those are there
            project = Project(root, spec.open_project(folder).config)
        return Revision(project, self._scratch(), folder)

    def _choose(self, source: Project) -> tuple[list[Mutant], Shard | None]:
        request = self._request
        # The interpreter decides between pytest and unittest.
        python = find_python(self.project.root, self.project.config.python)
        mutants = spec.select(source, spec.load(source.configured({"python": python})), request.names, request.start)
        # Shards must agree on the split, and what `since` knows differs between machines.
        mutants, shard = selection.share(mutants, *request.shard) if request.shard else (mutants, None)
        return selection.since(mutants, source.root, request.since) if request.since else mutants, shard

    def _scratch(self) -> "ScratchDir":
        from falsify.scratch.scratch_dir import ScratchDir

        self._space = self._space or self._stack.enter_context(ScratchDir())
        return self._space

    def _open(self, listing: Listing, targets: Iterable[str] | None = None) -> "Engine":
        from falsify.engine.pool import Engine

        if targets is None:
            targets = {path for mutant in self.mutants for path in selection.targets(mutant, self._recorder.sources)}
        return self._stack.enter_context(Engine(self.project, self._scratch(), listing, targets))

    def judge(self) -> None:
        waiting = [mutant for mutant in self.mutants if not (self._request.use_cache and self._recorder.reuse(mutant))]
        if not waiting:
            return
        from falsify.engine.rows import examine

        engine = self._engine = self._open(self._listing)
        self._recorder.read_from(engine.snapshot.root)
        with self._track(len(waiting), "judging") as progress:
            for mutant, finding in engine.each(waiting, examine):
                row = self._recorder.add(mutant, finding)
                progress.advance(row.id, row.verdict)
        if not self._request.revision:
            from falsify.drift import last_proved

            proved = [mutant for mutant in waiting if self._recorder.rows[mutant.id].verdict == "proved"]
            last_proved.note(self.project.root, proved, self._recorder.sources)

    @cached_property
    def history(self) -> "History":
        from falsify.drift.history import History

        return History(self.project.root, self._listing, self._recorder.sources)

    def _unproved(self) -> list[tuple[Mutant, Row]]:
        """The rows that may have drifted. An accepted survivor is among them, since it may now be on other code."""
        rows = ((mutant, self._recorder.rows[mutant.id]) for mutant in self.mutants)
        return [(mutant, row) for mutant, row in rows if row.verdict != "proved" or mutant.claim.expect == "green"]

    def point_to_repair(self) -> None:
        """Where a spec may only be out of date, say what has become of its code, and what to run."""
        for mutant, row in self._unproved():
            from falsify.drift import hints

            self._recorder.rows[row.id] = hints.with_hint(self.history, mutant, row)

    def repairs(self) -> Iterator["Repair"]:
        """What `repair` makes of each mutant that is not proved."""
        if unproved := self._unproved():
            from falsify.drift.mending import mend

            yield from mend(self.history, unproved, partial(self._open, self._listing), self._track)

    def mark_drift(self) -> None:
        for repair in self.repairs():
            if repair.state == "mended":
                row = self._recorder.rows[repair.old.id]
                self._recorder.rows[row.id] = replace(row, drift=" ".join([repair.cause, *repair.notes]))

    def compare_with_base(self) -> None:
        if not (self.receipt.base and self.mutants):
            return
        from falsify.commands.counterpart import BaseSources
        from falsify.commands.on_base import on_base
        from falsify.engine.revisions import list_revision

        engine = self._open(list_revision(self.project, self._scratch(), self.receipt.base.commit))
        engine.sources = BaseSources(engine.sources, self._recorder.sources, self.mutants)
        with self._track(len(self.mutants), f"on {self.receipt.base.revision}") as progress:
            for mutant, (outcome, cause) in engine.each(self.mutants, partial(on_base, self._recorder.sources)):
                row = self._recorder.rows[mutant.id]
                row.base, row.base_cause = outcome, cause
                progress.advance(mutant.id, f"{outcome} on the base")

    def run_gates(self) -> None:
        if not self._request.gates:
            return
        from falsify.engine.gates import run_gate

        engine = self._engine or self._open(self._listing)
        with self._track(len(self.project.config.gates), "gates") as progress:
            for name, command in self.project.config.gates.items():
                self.receipt.gates.append(gate := run_gate(engine.workers[0], name, command))
                progress.advance(f"gate {name}", "passed" if gate.status == 0 else "failed")

    def hurry(self) -> None:
        if self._space:
            self._space.hurry = True

    def finish(self) -> Receipt:
        return self._recorder.finish([mutant.id for mutant in self.mutants], self._request.command)


def _unpinned(mutant: Mutant) -> Unjudged:
    return Unjudged(mutant.spec, f"{code(mutant.id)} names no falsifier yet. Run `falsify pin`.")
