"""What every format says of the tests that a change adds or alters."""

from collections import Counter
from typing import NamedTuple

from falsify.model.errors import Exit
from falsify.model.receipt import NewTest, Receipt, Row
from falsify.model.words import code, plural, shorten, shorten_sentence
from falsify.report import rows
from falsify.report.document import Block, Bullets, Explanation, Paragraph, Standing

_ON_BASE = {
    "red": "Fails without the change",
    "green": "Passes without the change",
    "new-code": "Needs the new code",
    "unknown": "Could not be run without the change",
}
_CAUSE_LENGTH = 200


class NewTestGroup(NamedTuple):
    """A new test, or those cases of one test function that fared alike. `name`, `says` and `fix` are sentences."""

    tests: list[NewTest]
    function: str
    name: str
    standing: Standing
    verdict: str
    says: str
    fix: str = ""
    caught: tuple[Row, ...] = ()
    """The breaks under which it failed, the most telling first."""

    @property
    def id(self) -> str:
        """The test's id, or a pattern for its cases."""
        return f"{self.function}*" if self.tests[1:] else self.tests[0].id

    @property
    def waived_as(self) -> str:
        """The last part of its id, which a waiver also takes, if the table calls it that. Or else its id."""
        last = self.id.rpartition("::")[2]
        return last if self.name == code(last) else self.id


def groups(receipt: Receipt) -> list[NewTestGroup]:
    """The findings come first."""
    alike: dict[tuple[object, ...], list[NewTest]] = {}
    for test in receipt.tests:
        key = receipt.cases.get(test.id, test.id), test.base, bool(test.red_under), test.outcome, test.status, test.note
        alike.setdefault(key, []).append(test)
    names = Counter(map(rows.short_name, rows.functions(receipt, (test.id for test in receipt.tests))))
    by_id = {row.id: row for row in receipt.mutants}
    found = []
    for tests in alike.values():
        function = receipt.cases.get(tests[0].id, tests[0].id)
        whole = function if tests[1:] else tests[0].id
        name = code(shorten(whole if names[rows.short_name(function)] > 1 else rows.short_name(whole), 300))
        name += f" ({len(tests)} cases)" if tests[1:] else ""
        caught = [by_id[each] for each in dict.fromkeys(r for test in tests for r in test.red_under) if each in by_id]
        caught.sort(key=lambda row: (row.base != "survived", len(row.failed)))
        found.append(NewTestGroup(tests, function, name, *_result(receipt, tests, caught), tuple(caught)))
    return sorted(found, key=lambda group: rows.urgency(group.standing))


def _result(receipt: Receipt, tests: list[NewTest], caught: list[Row]) -> tuple[Standing, str, str, str]:
    """The standing, the verdict, what the test shows, and the fix."""
    first = tests[0]
    if first.outcome == "skipped":
        return "open", "skipped", "It is skipped, so it was not judged.", ""
    if first.outcome == "failed":
        on_base = f", though it passes on {rows.base_name(receipt)}" if first.base == "green" else ""
        return "finding", "already red", f"It fails with nothing broken{on_base}.", "Mend the test or the code."
    if first.red_under or (first.base == "red" and first.status == Exit.OK):
        return "proof", "can fail", _what_it_shows(receipt, tests, caught), ""
    if not receipt.complete and not first.finding:
        return "open", "not judged", "The run stopped before it was judged.", ""
    if tried := max(test.tried for test in tests):
        says = f"{plural(tried, 'break')} of the code that it runs {'was' if tried == 1 else 'were'} tried."
        fix = "Assert on the result."
    else:
        says, fix = "it runs no code that could be broken.", "Call the project's code, and assert on the result."
    if first.status == Exit.OK:
        return "accepted", "noted", f"It was not seen to fail. {first.note}".strip(), ""
    return "finding", "cannot fail", f"It cannot fail: {says}", fix


def _what_it_shows(receipt: Receipt, tests: list[NewTest], caught: list[Row]) -> str:
    first = tests[0]
    cause = shorten_sentence(first.base_cause, _CAUSE_LENGTH).removesuffix(".")
    said = _ON_BASE[first.base] + (f": {cause}" if cause and first.base in ("red", "unknown") else "")
    if first.base != "red" and caught:
        gain = rows.gain(receipt, caught[0])
        said += f". It fails if you {rows.edit(caught[0])}"
        said += f": {gain}" if gain else ""
    if all(test.adds == "nothing" for test in tests):
        said += ". Older tests caught each break that it was seen to catch"
    return f"{said}."


def explain(group: NewTestGroup) -> Explanation:
    advice = [Paragraph(group.says), *([Paragraph(group.fix, "Fix")] if group.fix else [])]
    ids = [code(test.id) for test in group.tests]
    evidence: list[Block] = [Bullets("Its ids" if ids[1:] else "Its id", ids)]
    return Explanation(group.name, group.verdict, group.standing, advice, evidence)
