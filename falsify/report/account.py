"""The changed places of a run of `prove`, and the code that any run could not judge."""

from collections.abc import Sequence, Set
from typing import Literal, NamedTuple

from falsify.model.errors import Exit
from falsify.model.receipt import AccountEntry, Receipt, Row
from falsify.model.words import code, shorten
from falsify.report import rows
from falsify.report.document import Explanation, Paragraph, Standing

REACH_IT = "Write a test that runs these lines, and assert on what they do."
_STATUSES: dict[Standing, Literal["pinned", "unpinned", "accepted", "not-judged"]] = {
    "finding": "unpinned",
    "open": "not-judged",
    "proof": "pinned",
    "accepted": "accepted",
}
_DEFAULT_REASONS = {
    "unpinned": "No test reaches this code.",
    "no-difference": "It was rewritten, and both versions gave the same results.",
    "no-effect": "The program is the same.",
}
_MOST_RANGES = 4


class Place(NamedTuple):
    """The entries of the account that a report shows as one: those of one def, with one status, for one reason."""

    file: str
    scope: str
    status: str
    blocking: bool
    ranges: list[tuple[int, int]]
    """The first and last line of each run of lines. A removal, or a whole file, has none."""
    evidence: list[Row]
    says: str
    """A sentence: the tests that pin it, or the reason for any other status."""

    @property
    def standing(self) -> Standing:
        if self.blocking or self.status == "unpinned":
            return "finding"
        if self.status == "not-judged":
            return "open"
        return "proof" if self.status in ("pinned", "no-difference") else "accepted"

    @property
    def verdict(self) -> str:
        return self.status.replace("-", " ")

    @property
    def wants_a_test(self) -> bool:
        """Whether it counts as a changed place. Other lines have nothing for a test to notice."""
        return self.blocking or self.status in ("pinned", "unpinned", "no-difference", "accepted")

    @property
    def line(self) -> int:
        return self.ranges[0][0] if self.ranges else 0

    @property
    def location(self) -> str:
        """Such as `cart.py:3-7,12`, as plain text."""
        ranges = [f"{first}-{last}" if last > first else str(first) for first, last in self.ranges]
        ranges = [*ranges[: _MOST_RANGES - 1], "…", ranges[-1]] if ranges[_MOST_RANGES:] else ranges
        return f"{self.file}:{','.join(ranges)}" if ranges else self.file

    @property
    def where(self) -> str:
        """The lines, and the def that holds them."""
        return code(shorten(self.location, 300)) + (f" in {code(shorten(self.scope, 100))}" if self.scope else "")

    def explanation(self) -> Explanation:
        """For a place that no row speaks for."""
        fix = [Paragraph(REACH_IT, "Fix")] if self.status == "unpinned" else []
        return Explanation(self.where, self.verdict, self.standing, [Paragraph(self.says), *fix])


def places(receipt: Receipt) -> list[Place]:
    """In the order of the account. Unpinned entries stay apart, since each wants a test of its own."""
    alike: dict[object, list[AccountEntry]] = {}
    for number, entry in enumerate(_entries(receipt)):
        key = entry.file, entry.scope, entry.status, entry.blocking, entry.reason
        alike.setdefault(number if entry.status == "unpinned" else key, []).append(entry)
    by_id, new_tests = {row.id: row for row in receipt.mutants}, {test.id for test in receipt.tests}
    found = []
    for entries in alike.values():
        first = entries[0]
        names = dict.fromkeys(name for entry in entries for name in entry.rows)
        evidence = [by_id[name] for name in names if name in by_id]
        reasons = [
            pinned_by(receipt, evidence, new_tests) if first.status == "pinned" else "",
            first.reason,
            *map(rows.why, evidence),
            _DEFAULT_REASONS.get(first.status),
        ]
        ranges = sorted({entry.lines for entry in entries if entry.lines})
        says = next(filter(None, reasons), "")
        found.append(Place(first.file, first.scope, first.status, first.blocking, ranges, evidence, says))
    return found


def without_a_row(receipt: Receipt) -> list[Place]:
    """The places that a reader must hear of and that no row speaks for, those that fail the run first."""
    found = (
        place
        for place in places(receipt)
        if place.status == "not-judged"
        or (place.status == "unpinned" and not any(map(receipt.status_of, place.evidence)))
    )
    return sorted(found, key=lambda place: place.standing != "finding")


def pinned_by(receipt: Receipt, evidence: Sequence[Row], first: Set[str] = frozenset()) -> str:
    """A sentence that names the tests that catch these breaks, starting with those in `first`. Empty if none does."""
    caught = [row for row in evidence if row.shown_verdict == "proved"]
    tests = sorted((test for row in caught for test in rows.catchers(row)), key=lambda test: test not in first)
    if not tests:
        return ""
    gain = next(filter(None, (rows.gain(receipt, row) for row in caught)), "")
    said = f"Pinned by {rows.some_tests(rows.functions(receipt, tests))}" + (f": {gain}" if gain else "")
    return "; ".join(filter(None, [said, rows.unchecked(caught)])) + "."


def _entries(receipt: Receipt) -> list[AccountEntry]:
    """The receipt's account, with its `unjudged` parts. For an older receipt of `prove`, one is made from the rows."""
    found = receipt.account or (_from_rows(receipt) if receipt.kind == "prove" else [])
    told = {(entry.file, entry.reason) for entry in found}
    return found + [
        AccountEntry(
            file=part.file,
            status="not-judged",
            lines=(part.line, max(part.line, part.end_line)) if part.line else None,
            reason=part.cause,
            blocking=part.blocking,
        )
        for part in receipt.unjudged
        if (part.file, part.cause) not in told
    ]


def _from_rows(receipt: Receipt) -> list[AccountEntry]:
    """One entry for each line with a generated mutant. The most pressing of its rows gives the status."""
    found: dict[tuple[str, int], AccountEntry] = {}
    for row in sorted(receipt.mutants, key=lambda row: rows.urgency(rows.standing(receipt, row))):
        if not row.spec and row.origin in ("declared", "change") and receipt.status_of(row) != Exit.CANNOT_JUDGE:
            file, line = rows.place(row)
            status, scope = _STATUSES[rows.standing(receipt, row)], row.edits[0].scope if row.edits else ""
            entry = AccountEntry(file=file, status=status, lines=(line, line) if line else None, scope=scope or "")
            found.setdefault((file, line), entry).rows.append(row.id)
    return [found[place] for place in sorted(found)]
