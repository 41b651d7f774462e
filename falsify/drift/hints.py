"""What `check` and `list` say of a spec that no longer fits. They use the search of `repair`, and run no test."""

from typing import NamedTuple

from msgspec.structs import replace

from falsify import languages
from falsify.drift.accepted import displacement
from falsify.drift.following import Lost
from falsify.drift.history import History
from falsify.drift.retargeting import EditDoesNotFit, UpdatedEdits, retarget
from falsify.model import Mutant
from falsify.model.receipt import Row
from falsify.model.words import code, describe_edits, shorten, some
from falsify.pinning import last_proved
from falsify.pinning.advice import command_for, now_caught
from falsify.pinning.overlay import Overlay

NO_HISTORY = "No version is known in which the old spec fitted, so see that this is the code that it meant."
_DEEPEN = " This clone is shallow: after `git fetch --unshallow`, `falsify repair` can follow the code."


class NotFollowed(NamedTuple):
    """Why a mutant's code could not be followed, and what to do. `is_traced`: the history showed what happened."""

    cause: str
    fix: str
    is_loss: bool = False
    is_traced: bool = True


def search(history: History, mutant: Mutant, judged: Row | languages.Stale) -> UpdatedEdits | NotFollowed:
    """Look for the mutant's edits as they would be written today, or else say why there are none."""
    try:
        updated = retarget(history, mutant)
    except Lost as lost:
        unit = lost.unit
        if lost.parts:
            parts = some([" ".join(part).replace(" .", ".") for part in lost.parts], 3)
            cause = f"The condition at {code(unit.place)} is now {code(shorten(unit.own, 80))}, without {parts}."
            return NotFollowed(
                cause, "Restore that part, or if it is no longer needed, correct the spec.", is_loss=True
            )
        what = f"The {unit.kind} {code(shorten(unit.own, 80))}" + (f" of {code(unit.scope)}" if unit.scope else "")
        fix = "Restore it, or remove the mutant if it is no longer needed."
        return NotFollowed(f"{what} went in {lost.version.label}.", fix, is_loss=True)
    except EditDoesNotFit as error:
        cause = f"Its code is now at {code(error.unit.place)}, and has changed too much for this edit."
        return NotFollowed(cause, "Correct the edit, or add the mutant again.")
    return updated or NotFollowed(judged.cause, judged.fix + (_DEEPEN if history.is_shallow else ""), is_traced=False)


def with_hint(history: History, mutant: Mutant, row: Row) -> Row:
    """The row, with a better fix if its spec may have drifted. An accepted survivor on other code becomes stale."""
    if stale := displacement(history, mutant):
        better = explained(history, mutant, stale)
        return replace(row, verdict="stale", cause=better.cause, fix=better.fix, excerpt="")
    if row.verdict == "proved":
        return row
    try:
        languages.resolve(mutant.edits, history.sources)
    except languages.Stale as stale:
        better = explained(history, mutant, stale)
        return replace(row, cause=better.cause, fix=better.fix, excerpt=better.excerpt)
    if mutant.claim.expect == "green":
        return replace(row, fix=now_caught(mutant.id), excerpt="") if row.failed else row
    has_a_past = history.now.number > 0 or last_proved.read(history.root, mutant)
    if row.verdict in ("stale", "wrong-test", "extra-failures") and has_a_past:
        return replace(row, fix=f"If the tests have changed, run {command_for('repair', mutant.id)}. {row.fix}")
    return row


def explained(history: History, mutant: Mutant, stale: languages.Stale) -> languages.Stale:
    """A better error for an edit that does not resolve: it says what became of the code, where that is known."""
    found = search(history, mutant, stale)
    if isinstance(found, NotFollowed):
        if found.is_traced:
            return languages.Stale(f"{stale.cause} {found.cause}", found.fix)
        return languages.Stale(stale.cause, found.fix, stale.excerpt)
    sites = languages.resolve(found.edits, Overlay(history.sources, found.files)).sites
    edit, command = describe_edits(found.edits, sites), command_for("repair", mutant.id)
    if found.origin is None:
        return languages.Stale(stale.cause, f"If the code has changed, try {command}. {stale.fix}", stale.excerpt)
    return languages.Stale(
        f"{stale.cause} The edit is now {edit}.", f"Run {command} to prove that and rewrite the spec."
    )
