"""`falsify pin`, and the runs of `falsify add`: judge mutants, and write in each claim that was proved."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from falsify.commands.authoring.outcome import PinResult
from falsify.engine import selection
from falsify.engine.pool import Engine, Worker
from falsify.engine.progress import Progress, ProgressFactory
from falsify.engine.rows import examine
from falsify.engine.scheduler import Scheduler
from falsify.model import Mutant, Project
from falsify.model.errors import Exit, FalsifyError
from falsify.model.words import code
from falsify.pinning.advice import now_caught
from falsify.pinning.overlay import Overlay
from falsify.pinning.pinner import Pinned, Pinner, fails_too_many, without_falsifier
from falsify.pinning.saving import SpecEntry, save
from falsify.scratch.listing import Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.scratch.sources import Folder
from falsify.system.files import claim_state_folder

WHOLE_RUNS = 2
"""A claim is copied from one run, so only another can show that a failure in it was luck."""
_NO_CLAIM_HELPS = ("unviable", "crashed", "timeout", "flaky")


def pin(
    project: Project, mutants: Sequence[Mutant], update: bool, track: ProgressFactory, named: Collection[str] = ()
) -> list[PinResult]:
    """Pin each mutant, and return a result for each. A claim is saved once it is proved, so an interrupt loses none.

    A mutant that is declared green becomes a proof only if its id is among the `named`.
    """
    outcomes = {mutant.id: _untried(mutant) for mutant in mutants}
    waiting = [mutant for mutant in mutants if update or not mutant.claim.is_pinned]
    try:
        if waiting:
            _pin_each(project, waiting, outcomes, track, named)
    except KeyboardInterrupt:
        for outcome in (outcomes[mutant.id] for mutant in waiting):
            if outcome.row is None:
                outcome.notes = ["Interrupted before it had a verdict. Run `falsify pin` again to go on."]
            outcome.least_status = Exit.INTERRUPTED
    return list(outcomes.values())


def judge_as_survivor(
    project: Project, mutant: Mutant, reason: str, files: Mapping[str, bytes], track: ProgressFactory
) -> Pinned:
    """Run a mutant that is to be accepted, and write nothing. `files` are laid over the project's."""
    with _started(project, [mutant], track, files) as (scheduler, progress):
        result = scheduler.call(lambda worker: Pinner(progress.say).accept(worker, mutant, reason))
        progress.advance(mutant.id, result.row.shown_verdict)
    return result


def _untried(mutant: Mutant) -> PinResult:
    if not mutant.claim.is_pinned:
        return PinResult(mutant, "unpinned")
    return PinResult(mutant, "kept", notes=["It has a claim, so it did not run. `falsify pin --update` may change it."])


@contextmanager
def _started(
    project: Project, mutants: Sequence[Mutant], track: ProgressFactory, files: Mapping[str, bytes] | None = None
) -> Iterator[tuple[Scheduler, Progress]]:
    """Start an engine for these mutants, with `files` laid over the project's."""
    project = project.configured({"repeat": max(WHOLE_RUNS, project.config.repeat)})
    claim_state_folder(project.root)
    sources = Overlay(Folder(project.root, project.root), files or {})
    targets = {path for mutant in mutants for path in selection.targets(mutant, sources)}
    with (
        ScratchDir() as space,
        Engine(project, space, Listing(project.root, project.config), targets) as engine,
        track(len(mutants), "pinning") as progress,
    ):
        engine.sources = Overlay(engine.sources, files or {})
        yield Scheduler(engine), progress


def _pin_each(
    project: Project,
    mutants: Sequence[Mutant],
    outcomes: dict[str, PinResult],
    track: ProgressFactory,
    named: Collection[str],
) -> None:
    with _started(project, mutants, track) as (scheduler, progress):
        pinner = Pinner(progress.say)
        for mutant, outcome in scheduler.each(
            mutants, lambda worker, one: _decide(worker, pinner, one, one.id in named), lambda one: one.suite
        ):
            try:
                if outcome.action in ("pinned", "updated"):
                    save(project, [SpecEntry(outcome.mutant, mutant)], scheduler.engine.sources)
            except FalsifyError as error:
                outcome = PinResult(mutant, "refused", outcome.row, [str(error)], Exit.USAGE)
            outcomes[mutant.id] = outcome
            if outcome.row:
                progress.advance(mutant.id, outcome.action if outcome.row.verdict == "proved" else outcome.row.verdict)


def _decide(worker: Worker, pinner: Pinner, mutant: Mutant, is_named: bool) -> PinResult:
    """Run one mutant, and decide what becomes of its claim. Nothing is written here."""
    is_green = mutant.claim.expect == "green"
    if mutant.claim.is_pinned:
        row = examine(worker, mutant).row
        if row.verdict == "proved":
            return PinResult(mutant, "kept", row)
        if row.verdict in _NO_CLAIM_HELPS or (is_green and not is_named):
            advice = [now_caught(mutant.id)] if is_green and row.failed else []
            return PinResult(mutant, "refused", row, ["Its claim is left as it was.", *advice])
    result = pinner.pin(worker, without_falsifier(mutant))
    row, notes = result.row, list(result.notes)
    if not result.is_proved:
        return PinResult(mutant, "refused", row, [*notes, _what_stays(mutant)])
    if fails_too_many(mutant, row):
        notes.append(
            f"It fails {len(row.failed)} tests, which says little about any one of them, so most are only allowed "
            "to fail. A smaller edit or a narrower `suite` would make a better proof."
        )
    if mutant.claim.is_pinned:
        former = ", ".join(map(code, mutant.claim.falsifiers))
        notes.append(
            "It was accepted as a survivor, and its `why` is gone." if is_green else f"It used to name {former}."
        )
    pinned = replace(result.mutant, why=None if is_green else mutant.why)
    return PinResult(pinned, "updated" if mutant.claim.is_pinned else "pinned", row, notes)


def _what_stays(mutant: Mutant) -> str:
    if mutant.claim.is_pinned:
        return "Its claim is left as it was."
    return f"It stays in {code(mutant.spec)}, and `falsify check` exits 2 until it is pinned or removed."
