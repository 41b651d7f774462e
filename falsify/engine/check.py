"""`falsify check`, as a list of steps: choose, reuse, judge, compare with a base, run the gates, and record."""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from falsify import edits, git, spec
from falsify.engine import provenance, selection
from falsify.engine.cache import Cache, Group, group_key
from falsify.engine.inputs import Digests, inputs_of
from falsify.engine.meters import Meters, silent
from falsify.engine.scrub import portable
from falsify.errors import FalsifyError
from falsify.files import claim_state_folder
from falsify.model import Mutant, Project
from falsify.receipt import Base, Receipt, Row
from falsify.receipts import inputs_digest
from falsify.runners.interpreter import find_python
from falsify.scratch.listing import Listing
from falsify.sources import Folder
from falsify.version import __version__

if TYPE_CHECKING:
    from falsify.engine.pool import Engine
    from falsify.scratch.snapshot import Revision
    from falsify.scratch.space import Space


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


def check(request: Request, meters: Meters = silent) -> Receipt:
    """Judge the mutants. An interrupt gives a receipt of what had finished, marked as incomplete."""
    with ExitStack() as stack:
        job = _Check(request, meters, stack)
        try:
            job.judge()
            job.compare_with_base()
            job.run_gates()
        except KeyboardInterrupt:
            job.receipt.complete = False
            job.hurry()
        return job.finish()


class _Check:
    """Whatever starts a process or copies the tree is imported late: a run that is all cached needs none of it."""

    def __init__(self, request: Request, meters: Meters, stack: ExitStack) -> None:
        self._started = time.monotonic()
        self._request, self._meters, self._stack = request, meters, stack
        self._space: Space | None = None
        self._engine: Engine | None = None
        root = spec.find_root(request.start)
        self.receipt = Receipt(mutants=[], created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))
        if request.base:
            self.receipt.base = Base(request.base, git.commit(root, request.base))
        revision = self._check_out(root, request.revision) if request.revision else None
        source = spec.open_project(revision.folder if revision else root)
        self.project = Project(root, source.config).configured(request.settings)
        self.receipt.configuration = provenance.configuration(source.config)
        self.mutants = self._choose(source)
        self._listing = revision or Listing(root, self.project.config)
        self._carried = revision.carried if revision else set()
        if request.gates and not self.project.config.gates:
            raise FalsifyError('`--gates` needs commands in [tool.falsify.gates], such as `tests = "pytest -q"`.')
        python = find_python(self.project.root, self.project.config.python)
        claim_state_folder(self.project.root)
        self._sources: edits.Sources = Folder(self._listing.folder, self._listing.folder)
        self._digests = Digests(self._listing, self._listing.folder)
        self._provenance = provenance.describe(self._digests, is_commit=bool(revision))
        self._cache = None if request.revision else Cache(self.project, python, self._digests)
        self._rows: dict[str, Row] = {}

    def _check_out(self, root: Path, revision: str) -> "Revision":
        from falsify.scratch.snapshot import Revision, check_out

        folder, project = check_out(root, self._scratch(), git.commit(root, revision)), Project(root)
        with suppress(FalsifyError):  # it may name an ignored folder, so it is read in earnest once those are there
            project = Project(root, spec.open_project(folder).config)
        return Revision(project, self._scratch(), folder)

    def _choose(self, source: Project) -> list[Mutant]:
        request = self._request
        mutants = spec.select(source, spec.load(source), request.names, request.start)
        if request.since:
            mutants = selection.since(mutants, source.root, request.since)
        spec.require_pinned(mutants)
        self.receipt.covers_all = not (request.names or request.since)
        if request.shard:
            mutants, self.receipt.shard = selection.share(mutants, *request.shard)
        return mutants

    def _scratch(self) -> "Space":
        from falsify.scratch.space import Space

        self._space = self._space or self._stack.enter_context(Space())
        return self._space

    def _open(self, listing: Listing) -> "Engine":
        from falsify.engine.pool import Engine

        targets = {path for mutant in self.mutants for path in selection.targets(mutant, self._sources)}
        return self._stack.enter_context(Engine(self.project, self._scratch(), listing, targets))

    def judge(self) -> None:
        for mutant in self.mutants if self._cache and self._request.use_cache else ():
            if self._cache and (found := self._cache.find(mutant)):
                self._record(replace(found[0].row, cached=True), found[1], found[0].versions)
        if waiting := [mutant for mutant in self.mutants if mutant.id not in self._rows]:
            self._run(waiting)

    def _run(self, mutants: list[Mutant]) -> None:
        from falsify.engine.rows import examine

        engine = self._engine = self._open(self._listing)
        self._sources = engine.sources
        digests = Digests(self._listing, engine.snapshot.root)  # of what ran, should the user edit meanwhile
        with self._meters(len(mutants), "judging") as meter:
            for mutant, finding in engine.each(mutants, examine):
                row = finding.row
                names = inputs_of(mutant, (file.path for file in row.files), finding.footprints, digests)
                inputs = {name: digests[name] for name in sorted(names)}
                row.inputs = group_key(inputs)
                self._record(row, inputs, finding.versions)
                if any(footprint.opened is None for footprint in finding.footprints):
                    self.receipt.carried = list(self._carried)  # it may have read any of them
                if self._cache:
                    self._cache.forget(mutant)
                    if finding.is_cacheable:
                        outside = frozenset[str]().union(*{footprint.outside for footprint in finding.footprints})
                        self._cache.add(mutant, row, inputs, outside, finding.versions)
                meter.advance(row.id, row.verdict)

    def _record(self, row: Row, inputs: Group, versions: dict[str, str]) -> None:
        receipt = self.receipt
        if row.inputs not in receipt.input_sets:
            receipt.input_sets[row.inputs] = list(inputs)
            receipt.inputs |= inputs
        receipt.versions |= versions
        for path in {file.path for file in row.files} - receipt.sources.keys():
            receipt.sources[path] = edits.decode(path, self._sources.read(path) or b"")
        self._rows[row.id] = row

    def compare_with_base(self) -> None:
        if not (self.receipt.base and self.mutants):
            return
        from falsify.engine.before import for_base, on_base
        from falsify.engine.counterpart import BaseSources
        from falsify.scratch.snapshot import list_revision

        engine = self._open(list_revision(self.project, self._scratch(), self.receipt.base.commit))
        engine.sources = BaseSources(engine.sources, self._sources, self.mutants)
        mutants = [for_base(mutant, engine.snapshot.root) for mutant in self.mutants]
        with self._meters(len(mutants), f"on {self.receipt.base.revision}") as meter:
            for mutant, (outcome, cause) in engine.each(mutants, partial(on_base, self._sources)):
                row = self._rows[mutant.id]
                row.base, row.base_cause = outcome, cause
                meter.advance(mutant.id, f"{outcome} on the base")

    def run_gates(self) -> None:
        if not self._request.gates:
            return
        from falsify.engine.gates import run_gate

        engine = self._engine or self._open(self._listing)
        with self._meters(len(self.project.config.gates), "gates") as meter:
            for name, command in self.project.config.gates.items():
                self.receipt.gates.append(gate := run_gate(engine.workers[0], name, command))
                meter.advance(f"gate {name}", "passed" if gate.status == 0 else "failed")

    def hurry(self) -> None:
        if self._space:
            self._space.hurry = True

    def finish(self) -> Receipt:
        if self._cache:
            self._cache.save()
        receipt = self.receipt
        receipt.commit, is_dirty, receipt.prefix, receipt.tree, outputs = self._provenance
        receipt.dirty = is_dirty or not outputs.isdisjoint(receipt.inputs)
        receipt.carried = sorted(self._carried.intersection(receipt.inputs).union(receipt.carried))
        receipt.mutants = [self._rows[mutant.id] for mutant in self.mutants if mutant.id in self._rows]
        receipt.pending = [mutant.id for mutant in self.mutants if mutant.id not in self._rows]
        receipt.inputs = dict(sorted(receipt.inputs.items()))
        receipt.inputs_digest = inputs_digest(receipt.inputs)
        receipt.versions = {"falsify": __version__, **receipt.versions, "platform": sys.platform}
        receipt.command = portable(self._request.command, self.project.root)
        receipt.seconds = round(time.monotonic() - self._started, 3)
        return receipt
