"""What the search for inputs decides: whether a rewrite is cleared, and whether a noted survivor is a finding."""

from typing import NamedTuple

from falsify.model.receipt import Difference, Row
from falsify.model.words import code, plural, shorten

_OPEN_NOTES = ("argument", "annotation")
"""The notes that only guess that nothing depends on the code, and that a difference therefore refutes."""


class RewriteEvidence(NamedTuple):
    """What is known of two versions of some lines, on both of which the tests pass."""

    differs: bool = False
    """An input was found on which they differ."""
    is_doubtful: bool = False
    """They could not be compared on some input, or the search was cut short."""
    untried: str = ""
    """Code that only one of them has, and that no break takes away."""
    unreached: str = ""
    """Code that no input runs."""
    uncaught: str = ""
    """A break that no input catches, as a clause."""
    breaks: int | None = None
    """How many breaks there are. None if they have not all been tried."""
    variations: int = 0
    """The calls on which they agree, besides the tests."""
    unbuilt: int = 0
    """How many of the breaks do not build, and so say nothing of the inputs."""


class Clearance(NamedTuple):
    """`reason` is a sentence. For a rewrite that is not cleared, it says what was never tried."""

    is_cleared: bool
    reason: str


def clearance(evidence: RewriteEvidence) -> Clearance:
    """A rewrite is cleared only if the inputs agree, and have been shown to be sharp."""
    if evidence.differs:
        return Clearance(False, "")
    if evidence.untried:
        doubt = f"no break can show that the inputs try {code(shorten(evidence.untried, 60))}"
    elif evidence.unreached:
        doubt = f"no input reaches {code(shorten(evidence.unreached, 60))}"
    elif evidence.uncaught:
        doubt = f"no input notices when {evidence.uncaught}"
    elif evidence.is_doubtful or evidence.breaks is None:
        doubt = "the two versions could not be compared on every input"
    else:
        inputs = "the tests" + (f" and {plural(evidence.variations, 'variation')}" if evidence.variations else "")
        caught = evidence.breaks - evidence.unbuilt
        sharp = f"catch {plural(caught, 'break')} of them" if caught else "reach each part"
        return Clearance(True, f"Both versions agree on {inputs}, which {sharp}.")
    return Clearance(False, f"It cannot pass as a rewrite: {doubt}.")


def after_its_test(difference: Difference, now: str | None, broken: str | None) -> Difference | None:
    """What stands of a difference, given its test's outcomes without and with the mutant. None is for no result."""
    if (now, broken) == ("passed", "failed"):
        return difference
    is_refuted = now == "failed" or broken == "passed"
    return None if is_refuted else Difference(difference.call, difference.now, difference.mutant)


def settles_survival(note: str | None) -> bool:
    """Whether a survivor with this note is no finding, whatever the search would show."""
    return bool(note) and note not in _OPEN_NOTES


def is_worth_searching(row: Row, note: str | None) -> bool:
    """Whether a survivor of `prove` is a finding, or would be one if it had a difference."""
    return not row.accepted and (bool(row.finding) or note in _OPEN_NOTES)


def record_difference(row: Row, difference: Difference | None) -> None:
    """For a row that `is_worth_searching`."""
    row.searched = True
    if difference:
        row.difference, row.finding, row.note = difference, True, ""


def record_clearance(row: Row, verdict: Clearance) -> bool:
    """Return whether the row, which undoes a rewrite, is cleared."""
    if row.difference:
        return False
    if verdict.is_cleared:
        row.finding, row.note = False, verdict.reason
    elif verdict.reason not in row.cause:
        row.cause = f"{row.cause} {verdict.reason}"
    return verdict.is_cleared


def record_older_gap(row: Row, note: str) -> None:
    """A survivor on cleared lines shows a gap that the tests had before the change."""
    row.finding, row.note = False, note
