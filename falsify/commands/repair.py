"""`falsify repair`, as a list of steps: judge, follow and prove, write the specs, and trace each loss."""

from contextlib import ExitStack
from dataclasses import dataclass, field

from falsify import languages
from falsify.commands.check import Check, Request
from falsify.drift import last_proved
from falsify.drift.blaming import blame
from falsify.drift.mending import Repair
from falsify.engine.progress import ProgressFactory
from falsify.languages import diff
from falsify.model.errors import Exit, FalsifyError, worst
from falsify.model.receipt import Receipt
from falsify.scratch.sources import REVERTS, Folder
from falsify.spec import writing
from falsify.system.files import write_atomic


@dataclass
class Result:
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


def repair(request: Request, track: ProgressFactory, dry_run: bool = False) -> Result:
    """An interrupt still writes what had been proved by then."""
    result = Result(is_written=not dry_run)
    with ExitStack() as stack:
        job = Check(request, track, stack)
        result.unpinned = [mutant.id for mutant in job.unpinned]
        try:
            try:
                job.judge()
                result.repairs.extend(job.repairs())
            finally:
                _write(job, result)
            _trace_losses(job, result, track)
        except KeyboardInterrupt:
            result.is_complete = False
            job.hurry()
        rows = job.finish().mutants
    order = {row.id: number for number, row in enumerate(rows)}
    repaired = {repair.old.id for repair in result.repairs}
    result.proved = [row.id for row in rows if row.verdict == "proved" and row.id not in repaired]
    result.repairs.sort(key=lambda repair: order[repair.old.id])
    return result


def _write(job: Check, result: Result) -> None:
    root = job.project.root
    sources = Folder(root, root)
    for name in sorted({repair.old.spec for repair in result.repairs if repair.new}):
        mended = [repair for repair in result.repairs if repair.new and repair.old.spec == name]
        changes = {repair.old: repair.new for repair in mended if repair.new}
        try:
            before, after = writing.rewrite(job.project, name, changes, dry_run=not result.is_written)
        except FalsifyError as error:
            for repair in mended:
                repair.state, repair.fix = "not mended", str(error)
            continue
        result.diffs |= {name: diff.unified(name, before, after)} if before != after else {}
        for path, data in (file for repair in mended if repair.trail for file in repair.trail.files.items()):
            if not path.startswith(f"{REVERTS}/"):
                texts = (languages.decode(path, one or b"") for one in (sources.read(path), data))
                result.diffs[path] = diff.unified(path, *texts)
            if result.is_written:
                write_atomic(root / path, data)
        if result.is_written:
            last_proved.note(root, list(changes.values()), job.history.sources)


def _trace_losses(job: Check, result: Result, track: ProgressFactory) -> None:
    """Say since when no test catches a mutant whose code is still there."""
    lost = [(one, one.trail.origin) for one in result.repairs if one.is_uncaught and one.trail and one.trail.origin]
    if not lost:
        return
    with track(len(lost), "bisecting") as progress:
        for repair, origin in lost:
            found = blame(job.project, job.history, repair.old, origin, repair.row.suite)
            repair.cause = f"{repair.cause} {found}".strip()
            progress.advance(repair.old.id, "traced" if found else "not traced")
