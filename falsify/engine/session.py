"""One pass over a project's declared mutants: choosing them, judging them with the cache, and making the receipt."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from falsify import spec
from falsify.engine import project_syntax, selection
from falsify.engine.progress import ProgressFactory
from falsify.engine.recorder import Recorder
from falsify.model import Mutant, Project
from falsify.model.errors import FalsifyError
from falsify.model.receipt import Base, Receipt, Shard, Unjudged
from falsify.model.words import code
from falsify.runners.interpreter import find_python
from falsify.scratch.listing import Listing
from falsify.system import git

if TYPE_CHECKING:
    from falsify.engine.revisions import Revision
    from falsify.engine.scheduler import Scheduler
    from falsify.scratch.scratch_dir import ScratchDir


@dataclass(frozen=True)
class CheckRequest:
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


class Session:
    """The steps that `check` and `repair` share.

    Whatever starts a process or copies the tree is imported late: a run that is all cached needs none of it.
    """

    def __init__(self, request: CheckRequest, track: ProgressFactory, stack: ExitStack) -> None:
        self._request, self.track, self._stack = request, track, stack
        self._space: ScratchDir | None = None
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
        self.listing = revision or Listing(root, self.project.config)
        if request.gates and not self.project.config.gates:
            raise FalsifyError('`--gates` needs commands in [tool.falsify.gates], such as `tests = "pytest -q"`.')
        self.recorder = Recorder(self.project, source.config, self.listing, revision.carried if revision else None)
        self.receipt = self.recorder.receipt
        self.receipt.base, self.receipt.shard = base, shard
        self.receipt.unjudged = [_unpinned(mutant) for mutant in self.unpinned]
        self.receipt.covers_all = not (request.names or request.since)

    def _check_out(self, root: Path, revision: str) -> "Revision":
        from falsify.engine.revisions import Revision, check_out

        folder, project = check_out(root, self.scratch(), git.commit(root, revision)), Project(root)
        with suppress(FalsifyError):  # it may name an ignored folder, so it is read in earnest once those are there
            project = Project(root, spec.open_project(folder).config)
        return Revision(project, self.scratch(), folder)

    def _choose(self, source: Project) -> tuple[list[Mutant], Shard | None]:
        request = self._request
        # The interpreter decides between pytest and unittest.
        python = find_python(self.project.root, self.project.config.python)
        mutants = spec.select(source, spec.load(source.configured({"python": python})), request.names, request.start)
        # Shards must agree on the split, and what `since` knows differs between machines.
        mutants, shard = selection.share(mutants, *request.shard) if request.shard else (mutants, None)
        return selection.since(mutants, source.root, request.since) if request.since else mutants, shard

    def scratch(self) -> "ScratchDir":
        from falsify.scratch.scratch_dir import ScratchDir

        self._space = self._space or self._stack.enter_context(ScratchDir())
        return self._space

    def start(self, targets: Iterable[str] | None = None, listing: Listing | None = None) -> "Scheduler":
        """Start an engine that lasts as long as the session. By default it is for the session's tree and mutants."""
        from falsify.engine.pool import Engine
        from falsify.engine.scheduler import Scheduler

        if targets is None:
            targets = {path for mutant in self.mutants for path in selection.targets(mutant, self.recorder.sources)}
        engine = Engine(self.project, self.scratch(), listing or self.listing, targets)
        return Scheduler(self._stack.enter_context(engine))

    @cached_property
    def scheduler(self) -> "Scheduler":
        return self.start()

    def judge(self) -> list[Mutant]:
        """Give each mutant its row in `recorder`. Returns those that had to run, having no row in the cache."""
        waiting = [mutant for mutant in self.mutants if not (self._request.use_cache and self.recorder.reuse(mutant))]
        if not waiting:
            return []
        from falsify.engine.trial import Submission

        self.recorder.read_from(self.scheduler.engine.snapshot.root)
        with self.track(len(waiting), "judging") as progress:
            for submission, finding in self.scheduler.judge_all(Submission(each, explain=True) for each in waiting):
                row = self.recorder.add(submission.mutant, finding)
                progress.advance(row.id, row.shown_verdict)
        return waiting

    def hurry(self) -> None:
        if self._space:
            self._space.hurry = True

    def finish(self) -> Receipt:
        return self.recorder.finish([mutant.id for mutant in self.mutants], self._request.command)


def _unpinned(mutant: Mutant) -> Unjudged:
    return Unjudged(mutant.spec, f"{code(mutant.id)} names no falsifier yet. Run `falsify pin`.")
