"""`--write`: saving the proved rows as specs that `check` proves."""

from collections.abc import Sequence

from msgspec.structs import replace

from falsify import languages
from falsify.commands.prove import runs
from falsify.commands.prove.judging import Judged
from falsify.engine.pool import Engine, Worker
from falsify.engine.progress import ProgressFactory
from falsify.engine.rows import examine
from falsify.model import Mutant
from falsify.model.receipt import Saved
from falsify.pinning import anchors
from falsify.runners import registry
from falsify.spec import writing


def save(engine: Engine, proved: Sequence[Judged], existing: Sequence[Mutant], track: ProgressFactory) -> list[Saved]:
    """Write a spec for each row, unless one makes the same change already. The result has an entry for each."""
    if not proved:
        return []
    with track(len(proved), "saving") as progress:
        proofs = {}
        for place, proof in runs.in_parallel(
            engine, range(len(proved)), proved[0].mutant.suite, lambda worker, at: _as_declared(worker, proved[at])
        ):
            proofs[place] = proof
            progress.advance(proved[place].mutant.id, "not saved" if isinstance(proof, str) else "saved")
    saved: list[Saved] = []
    written: list[Mutant] = []
    for place, (subject, mutant, _) in enumerate(proved):
        proof, files = proofs[place], languages.resolve(mutant.edits, engine.sources).files
        if twin := anchors.duplicate_of(files, existing, engine.sources):
            saved.append(Saved(subject.path, subject.line, "declared", twin.id, twin.spec))
        elif isinstance(proof, str):
            saved.append(Saved(subject.path, subject.line, "refused", mutant.id, cause=proof))
        else:
            spec = anchors.spec_for(engine.project, subject.path, [*existing, *written], proof.suite)
            written.append(replace(proof, spec=spec))
            saved.append(Saved(subject.path, subject.line, "written", mutant.id, spec))
    writing.append(engine.project, written)
    return saved


def _as_declared(worker: Worker, judged: Judged) -> Mutant | str:
    """The mutant with a claim and a suite that hold by the rules of `check`, or why it has none.

    `check` leaves out no red test, and a spec cannot name an empty suite. So the row's own suite may not do.
    """
    subject, mutant, finding = judged
    project, runner, row = worker.engine.project, mutant.suite.runner, finding.row
    usual = registry.default_suite(project, runner, row.claim.falsifiers, subject.path)
    suites = [args for args in (mutant.suite.args, usual, row.claim.falsifiers) if args or args == usual]
    for args in dict.fromkeys(suites):
        draft = replace(mutant, suite=replace(mutant.suite, args=args))
        is_same_run = draft == mutant
        if is_same_run and finding.already_red:
            continue
        row = finding.row if is_same_run else examine(worker, draft, explain=False).row
        if row.verdict == "proved":
            is_implied = args == registry.default_suite(project, runner, row.claim.falsifiers, subject.path)
            return replace(draft, claim=row.claim, suite_declared=not is_implied)
    if row.verdict == "proved":
        return "Its suite has tests that are red with no mutant, which `check` does not leave out."
    return f"Under `check` it would be `{row.verdict}`. {row.cause}"
