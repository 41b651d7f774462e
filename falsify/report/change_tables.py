"""The tables of `prove`: each finding with what to do, then one line for each changed place and each new test."""

import re
from collections.abc import Callable, Iterable, Sequence

from falsify.model.errors import Exit
from falsify.model.receipt import Receipt, Row
from falsify.model.words import code, plural, shorten, shorten_sentence
from falsify.report import account, explanation, new_tests, rows, tables
from falsify.report.document import Block, Bullets, Cell, Paragraph, Table, TableRow
from falsify.report.tables import cell

MOST_PROOF_LINES = 12
"""A table with more proofs than this has one line of them for each file."""
_MOST_REASONS = 8


def findings(receipt: Receipt) -> Table:
    failing = [row for row in receipt.mutants if receipt.status_of(row) == Exit.NOT_PROVED]
    failing.sort(key=lambda row: (bool(row.spec), rows.place(row)))
    lines = [
        TableRow("finding", verdict(row), rows.where(row), [cell(unnoticed(receipt, row)), cell(remedy(row))], row.id)
        for row in failing
    ]
    lines += [
        TableRow("finding", "unpinned", place.where, [cell(place.says), Cell(account.REACH_IT)])
        for place in account.without_a_row(receipt)
        if place.status == "unpinned"
    ]
    idle = [group for group in new_tests.groups(receipt) if group.verdict == "cannot fail"]
    for group in idle:
        further_id = "" if code(group.waived_as) == group.name else group.id
        lines.append(TableRow("finding", group.verdict, group.name, [Cell(group.says), Cell(group.fix)], further_id))
    footer = [Paragraph("Under `--advisory`, these do not fail the run.")] if receipt.advisory else []
    footer += explanation.how_to_apply(receipt)
    if not receipt.patch and any(row.difference and row.difference.assertion for row in failing):
        footer.append(Paragraph(explanation.PINS_WHAT_IS))
    if names := [*(row.id for row in failing if not row.spec), *(group.waived_as for group in idle)]:
        example = code(shorten(waiver(names[0]), 300))
        footer.append(Paragraph(f"To waive a finding, end a commit message with a line such as {example}."))
    return Table(["where", "what no test notices", "to mend it"], lines, footer, is_prose=True)


def waiver(name: str) -> str:
    """The trailer of a commit message that waives a row or a test. A quote within a name needs the wildcard."""
    pattern = name.replace('"', "*")
    return f'Falsify-Accept: "{pattern}" REASON' if re.search(r"\s", name) else f"Falsify-Accept: {pattern} REASON"


def verdict(row: Row) -> str:
    """What a finding is called. A break of the change that survives leaves its lines unpinned."""
    return "unpinned" if row.verdict == "survived" and not row.spec else row.verdict


def unnoticed(receipt: Receipt, row: Row) -> str:
    """What a finding is. The cause of a saved proof, or of a row in an older receipt, leaves out the break."""
    cause = rows.cause(receipt, row)
    if row.spec:
        return f"The saved proof in {tables.name(row.spec)} no longer holds ({row.verdict}). {cause}"
    if row.verdict != "survived":
        return f"The break tried: {rows.bare_edit(row)}. {cause}"
    return cause if receipt.account else f"The tests pass if you {rows.bare_edit(row)}. {cause}"


def remedy(row: Row) -> str:
    """What mends a finding: the assertion that was seen to catch it, or else the row's fix."""
    if row.difference and row.difference.assertion:
        return code(row.difference.assertion)
    return f"{row.fix} {code(' '.join(row.excerpt.split()))}" if row.fix.endswith(":") else row.fix


def obstacles(receipt: Receipt) -> Table:
    """What had to be judged and could not be."""
    found = [(place.where, place.says) for place in account.places(receipt) if place.blocking]
    found += [
        (rows.where(row), f"{row.cause} {remedy(row)}")
        for row in receipt.mutants
        if receipt.status_of(row) == Exit.CANNOT_JUDGE
    ]
    found += [(one.name, f"{one.says} {one.fix}") for one in new_tests.groups(receipt) if one.verdict == "already red"]
    lines = [
        TableRow(
            "finding", "not judged", rows.first_few(places, most=5, length=200), [Cell(shorten_sentence(reason, 1000))]
        )
        for reason, places in _by_reason(found).items()
    ]
    return Table(["where", "why it could not be judged"], lines, is_prose=True)


def places(receipt: Receipt) -> Table:
    """The changed places that are no finding, the accepted survivors, and the saved proofs that still hold."""
    proofs: list[tuple[str, TableRow]] = []
    others = [
        TableRow("accepted", "accepted", rows.where(row), [cell(_accepted(row))])
        for row in receipt.mutants
        if row.is_accepted
    ]
    for place in account.places(receipt):
        line = TableRow(place.standing, place.verdict, place.where, [cell(place.says)])
        if place.standing == "proof":
            proofs.append((place.file, line))
        elif place.status == "accepted" and not any(row.is_accepted for row in place.evidence):
            others.append(line)
    for row in receipt.mutants:
        if row.spec and rows.standing(receipt, row) == "proof":
            says = f"Saved as {tables.name(row.id)}. {account.pinned_by(receipt, [row])}"
            proofs.append((rows.place(row)[0], TableRow("proof", "proved", rows.where(row), [cell(says)])))
    lines = [*others, *_by_file(proofs, _count_places)]
    return Table(["changed code", "evidence"], lines, tables.needed_variables(receipt))


def _accepted(row: Row) -> str:
    return f"No test notices if you {rows.bare_edit(row)}. Accepted" + (f": {row.why}" if row.why else ".")


def tests(receipt: Receipt) -> Table:
    """The new tests that are no finding. Several of which the same is said share a line."""
    groups = [group for group in new_tests.groups(receipt) if group.standing != "finding"]
    if sum(group.standing == "proof" for group in groups) > MOST_PROOF_LINES:
        proofs = [(rows.file_of(each.function), _tests([each])) for each in groups if each.standing == "proof"]
        counted = _by_file(proofs, lambda lines: f"{len(lines)} new tests, each seen to fail.")
        groups = [group for group in groups if group.standing != "proof"]
    else:
        counted = []
    alike: dict[tuple[str, str], list[new_tests.NewTestGroup]] = {}
    for group in groups:
        alike.setdefault((group.verdict, group.says), []).append(group)
    return Table(["new or altered test", "what it shows"], [*map(_tests, alike.values()), *counted])


def _tests(alike: Sequence[new_tests.NewTestGroup]) -> TableRow:
    first = alike[0]
    return TableRow(first.standing, first.verdict, rows.first_few([each.name for each in alike]), [cell(first.says)])


def _by_file(proofs: list[tuple[str, TableRow]], count: Callable[[list[TableRow]], str]) -> list[TableRow]:
    """The lines as they are if they are few, and else one for each file."""
    if len(proofs) <= MOST_PROOF_LINES:
        return [line for _, line in proofs]
    by_file: dict[str, list[TableRow]] = {}
    for file, line in proofs:
        by_file.setdefault(file, []).append(line)
    return [
        TableRow("proof", lines[0].verdict, tables.name(file) if file else "elsewhere", [Cell(count(lines))])
        if lines[1:]
        else lines[0]
        for file, lines in by_file.items()
    ]


def _count_places(lines: list[TableRow]) -> str:
    phrases = {
        "pinned": ("place", "pinned"),
        "no difference": ("place", "rewritten with no difference"),
        "proved": ("saved proof", "still true"),
    }
    verdicts = [line.verdict for line in lines]
    counts = ((verdicts.count(verdict), *phrase) for verdict, phrase in phrases.items())
    return ", ".join(f"{plural(count, noun)} {words}" for count, noun, words in counts if count) + "."


def remarks(receipt: Receipt) -> list[Block]:
    """The lines that fail nothing and prove nothing, each reason once, and the meaning of "pinned"."""
    listed: dict[str, list[tuple[str, str]]] = {"noted": [], "not-judged": [], "no-effect": []}
    told: set[str] = set()
    for place in (all_places := account.places(receipt)):
        if place.status in listed and not place.blocking:
            listed[place.status].append((tables.name(place.location), place.says))
        told.update(row.id for row in place.evidence if place.status == "noted" or row.note == place.says)
    noted = (row for row in receipt.mutants if row.shown_verdict == "noted" and row.note and row.id not in told)
    listed["noted"] += [(rows.where(row), row.note) for row in noted]
    has_judged_code = any(place.wants_a_test and not place.blocking for place in all_places)
    if has_judged_code:  # comments and layout are worth a line only where they are all that changed
        listed["no-effect"] = []
    titles = {"noted": "Noted, and no finding", "not-judged": "Not judged", "no-effect": "Nothing to test"}
    blocks: list[Block] = [Bullets(titles[status], _reasons(found)) for status, found in listed.items() if found]
    if has_judged_code:
        meaning = "A place is pinned if the tests fail each time that falsify breaks it, which it does in a copy."
        blocks.append(Paragraph(f"{meaning} `falsify report --format html` shows each break.", tone="quiet"))
    return blocks


def _reasons(found: list[tuple[str, str]]) -> list[str]:
    said = [
        ": ".join(
            filter(None, [rows.first_few(places, most=5, length=200), shorten_sentence(reason, tables.CELL_LENGTH)])
        )
        for reason, places in _by_reason(found).items()
    ]
    more = [f"and {len(said) - _MOST_REASONS} more, which the page and the receipt list"]
    return said[:_MOST_REASONS] + more if said[_MOST_REASONS:] else said


def _by_reason(found: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Pairs of a place and a reason, as the places for each reason."""
    grouped: dict[str, dict[str, None]] = {}
    for place, reason in found:
        grouped.setdefault(reason.strip(), {})[place] = None
    return {reason: list(places) for reason, places in grouped.items()}
