"""JUnit XML: a test case for each mutant, new test and gate. Only what went as declared passes."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from falsify.model.errors import Exit
from falsify.model.receipt import Gate, Receipt, Row
from falsify.model.stored import CAUGHT
from falsify.model.words import one_line, preformatted
from falsify.report import account, explanation, new_tests, plain, rows, summary


def render(receipt: Receipt) -> str:
    root = Element("testsuites", name="falsify", time=f"{receipt.seconds:.3f}")
    shard = f" (shard {receipt.shard.index}/{receipt.shard.count})" if receipt.shard else ""
    mutants = _add(root, "testsuite", name=f"falsify{shard}")
    facts = {
        "summary": "".join(summary.headline(receipt)),
        "commit": receipt.commit or "",
        "dirty": str(receipt.dirty).lower(),
        "command": summary.command(receipt),
        **{f"note-{number}": caveat for number, caveat in enumerate(summary.caveats(receipt), 1)},
    }
    properties = _add(mutants, "properties")
    for name, value in facts.items():
        _add(properties, "property", name=name, value=value)
    for row in receipt.mutants:
        _mutant(mutants, receipt, row)
    for place in account.without_a_row(receipt):
        _place(mutants, place)
    if not summary.is_complete(receipt):
        # A run may stop with no mutant pending, such as during the gates, and must still not read as a pass.
        for name in receipt.pending or ["the run"]:
            case = _add(mutants, "testcase", classname="falsify.pending", name=name, time="0")
            said = f"Not judged: the run is incomplete, {summary.pending(receipt)}."
            _add(case, "error", type="incomplete", message=said)
    elif not summary.has_results(receipt):
        case = _add(mutants, "testcase", classname="falsify.unjudged", name="the run", time="0")
        _add(case, "skipped", message=summary.NOTHING_JUDGED)
    if receipt.tests:
        tests = _add(root, "testsuite", name="falsify new tests")
        for group in new_tests.groups(receipt):
            _new_test(tests, group)
    if receipt.gates:
        gates = _add(root, "testsuite", name=f"falsify gates{shard}")
        for gate in receipt.gates:
            _gate(gates, gate)
    for suite in root:
        suite.set("time", f"{sum(float(case.attrib['time']) for case in suite.iter('testcase')):.3f}")
    for element in (root, *root):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            element.set(total, str(sum(1 for _ in element.iter(tag))))
    del root.attrib["skipped"]  # the schema of Jenkins's xUnit plugin has it on a suite only
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _mutant(suite: Element, receipt: Receipt, row: Row) -> None:
    group = row.spec or rows.place(row)[0] or "falsify"
    case = _add(suite, "testcase", classname=group, name=row.id, time=f"{row.seconds:.3f}")
    story = plain.whole(explanation.of_row(receipt, row))
    verdict = rows.verdict(receipt, row)
    reason = rows.why(row) if rows.standing(receipt, row) == "accepted" else rows.cause(receipt, row)
    message = ": ".join(filter(None, [verdict, row.drift or reason]))
    if status := receipt.status_of(row):
        _add(case, "error" if status == Exit.CANNOT_JUDGE else "failure", story, type=verdict, message=message)
        return
    if verdict not in ("proved", CAUGHT):
        _add(case, "skipped", message=message)
    _add(case, "system-out", story)


def _place(suite: Element, place: account.Place) -> None:
    case = _add(suite, "testcase", classname="falsify.unjudged", name=place.location, time="0")
    tag = "failure" if place.status == "unpinned" else "error" if place.blocking else "skipped"
    _add(case, tag, message=f"{place.verdict}: {place.says}")


def _new_test(suite: Element, group: new_tests.NewTestGroup) -> None:
    story = plain.lines(new_tests.explain(group).advice)
    for test in group.tests:
        case = _add(suite, "testcase", classname="falsify.tests", name=test.id, time="0")
        if group.standing == "proof":
            _add(case, "system-out", story)
        else:
            _add(case, "failure" if group.standing == "finding" else "skipped", story, message=group.says)


def _gate(suite: Element, gate: Gate) -> None:
    case = _add(suite, "testcase", classname="falsify.gates", name=gate.name, time=f"{gate.seconds:.3f}")
    if gate.status != 0:
        tag = "error" if gate.status is None else "failure"
        _add(case, tag, gate.output, type="gate", message=f"{explanation.gate_status(gate)}: {gate.command}")


def _add(parent: Element, tag: str, text: str = "", /, **attributes: str) -> Element:
    """XML has no way at all to write most control characters, so they are made visible."""
    element = SubElement(parent, tag, {name: one_line(value) for name, value in attributes.items()})
    element.text = preformatted(text) or None
    return element
