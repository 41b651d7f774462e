"""Gathering what `prove` finds into a receipt."""

from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from falsify import languages
from falsify.commands.prove.judging import Judged
from falsify.engine.recorder import Recorder
from falsify.engine.redaction import Redactor
from falsify.model import Mutant
from falsify.model.receipt import NewTest, Receipt, Row, Unjudged
from falsify.pinning import accepted

_SHOWN = ("proved", "survived", "not-loaded", "flaky")
"""The verdicts of generated mutants that make a row. Any other says only that the mutant was a poor one."""


class Table:
    """The rows so far. `start` is the folder in which the user will type the commands that rows suggest."""

    def __init__(self, recorder: Recorder, declared: Sequence[Mutant], root: Path, start: Path) -> None:
        self._recorder, self._root, self._start = recorder, root, start
        self._taken = {mutant.id for mutant in declared}
        self.receipt = recorder.receipt
        self.accepted = accepted.Accepted(declared, recorder.sources)
        self.generated: list[Judged] = []
        self.declared: list[Row] = []
        self._already_red: set[str] = set()

    def add(self, judged: Judged) -> None:
        """Record a generated mutant as a row, or as code that could not be judged. A second time changes nothing."""
        subject, mutant, finding = judged
        row = finding.row
        if any(each.mutant.edits == mutant.edits for each in self.generated):
            return
        if row.verdict not in _SHOWN:
            if subject.kind != "other":
                self.leave_unjudged(
                    subject.path, f"This break shows nothing: {subject.label}. {row.cause}", subject.line
                )
            return
        row.id = next(
            name for n in count(1) if (name := f"{subject.id}-{n}" if n > 1 else subject.id) not in self._taken
        )
        self._taken.add(row.id)
        row.also_failed = []  # nothing was declared, so no failure is merely allowed
        row.sites = tuple(
            sorted(row.sites, key=lambda site: (site.file != subject.path, abs(site.line - subject.line)))
        )
        if row.verdict == "survived":
            files = languages.resolve(mutant.edits, self._recorder.sources).files if self.accepted else None
            if twin := files and self.accepted.find(files):
                row.accepted, row.why = True, twin.why
                self.declared = [each for each in self.declared if (each.id, each.verdict) != (twin.id, "proved")]
            else:
                row.accept_command = accepted.add_command(mutant.edits, self._root, self._start, accept=True)
        row.origin, row.finding = "change", row.verdict == "survived" and not row.accepted
        mutant = replace(mutant, id=row.id)
        self.note_red(finding.already_red)
        self._recorder.add(mutant, finding)
        self.generated.append(Judged(subject, mutant, finding))

    def note_red(self, tests: Iterable[str]) -> None:
        self._already_red.update(tests)

    def leave_unjudged(self, file: str, cause: str, line: int = 0, blocking: bool = False) -> None:
        entry = Unjudged(file, cause, line, line, blocking)
        if entry not in self.receipt.unjudged:
            self.receipt.unjudged.append(entry)

    @property
    def rows(self) -> list[Row]:
        """In the order of the code, and then of the specs."""
        generated = sorted(self.generated, key=lambda each: (each.subject.path, each.subject.line, each.mutant.id))
        return [*(each.finding.row for each in generated), *self.declared]

    def red_under(self, test: str) -> list[str]:
        proved = (row for row in self.rows if row.verdict == "proved")
        return [
            row.id for row in proved if test in (row.claim.falsifiers if row.claim.expect == "hang" else row.failed)
        ]

    def finish(self, tests: Iterable[NewTest], redact: Redactor, command: Sequence[str]) -> Receipt:
        receipt, rows = self.receipt, self.rows
        ran = {key: set(names) for key, names in receipt.suites.items()}
        for test in tests:
            name = redact.test(test.id)
            tried = test.tried + sum(name in ran.get(row.suite_key, ()) for row in rows)
            receipt.tests.append(
                replace(test, id=name, base_cause=redact(test.base_cause), red_under=self.red_under(name), tried=tried)
            )
        receipt.already_red = sorted(set(map(redact.test, self._already_red)))
        unjudged = (replace(entry, cause=redact(entry.cause)) for entry in receipt.unjudged)
        receipt.unjudged = sorted(unjudged, key=lambda entry: (not entry.blocking, entry.file, entry.line))
        return self._recorder.finish([row.id for row in rows], command)
