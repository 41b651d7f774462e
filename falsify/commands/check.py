"""`falsify check`, as a list of steps: choose, judge, look for drift, compare with a base, run the gates, record."""

from contextlib import ExitStack
from functools import partial

from falsify.drift.review import Review
from falsify.engine.progress import ProgressFactory, silent
from falsify.engine.session import CheckRequest, Session
from falsify.model import Mutant
from falsify.model.receipt import Base, Receipt

Request = CheckRequest


def check(request: CheckRequest, track: ProgressFactory = silent) -> Receipt:
    """Judge the mutants. An interrupt gives a receipt of what had finished, marked as incomplete."""
    with ExitStack() as stack:
        session = Session(request, track, stack)
        review = Review(session)
        try:
            judged = session.judge()
            _look_for_inputs(session, judged)
            if not request.revision:
                review.note_proofs(judged)
            review.add_hints()
            if request.allow_drift:
                review.mark_drift()
            if session.receipt.base and session.mutants:
                _compare_with_base(session, session.receipt.base)
            if request.gates:
                _run_gates(session)
        except KeyboardInterrupt:
            session.receipt.complete = False
            session.hurry()
        return session.finish()


def _look_for_inputs(session: Session, judged: list[Mutant]) -> None:
    rows = session.recorder.rows
    if any(rows[mutant.id].verdict == "survived" for mutant in judged):
        from falsify.inputs.rows import add_differences

        add_differences(session.scheduler, session.recorder, judged, session.track)
    if differences := [row.difference for mutant in session.mutants if (row := rows[mutant.id]).difference]:
        from falsify.inputs.suggestions import patch

        session.receipt.patch = patch(differences, session.recorder.sources)


def _compare_with_base(session: Session, base: Base) -> None:
    from falsify.commands.counterpart import BaseSources
    from falsify.commands.on_base import on_base
    from falsify.engine.revisions import list_revision

    scheduler = session.start(listing=list_revision(session.project, session.scratch(), base.commit))
    sources, mutants = session.recorder.sources, session.mutants
    scheduler.engine.sources = BaseSources(scheduler.engine.sources, sources, mutants)
    with session.track(len(mutants), f"on {base.revision}") as progress:
        for mutant, (outcome, cause) in scheduler.each(mutants, partial(on_base, sources), lambda each: each.suite):
            row = session.recorder.rows[mutant.id]
            row.base, row.base_cause = outcome, cause
            progress.advance(mutant.id, f"{outcome} on the base")


def _run_gates(session: Session) -> None:
    from falsify.engine.gates import run_gate

    gates = session.project.config.gates
    with session.track(len(gates), "gates") as progress:
        for name, command in gates.items():
            session.receipt.gates.append(gate := session.scheduler.call(partial(run_gate, name=name, command=command)))
            progress.advance(f"gate {name}", "passed" if gate.status == 0 else "failed")
