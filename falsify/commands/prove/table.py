"""The rows of `prove`, as they are found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

from msgspec.structs import replace

from falsify import languages
from falsify.changes.waivers import Waiver
from falsify.commands.prove import advice
from falsify.commands.prove.mutants import Planned
from falsify.commands.prove.subproject import SubProject
from falsify.drift.accepted import Accepted
from falsify.engine.finding import Finding
from falsify.engine.inputs import digest_of
from falsify.engine.recorder import Recorder
from falsify.engine.redaction import Redactor
from falsify.engine.trial import Submission
from falsify.model import Mutant
from falsify.model.notes import NOTES
from falsify.model.receipt import NewTest, Receipt, Row
from falsify.pinning import anchors
from falsify.pinning.advice import accept_command
from falsify.proof import findings
from falsify.proof.findings import Outcome


@dataclass(eq=False)
class Judged:
    """A generated mutant with its result. Mutants that have the same effect share one `finding`."""

    sub: SubProject
    planned: Planned
    mutant: Mutant
    finding: Finding
    outcome: Outcome
    is_cleared: bool = False
    """It undoes a rewrite, and the two versions agree on inputs that were shown to be sharp."""

    @property
    def row(self) -> Row:
        return self.finding.row


class Table:
    """`declared` are all the project's specs. With `use_cache`, a row that still stands is not judged again."""

    def __init__(
        self, recorder: Recorder, declared: Sequence[Mutant], accepted: Accepted, redact: Redactor, use_cache: bool
    ) -> None:
        self._recorder, self._declared, self._accepted, self._use_cache = recorder, declared, accepted, use_cache
        self.receipt, self.redact = recorder.receipt, redact
        self.judged: list[Judged] = []
        """With those that gave no proof, and so have no row."""
        self.declared_rows: list[Row] = []
        self.tests: list[NewTest] = []
        self.already_red: set[str] = set()
        self._ids: dict[Planned, str] = {}
        self._taken = {mutant.id for mutant in declared}
        self.pending: dict[Planned, None] = {}

    def id_for(self, planned: Planned) -> str:
        """An id that no other mutant has."""
        if planned not in self._ids:
            names = (f"{planned.id}-{n}" if n > 1 else planned.id for n in count(1))
            self._ids[planned] = next(name for name in names if name not in self._taken)
            self._taken.add(self._ids[planned])
        return self._ids[planned]

    def expect(self, planned: Iterable[Planned]) -> None:
        """Say which mutants are pending until they are added."""
        self.pending = dict.fromkeys(planned)
        for each in self.pending:
            self.id_for(each)

    def forget(self, planned: Iterable[Planned]) -> None:
        for each in planned:
            self.pending.pop(each, None)

    def known_result(self, submission: Submission) -> Finding | None:
        """The result of a declared proof that makes the same change, or of an earlier run that still stands."""
        mutant, recorder = submission.mutant, self._recorder
        proofs = [each for each in self._declared if each.claim.falsifiers and each.id in recorder.rows]
        twin = anchors.duplicate_of(self._files_of(mutant), proofs, recorder.sources) if proofs else None
        if twin and recorder.rows[twin.id].verdict in ("proved", "survived"):
            return recorder.findings[twin.id]
        is_reused = self._use_cache and recorder.reuse(mutant, _variant(submission))
        return recorder.findings[mutant.id] if is_reused else None

    def remember(self, submission: Submission, finding: Finding) -> None:
        """Record what a row rests on, and cache it as the engine gave it."""
        self._recorder.add(submission.mutant, finding, _variant(submission))

    def add(self, judged: Judged, origin: Literal["change", "search", "lost"] = "change") -> Judged:
        """Make a remembered result a row, unless it shows nothing."""
        planned, row = judged.planned, judged.row
        is_new = not any(each.row is row for each in self.judged)
        self.judged.append(judged)
        self.already_red.update(judged.finding.already_red)
        self.pending = {each: None for each in self.pending if each is not planned and each.inner is not planned.inner}
        if row.spec and row not in self.declared_rows:
            self.declared_rows.append(row)
        if row.spec or not is_new:
            return judged
        row.label, row.line, row.origin, row.also_failed = planned.label, planned.line, origin, []
        row.sites = tuple(
            sorted(row.sites, key=lambda site: (site.file != planned.path, abs(site.line - planned.line)))
        )
        row.finding = False
        if judged.outcome == "missed":
            findings.record_miss(row, NOTES[planned.note] if planned.note else "")
        if row.verdict == "survived":
            advice.explain(row, planned, judged.sub)
            row.accept_command = accept_command(row.id)
            if self._accepted and (spec := self._accepted.find(self._files_of(judged.mutant))):
                findings.accept(row, spec.why)
                self.declared_rows = [
                    each for each in self.declared_rows if (each.id, each.verdict) != (spec.id, "proved")
                ]
        return judged

    def remove(self, judged: Judged) -> None:
        self.judged.remove(judged)

    def _files_of(self, mutant: Mutant) -> dict[str, languages.FileChange]:
        try:
            return languages.resolve(mutant.edits, self._recorder.sources).files
        except (languages.Stale, languages.BadSnippet):
            return {}

    @staticmethod
    def progress_word(judged: Judged) -> str:
        words = {
            "caught": "proved",
            "no-proof": "shows nothing",
            "missed": "noted" if judged.planned.note else "survived",
        }
        return words.get(judged.outcome, judged.row.verdict)

    @property
    def rows(self) -> list[Row]:
        """In the order of the code, and then of the specs."""
        shown = [each for each in self.judged if each.outcome != "no-proof" and not each.row.spec]
        shown.sort(key=lambda each: (each.planned.path, each.planned.line, each.row.id))
        return [*{each.row.id: each.row for each in shown}.values(), *self.declared_rows]

    def red_under(self, test: str) -> list[str]:
        """The ids of the proved rows in which a test fails."""
        name, proved = self.redact.test(test), (row for row in self.rows if row.verdict == "proved")
        return [
            row.id for row in proved if name in (row.claim.falsifiers if row.claim.expect == "hang" else row.failed)
        ]

    def apply_waivers(self, waivers: Sequence[Waiver]) -> None:
        """Accept the survivors, and the tests that cannot fail, that a commit's trailer names."""
        for row in (row for row in self.rows if row.finding):
            places = (f"{site.file}:{row.line}" for site in row.sites[:1])
            if reason := reason_for(waivers, [row.id, *places, *row.lost_with]):
                findings.accept(row, reason)
        for test in self.tests:
            if test.finding and (reason := reason_for(waivers, [test.id, test.id.rpartition("::")[2]])):
                test.finding, test.note = False, reason

    def add_patch(self) -> None:
        """Offer the suggested tests of the findings."""
        if differences := [row.difference for row in self.rows if row.difference and not row.accepted]:
            from falsify.inputs.suggestions import patch

            self.receipt.patch = patch(differences, self._recorder.sources)

    def finish(self, command: Sequence[str], pending: Iterable[str] = ()) -> Receipt:
        receipt, redact = self.receipt, self.redact
        receipt.tests = [
            replace(test, id=redact.test(test.id), base_cause=redact(test.base_cause)) for test in self.tests
        ]
        receipt.already_red = sorted(set(map(redact.test, self.already_red)))
        for entry in receipt.account:
            entry.reason = redact(entry.reason)
        waiting = [*(self._ids[each] for each in self.pending), *pending]
        self._recorder.rows = {row.id: row for row in self.rows}
        return self._recorder.finish([*self._recorder.rows, *waiting], command)


def reason_for(waivers: Sequence[Waiver], names: Sequence[str]) -> str | None:
    return next((waiver.reason for waiver in waivers if waiver.covers(names)), None)


def _variant(submission: Submission) -> str:
    """All that decides a row and is not in its mutant."""
    assert submission.policy
    parts = [*submission.policy, submission.reaching, submission.first]
    return "prove " + digest_of(repr(sorted(part) if isinstance(part, frozenset) else part) for part in parts)
