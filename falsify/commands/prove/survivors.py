"""Saying which test is missing, for a mutant that no test catches."""

from falsify.commands.prove.breaks import Break
from falsify.engine.reach import Reach
from falsify.model.receipt import Row, Survival
from falsify.model.run import Run
from falsify.model.words import code, shorten
from falsify.proof.reading import loaded_elsewhere
from falsify.proof.verdict import SURVIVALS


def is_read(path: str, usual: Run) -> bool | None:
    """Whether the tests, or their build, read a file or a copy of it. None where that cannot be told."""
    if path in usual.loaded or path in usual.bypassed or loaded_elsewhere(path, usual):
        return True
    inputs = usual.footprint.opened  # with those of a kept build, which this run did not read again
    return None if usual.read is None or inputs is None or usual.ending != "finished" else path in usual.read | inputs


def is_unreached(subject: Break, usual: Run, reach: Reach | None) -> bool:
    """Whether it is certain that the mutant can change nothing for any test. `usual` is a run of them all."""
    if all(is_read(edit.file or "", usual) is False for edit in subject.edits):
        return True
    return bool(reach and subject.marker and reach.survival(subject.marker) and reach.same_run(subject.marker))


def explain(row: Row, subject: Break, usual: Run, reach: Reach | None) -> None:
    """Fill in why the mutant survived, and the test that would catch it."""
    if row.excerpt or (row.verdict == "not-loaded" and not is_unreached(subject, usual, reach)):
        return  # the tests may have run other code than the mutant's, and the row says so
    marker, name = subject.marker, code(subject.scope or subject.path)
    survival = reach.survival(marker) if reach and marker else None
    if survival == "unnoticed" and subject.kind == "undo" and marker and marker.kind == "stub":
        survival = None  # its function runs, which says nothing of the piece
    row.verdict, row.survival = "survived", survival
    row.cause, row.fix = f"Nothing failed: {SURVIVALS[survival][0]}.", _missing_test(subject, name, survival)
    if is_read(subject.path, usual) is False:
        row.survival, row.cause = "not-reached", f"Nothing failed: no test loads {code(subject.path)}."
        row.fix = f"Add a test of {name}."


def _missing_test(subject: Break, name: str, survival: Survival | None) -> str:
    if subject.kind == "guard":
        condition = code(shorten(subject.edits[0].args[0], 60))
        if survival == "unnoticed":
            return f"Assert on what {name} does when {condition} is true."
        return f"Add a test of {name} in which {condition} is true."
    if subject.kind == "stub":
        return (
            f"Add a test that calls {name}." if survival == "not-reached" else f"Assert on what {name} returns or does."
        )
    if survival == "not-reached":
        return f"Add a test of {name} that reaches line {subject.line}."
    if subject.kind == "undo":
        return f"Add a test of {name} that fails on the old code. If the piece only refactors, none can: accept it."
    return f"Add a test of {name} that fails without that part."
