"""The declared mutants that a change can affect, which `prove` judges in the same table."""

from collections.abc import Collection, Sequence

from falsify.commands.prove.table import Table
from falsify.drift.hints import with_hint
from falsify.drift.history import History
from falsify.engine.progress import ProgressFactory
from falsify.engine.recorder import Recorder
from falsify.engine.scheduler import Scheduler
from falsify.engine.trial import Submission
from falsify.model import Mutant
from falsify.model.receipt import Unjudged
from falsify.model.words import code
from falsify.proof import Policy


def judge_declared(
    scheduler: Scheduler,
    recorder: Recorder,
    table: Table,
    mutants: Sequence[Mutant],
    changed: Collection[str],
    use_cache: bool,
    track: ProgressFactory,
) -> None:
    """Judge the mutants, and keep the rows that fail or that rest on a `changed` file."""
    if not mutants:
        return
    engine = scheduler.engine
    for mutant in (mutant for mutant in mutants if not mutant.claim.is_pinned):
        cause = f"{code(mutant.id)} names no falsifier yet. Run `falsify pin`."
        table.receipt.unjudged.append(Unjudged(mutant.spec, cause))
    pinned = [mutant for mutant in mutants if mutant.claim.is_pinned]
    waiting = [mutant for mutant in pinned if not (use_cache and recorder.reuse(mutant))]
    policy = Policy(engine.project.config.repeat, skips_red=True)
    with track(len(waiting), "declared mutants") as progress:
        for submission, finding in scheduler.judge_all(Submission(each, policy, explain=True) for each in waiting):
            table.already_red.update(finding.already_red)
            progress.advance(submission.mutant.id, recorder.add(submission.mutant, finding).verdict)
    history = History(engine.project.root, engine.snapshot.listing, recorder.sources)
    for mutant in pinned:
        finding = recorder.findings[mutant.id]
        recorder.rows[mutant.id] = finding.row = row = with_hint(history, mutant, finding.row)
        row.finding = row.verdict != "proved"
        if row.finding or not {mutant.spec, *finding.inputs}.isdisjoint(changed):
            table.declared_rows.append(row)
