"""From a receipt to its document: which tables and explanations each command's report has, and in what order."""

from falsify.model.receipt import Receipt, Row
from falsify.report import change_tables, discovery, explanation, rows, summary, tables
from falsify.report.document import Block, Code, Document, Explanation, Facts, Paragraph, Section, ShellCommand, Table

_LONGEST_COMMAND = 4000


def document(receipt: Receipt) -> Document:
    own_tables, remarks, sections = {"check": _check, "prove": _prove, "discover": _discover}[receipt.kind](receipt)
    all_tables = [table for table in (*own_tables, tables.gates(receipt)) if table.rows]
    failed_gates = [explanation.of_gate(gate) for gate in receipt.gates if gate.status != 0]
    all_sections = [*sections, Section("Output of the gates that failed", failed_gates, folded=True)]
    return Document(
        *summary.headline(receipt),
        summary.standing(receipt),
        [Paragraph(caveat, tone="warning") for caveat in summary.caveats(receipt)],
        sorted(all_tables, key=lambda table: table.rows[0].standing != "finding"),
        remarks,
        sorted(
            (section for section in all_sections if section.explanations),
            key=lambda section: section.folded and section.explanations[0].standing in ("proof", "accepted"),
        ),
        provenance(receipt),
    )


def _check(receipt: Receipt) -> tuple[list[Table], list[Block], list[Section]]:
    explained = [explanation.of_row(receipt, row) for row in summary.findings_first(receipt)]
    unsettled = [each for each in explained if each.standing in ("finding", "open")]
    sections = [
        Section("Not proved: why, and what to do", unsettled, folded=True),
        Section("Proofs: diffs and failure output", explained[len(unsettled) :], folded=True),
    ]
    return [tables.mutants(receipt), tables.unjudged(receipt)], [], sections


def _prove(receipt: Receipt) -> tuple[list[Table], list[Block], list[Section]]:
    makers = change_tables.findings, change_tables.obstacles, change_tables.places, change_tables.tests
    failing = [row for row in receipt.mutants if receipt.status_of(row)]
    explained = [explanation.of_row(receipt, row) if row.spec else _diff_only(row) for row in failing]
    sections = [Section("The break behind each finding", explained, folded=True)]
    return [make(receipt) for make in makers], change_tables.remarks(receipt), sections


def _diff_only(row: Row) -> Explanation:
    """The table of findings has said what happened and what to do. The rest is on the page."""
    diff: list[Block] = [Code(rows.hunks(row), "diff"), Code(row.excerpt)]
    if row.difference and row.difference.body[1:]:
        diff += [Paragraph("This test catches it:"), Code(explanation.suggested_test(row))]
    return Explanation(rows.where(row), change_tables.verdict(row), "finding", [], diff, notable=False)


def _discover(receipt: Receipt) -> tuple[list[Table], list[Block], list[Section]]:
    sections = [Section(group.heading, [gap.explanation for gap in group.gaps]) for group in discovery.groups(receipt)]
    return [tables.unjudged(receipt)], [], sections


def provenance(receipt: Receipt) -> list[Block]:
    """What the run rests on, and how to make it again."""
    blocks: list[Block] = [Facts(summary.provenance(receipt))]
    if not receipt.commit:
        blocks.append(Paragraph("The project had no git commit."))
    if len(command := summary.command(receipt)) > _LONGEST_COMMAND:
        blocks.append(Paragraph("The command is too long to show. It is `command` in the receipt."))
    elif command:
        blocks.append(ShellCommand("To make this report again", command))
    if receipt.kind != "discover":
        blocks.append(Paragraph("`falsify verify` says whether the receipt still describes a tree."))
    return blocks
