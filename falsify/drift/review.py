"""Looking for drift among the mutants that a session has judged.

The search is imported late, since a run in which all is proved needs none of it.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from falsify.engine.session import Session
from falsify.model import Mutant
from falsify.model.row import Row

if TYPE_CHECKING:
    from falsify.drift.history import History
    from falsify.drift.repairing import Repair


class Review:
    """What `check` and `repair` do with a session's rows once they are judged."""

    def __init__(self, session: Session) -> None:
        self._session, self._rows = session, session.recorder.rows

    @cached_property
    def history(self) -> "History":
        from falsify.drift.history import History

        return History(self._session.project.root, self._session.listing, self._session.recorder.sources)

    def note_proofs(self, judged: Sequence[Mutant]) -> None:
        """Note the code with which these were proved, from which a later `repair` can start."""
        if proved := [mutant for mutant in judged if self._rows[mutant.id].verdict == "proved"]:
            from falsify.pinning import last_proved

            last_proved.note(self._session.project.root, proved, self._session.recorder.sources)

    def add_hints(self) -> None:
        """Where a spec may only be out of date, say in its row what has become of its code, and what to run."""
        for mutant, row in self._suspects():
            from falsify.drift import hints

            self._rows[row.id] = hints.with_hint(self.history, mutant, row)

    def repairs(self) -> Iterator["Repair"]:
        """What `repair` makes of each mutant that no longer holds."""
        if suspects := self._suspects():
            from falsify.drift.repairing import repairs

            yield from repairs(self.history, suspects, self._session.start, self._session.track)

    def mark_drift(self) -> None:
        """`--allow-drift`: mark the rows that `repair` would mend, so that they do not fail the run."""
        for repair in self.repairs():
            if repair.state == "mended":
                row = self._rows[repair.old.id]
                self._rows[row.id] = replace(row, drift=" ".join([repair.cause, *repair.notes]))

    def _suspects(self) -> list[tuple[Mutant, Row]]:
        """The rows that may have drifted. An accepted survivor is among them, since it may now be on other code."""
        rows = ((mutant, self._rows[mutant.id]) for mutant in self._session.mutants)
        return [(mutant, row) for mutant, row in rows if row.verdict != "proved" or mutant.claim.expect == "green"]
