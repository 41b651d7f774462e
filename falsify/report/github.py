"""GitHub Actions: workflow commands that annotate the mutated lines, and the table in the step summary."""

import os
from collections.abc import Iterator, Mapping

from falsify.model.errors import FalsifyError
from falsify.model.receipt import Receipt, Row
from falsify.model.words import code, ends, one_line, preformatted
from falsify.report import account, discovery, explanation, markdown, new_tests, plain, rows, summary
from falsify.report.change import Change
from falsify.report.document import Explanation, Standing
from falsify.report.output import print_document

_Annotation = tuple[Standing, str, dict[str, object]]
"""How it is marked, its message and its properties."""
_LEVELS = {"finding": "error", "open": "warning", "proof": "notice", "accepted": "notice"}
_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def render(receipt: Receipt) -> str:
    """GitHub shows only the first few annotations of each level, so what matters most comes first."""
    headline = "".join(summary.headline(receipt))
    said = "\n".join([headline, *summary.caveats(receipt)])
    lines = [_command("notice" if summary.is_complete(receipt) else "error", said, {"title": "falsify"})]
    for gate in receipt.gates:
        if gate.status != 0:
            title = f"gate {gate.name}: {explanation.gate_status(gate)}"
            lines.append(_command("error", f"{gate.command}\n{ends(gate.output)}", {"title": title}))
    levels = _LEVELS | {"finding": "warning"} if receipt.advisory else _LEVELS
    annotations = sorted(_annotations(receipt), key=lambda annotation: rows.urgency(annotation[0]))
    return "".join([*lines, *(_command(levels[mark], said, place) for mark, said, place in annotations)])


def _annotations(receipt: Receipt) -> Iterator[_Annotation]:
    change = Change(receipt)
    for group in new_tests.groups(receipt):
        if group.standing == "finding":
            found = change.place_of_test(group.function)
            line = {"file": receipt.prefix + found[0], "line": found[1]} if found else {}
            yield _annotation(group.id, new_tests.explain(group), line)
    for place in account.without_a_row(receipt):
        if place.standing == "finding" or receipt.kind != "prove":
            line = {"file": receipt.prefix + place.file, "line": place.line or 1} if place.file else {}
            yield _annotation(place.location, place.explanation(), line)
    if receipt.kind == "discover":
        explained = [gap for group in discovery.groups(receipt) for gap in group.gaps]
    else:
        # On the diff of a pull request, a notice for each break that was caught would bury the findings.
        shown = (row for row in receipt.mutants if receipt.kind == "check" or receipt.status_of(row))
        explained = [discovery.Gap(row, explanation.of_row(receipt, row)) for row in shown]
    for row, explained_row in explained:
        yield _annotation(row.id, explained_row, _place(row, receipt.prefix))


def _annotation(name: str, explained: Explanation, place: Mapping[str, object]) -> _Annotation:
    """A job's log shows a message without its title, so the message starts with the title."""
    title = one_line(f"{name}: {explained.verdict}")
    subject = [explained.name] if explained.name != code(name) else []
    said = "\n".join([title, *subject, ends(plain.whole(explained))])
    return explained.standing, said, {**place, "title": title}


def show(receipt: Receipt) -> None:
    print_document(render(receipt))
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "ab") as file:
                file.write(f"\n\n{markdown.render(receipt)}".encode())  # apart from whatever the step wrote before
        except OSError as error:
            raise FalsifyError(f"Cannot write to {path}, which GITHUB_STEP_SUMMARY names: {error.strerror}.") from error


def _place(row: Row, prefix: str) -> dict[str, object]:
    if row.verdict == "stale" or not row.sites:
        return {"file": prefix + row.spec, "line": 1} if row.spec else {}
    site = row.sites[0]
    place: dict[str, object] = {"file": prefix + site.file, "line": site.line}
    if site.end_line == site.line:  # GitHub takes columns only within one line
        return place | {"endLine": site.line, "col": site.column, "endColumn": max(site.column, site.end_column - 1)}
    return place | {"endLine": site.end_line - (site.end_column == 1)}


def _command(level: str, message: str, properties: dict[str, object]) -> str:
    listed = ",".join(f"{name}={one_line(str(value)).translate(_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{preformatted(message).translate(_MESSAGE)}\n"
