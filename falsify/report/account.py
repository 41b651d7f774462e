"""The changed places of a run of `prove`, and the code that any run could not judge."""

from collections import Counter
from typing import Literal

from falsify.model.errors import Exit
from falsify.model.receipt import AccountEntry, Receipt, Row
from falsify.model.words import code, shorten
from falsify.report import rows
from falsify.report.document import Explanation, Paragraph, Standing

PLACES = ("pinned", "unpinned", "no-difference", "accepted")
"""The statuses that count as changed places. Lines of any other status have nothing for a test to notice."""
REACH_IT = "Write a test that runs these lines, and assert on what they do."
_STATUSES: dict[Standing, Literal["pinned", "unpinned", "accepted", "not-judged"]] = {
    "finding": "unpinned",
    "open": "not-judged",
    "proof": "pinned",
    "accepted": "accepted",
}


def entries(receipt: Receipt) -> list[AccountEntry]:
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
            status = _STATUSES[rows.standing(receipt, row)]
            entry = AccountEntry(file=file, status=status, lines=(line, line) if line else None)
            found.setdefault((file, line), entry).rows.append(row.id)
    return [found[place] for place in sorted(found)]


def tally(receipt: Receipt) -> Counter[str]:
    """How many changed places have each status."""
    return Counter(entry.status for entry in entries(receipt) if entry.status in PLACES)


def without_a_row(receipt: Receipt) -> list[AccountEntry]:
    """The entries that a reader must hear of and that no row speaks for, those that fail the run first."""
    failing = {row.id for row in receipt.mutants if receipt.status_of(row)}
    found = (
        entry
        for entry in entries(receipt)
        if entry.status == "not-judged" or (entry.status == "unpinned" and failing.isdisjoint(entry.rows))
    )
    return sorted(found, key=lambda entry: standing(entry) != "finding")


def standing(entry: AccountEntry) -> Standing:
    if entry.blocking or entry.status == "unpinned":
        return "finding"
    if entry.status == "not-judged":
        return "open"
    return "proof" if entry.status in ("pinned", "no-difference") else "accepted"


def verdict(entry: AccountEntry) -> str:
    return entry.status.replace("-", " ")


def span(entry: AccountEntry) -> str:
    """Such as `cart.py:3-7`, as plain text."""
    if not entry.lines:
        return entry.file
    first, last = entry.lines
    return f"{entry.file}:{first}-{last}" if last > first else f"{entry.file}:{first}"


def where(entry: AccountEntry) -> str:
    """The lines, and the def that holds them."""
    return code(shorten(span(entry), 300)) + (f" in {code(shorten(entry.scope, 100))}" if entry.scope else "")


def reason(entry: AccountEntry, evidence: list[Row]) -> str:
    """Why an entry has its status. `evidence` has its rows."""
    stated = entry.reason or next(filter(None, map(rows.why, evidence)), "")
    defaults = {
        "unpinned": "No test reaches this code.",
        "no-difference": "It was rewritten, and both versions gave the same results.",
        "no-effect": "The program is the same.",
    }
    return stated or defaults.get(entry.status, "")


def explain(entry: AccountEntry) -> Explanation:
    """For an entry that no row speaks for."""
    fix = [Paragraph(REACH_IT, "Fix")] if entry.status == "unpinned" else []
    return Explanation(where(entry), verdict(entry), standing(entry), [Paragraph(reason(entry, [])), *fix])
