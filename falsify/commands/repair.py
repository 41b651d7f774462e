"""`falsify repair`, as a list of steps: judge, follow and prove, write the specs, and trace each loss."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from falsify import languages
from falsify.drift.bisecting import when_lost
from falsify.drift.history import History
from falsify.drift.repairing import Repair
from falsify.drift.review import Review
from falsify.engine.progress import ProgressFactory
from falsify.engine.secrets import hide_known
from falsify.engine.session import CheckRequest, Session
from falsify.languages import diff
from falsify.model import Project
from falsify.model.errors import Exit, FalsifyError, worst
from falsify.model.receipt import Receipt
from falsify.pinning.saving import SpecEntry, save
from falsify.scratch.sources import REVERTS, Folder
from falsify.spec import writing


@dataclass
class RepairResult:
    proved: list[str] = field(default_factory=list)
    """The ids of the mutants that hold as they are."""
    repairs: list[Repair] = field(default_factory=list)
    unpinned: list[str] = field(default_factory=list)
    diffs: dict[str, str] = field(default_factory=dict)
    """For each spec or patch that is changed."""
    is_written: bool = True
    is_complete: bool = True

    @property
    def status(self) -> Exit:
        left = [repair for repair in self.repairs if repair.state != "mended"]
        statuses = [Exit.NOT_PROVED for _ in left]
        statuses += [Receipt(mutants=[repair.row]).exit_status for repair in left if repair.state != "lost"]
        return worst(statuses) if self.is_complete else Exit.INTERRUPTED


def repair(request: CheckRequest, track: ProgressFactory, dry_run: bool = False) -> RepairResult:
    """An interrupt still writes what had been proved by then."""
    result = RepairResult(is_written=not dry_run)
    with ExitStack() as stack:
        session = Session(request, track, stack)
        review = Review(session)
        result.unpinned = [mutant.id for mutant in session.unpinned]
        try:
            try:
                review.note_proofs(session.judge())
                result.repairs.extend(review.repairs())
            finally:
                _write(session, result)
            _trace_losses(session, review.history, result)
        except KeyboardInterrupt:
            result.is_complete = False
            session.hurry()
        rows = session.finish().mutants
    order = {row.id: number for number, row in enumerate(rows)}
    repaired = {repair.old.id for repair in result.repairs}
    result.proved = [row.id for row in rows if row.verdict == "proved" and row.id not in repaired]
    for one in result.repairs:
        one.row, one.cause, one.fix, one.notes = hide_known((one.row, one.cause, one.fix, one.notes))
    result.repairs.sort(key=lambda repair: order[repair.old.id])
    return result


def _write(session: Session, result: RepairResult) -> None:
    """Each spec is written by itself, so that one which cannot be does not hold up the others."""
    for name in sorted({repair.old.spec for repair in result.repairs if repair.new}):
        mended = [repair for repair in result.repairs if repair.new and repair.old.spec == name]
        entries = [SpecEntry(one.new, one.old, one.updated.files) for one in mended if one.new and one.updated]
        try:
            diffs = _diffs(session.project, name, entries)
            if result.is_written:
                save(session.project, entries, session.recorder.sources)
            result.diffs |= diffs
        except FalsifyError as error:
            for repair in mended:
                repair.state, repair.fix = "not mended", str(error)


def _diffs(project: Project, spec: str, entries: Sequence[SpecEntry]) -> dict[str, str]:
    """What saving the entries would change in their spec and their patches."""
    texts = {spec: writing.rewrite(project, spec, {old: new for new, old, _ in entries if old}, dry_run=True)}
    sources = Folder(project.root, project.root)
    for path, data in (file for entry in entries for file in entry.files.items()):
        if not path.startswith(f"{REVERTS}/"):
            texts[path] = languages.decode(path, sources.read(path) or b""), languages.decode(path, data)
    return {path: diff.unified(path, before, after) for path, (before, after) in texts.items() if before != after}


def _trace_losses(session: Session, history: History, result: RepairResult) -> None:
    """Say since when no test catches a mutant whose code is still there."""
    lost = [
        (one, one.updated.origin) for one in result.repairs if one.is_uncaught and one.updated and one.updated.origin
    ]
    if not lost:
        return
    with session.track(len(lost), "bisecting") as progress:
        for repair, origin in lost:
            found = when_lost(session.project, history, repair.old, origin, repair.row.suite)
            repair.cause = f"{repair.cause} {found}".strip()
            progress.advance(repair.old.id, "traced" if found else "not traced")
