"""The tables of `check`, and those that any command may have."""

from falsify.model.receipt import Gate, Receipt, Row
from falsify.model.words import code, shorten, shorten_sentence, some
from falsify.report import account, explanation, rows, summary
from falsify.report.document import Cell, Paragraph, Table, TableRow

CELL_LENGTH = 500


def mutants(receipt: Receipt) -> Table:
    has_base = receipt.base is not None or any(row.base for row in receipt.mutants)
    before = [f"before ({code(shorten(receipt.base.revision, 20))})" if receipt.base else "before"] * has_base
    lines = [_mutant(receipt, row, has_base) for row in summary.findings_first(receipt)]
    footer = [*explanation.how_to_apply(receipt), *needed_variables(receipt)]
    return Table(["mutant", "edit", "must go RED", *before, "observed"], lines, footer)


def needed_variables(receipt: Receipt) -> list[Paragraph]:
    names = summary.variables(receipt)
    return [Paragraph(f"The runs need these variables: {some(names, 5, 40)}.", tone="quiet")] if names else []


def unjudged(receipt: Receipt) -> Table:
    lines = [
        TableRow(place.standing, "not judged", place.where, [cell(place.says)])
        for place in account.without_a_row(receipt)
    ]
    return Table(["code", "why it was not judged"], lines)


def gates(receipt: Receipt) -> Table:
    return Table(["gate", "command", "status"], list(map(_gate, sorted(receipt.gates, key=lambda g: g.status == 0))))


def cell(sentence: str) -> Cell:
    return Cell(shorten_sentence(sentence, CELL_LENGTH))


def name(text: str) -> str:
    return code(shorten(text, 300))


def _mutant(receipt: Receipt, row: Row, has_base: bool) -> TableRow:
    detail = shorten_sentence(row.base_cause, CELL_LENGTH) if row.base == "unknown" else ""
    before = Cell(rows.before(receipt, row), detail=detail)
    cells = [Cell(rows.edit(row)), Cell(rows.expected(row)), *[before] * has_base, _observed(receipt, row)]
    return TableRow(rows.standing(receipt, row), rows.verdict(receipt, row), name(row.id), cells)


def _observed(receipt: Receipt, row: Row) -> Cell:
    standing, seen = rows.standing(receipt, row), rows.observed(row)
    if message := rows.message(row):
        seen += f"{': ' if seen else ''}{code(message)}"
    clauses = [seen, *rows.reservations(row)]
    if row.also_failed and row.verdict == "proved":
        clauses.append(f"also failed, as allowed: {rows.some_tests(row.also_failed)}")
    if standing == "accepted" and rows.why(row):
        clauses.append(f"why: {shorten_sentence(rows.why(row), CELL_LENGTH)}")
    text = ("; ".join(filter(None, clauses)) + " (reused)" * row.cached).strip()
    if standing in ("proof", "accepted"):
        return Cell(text, "" if row.verdict == "proved" else rows.verdict(receipt, row))
    cause = "" if row.verdict == "survived" and row.survival else rows.drift(row) or row.cause
    return Cell(text, rows.verdict(receipt, row), shorten_sentence(cause, CELL_LENGTH))


def _gate(gate: Gate) -> TableRow:
    status, command = explanation.gate_status(gate), Cell(name(gate.command))
    if gate.status == 0:
        return TableRow("proof", "passed", name(gate.name), [command, Cell(status)])
    return TableRow("finding", "failed", name(gate.name), [command, Cell(strong=status)])
