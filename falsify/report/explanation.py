"""The one explanation of a mutant's result, or of a gate's. Each format shows as much of it as it has room for."""

from collections.abc import Iterator

from falsify.model.receipt import Gate, Receipt, Row
from falsify.model.stored import PATCH_PATH
from falsify.model.words import code, shorten, shorten_code, some
from falsify.report import rows
from falsify.report.document import (
    Block,
    Bullets,
    Code,
    Explanation,
    Facts,
    FailureOutput,
    Paragraph,
    ShellCommand,
    Standing,
)

APPLY = f"git apply {PATCH_PATH}"
PINS_WHAT_IS = "Such a test pins what the code does, right or wrong, so check the values."


def of_row(receipt: Receipt, row: Row) -> Explanation:
    standing = rows.standing(receipt, row)
    notable = standing in ("finding", "open") or row.base == "unknown" or bool(rows.listed_tests(row))
    return Explanation(
        code(shorten(row.id, 300)),
        rows.verdict(receipt, row),
        standing,
        list(advice(receipt, row)),
        list(_evidence(receipt, row)),
        row.spec,
        notable,
    )


def of_gate(gate: Gate) -> Explanation:
    output = Code(gate.output) if gate.output.strip() else Paragraph("It printed nothing.")
    standing: Standing = "proof" if gate.status == 0 else "finding"
    return Explanation(f"gate {code(shorten(gate.name, 300))}", gate_status(gate), standing, [output])


def gate_status(gate: Gate) -> str:
    return "did not finish" if gate.status is None else f"exit {gate.status}"


def advice(receipt: Receipt, row: Row) -> Iterator[Block]:
    """What happened, and what to do about it."""
    if rows.why(row):
        yield Paragraph(rows.why(row), "Why")
    if row.drift:
        yield Paragraph(rows.drift(row))
    elif row.verdict != "proved" and (cause := rows.cause(receipt, row)):
        yield Paragraph(cause)
    excerpt = [Code(row.excerpt)] if row.excerpt and not row.drift else []
    fix_introduces_excerpt = rows.fix(row).endswith(":")
    yield from [] if fix_introduces_excerpt else excerpt
    if row.diff and not row.spec:
        yield Code(rows.hunks(row), "diff")
    if test := suggested_test(row):
        yield from (Paragraph("Add this test. It pins what the code does, right or wrong.", "Fix"), Code(test))
    elif rows.fix(row):
        yield Paragraph(row.fix, "Fix")
    yield from excerpt if fix_introduces_excerpt else []
    for title, tests in rows.listed_tests(row):
        yield Bullets(title, list(map(code, tests)))
    if row.base_cause and row.base == "unknown":
        yield Paragraph(f"unknown. {row.base_cause}", "Before")
    if rows.standing(receipt, row) in ("finding", "open"):
        commands = ("Once a test catches it", row.command), ("If it is harmless", row.accept_command)
        yield from (ShellCommand(purpose, text) for purpose, text in commands if text)
        if row.log and row.spec:
            yield Paragraph(code(row.log), "Log", "quiet")


def how_to_apply(receipt: Receipt) -> list[Paragraph]:
    """A table's footer."""
    return [Paragraph(f"{code(APPLY)} adds a test for each input shown. {PINS_WHAT_IS}")] if receipt.patch else []


def suggested_tests(receipt: Receipt) -> list[Block]:
    """The whole of the patch that adds them."""
    if not receipt.patch:
        return []
    command = [] if receipt.kind == "discover" else [ShellCommand("To add them", APPLY)]  # it writes no file
    return [Paragraph(PINS_WHAT_IS), *command, Code(receipt.patch, "diff")]


def suggested_test(row: Row) -> str:
    """The lines of the test that was seen to catch this survivor, if there is one."""
    found = row.difference
    return "\n".join([*found.imports, *found.body] if found.body else [found.assertion]) if found else ""


def _evidence(receipt: Receipt, row: Row) -> Iterator[Block]:
    if row.diff and row.spec:
        yield Code(rows.hunks(row), "diff")
    for note in row.failures:
        phase = f" in {code(shorten(note.phase, 20))}" if note.phase not in ("", "call") else ""
        message = f": {code(shorten_code(note.message))}" if note.message else "."
        yield FailureOutput(f"{code(shorten(note.test, 300))} failed{phase}{message}", note.detail)
    told = {*(note.test for note in row.failures), *row.also_failed}
    if others := [test for test in row.failed if test not in told]:
        yield Bullets("Failed too" if row.failures else "Failed", list(map(code, others)))
    runs = f"{row.runs} in {row.seconds:.1f} s" if row.runs else ""
    facts = {
        "Break": rows.edit(row),
        "Must go RED": rows.expected(row) if row.spec else "",
        "With the break": "; ".join(filter(None, [rows.observed(row), *rows.reservations(row)])),
        "Without it": str(row.baseline or ""),
        "Before": "" if row.base == "unknown" else ". ".join(filter(None, [rows.before(receipt, row), row.base_cause])),
        "Caught on the base by": some(row.lost_with, rows.MOST_LISTED),
        "In the patch as": code(row.difference.test) if row.difference and row.difference.test else "",
        "Suite": rows.suite(row),
        "Runs": ", ".join(filter(None, [runs, "reused from an earlier run" * row.cached])),
    }
    yield Facts({title: fact for title, fact in facts.items() if fact})
