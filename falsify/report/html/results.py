"""What the page lists and a reader can choose: each mutant, each new test, and each place that no row speaks for."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

from falsify.model.errors import Exit
from falsify.model.receipt import Receipt, Row
from falsify.model.words import code, plural
from falsify.report import account, change_tables, explanation, new_tests, rows, summary
from falsify.report.change import Change
from falsify.report.document import Explanation, ShellCommand

_PARAMETERS = re.compile(r"\([^()]*\)?")


@dataclass(frozen=True)
class Result:
    """`kind` and `id` make its address: `m` for a mutant, `t` for a test, `p` for a place.

    `title` and `summary` are the sentences of its line in a list, and `words` is what else the filter finds it by.
    """

    kind: str
    id: str
    explanation: Explanation
    title: str
    summary: str
    file: str
    line: int
    words: str = ""
    row: Row | None = None
    caught: tuple[Row, ...] = ()
    """For a test: the mutants under which it failed."""
    listed_as: str = ""
    """For a mutant in a function that no test calls: the id of the one that stands for them all in the list."""


def results(receipt: Receipt) -> list[Result]:
    """The findings come first."""
    change = Change(receipt)
    tests = (_test(group, change) for group in new_tests.groups(receipt))
    # What `prove` leaves unjudged without harm, such as a changelog, has only a note on the change.
    places = (each for each in account.without_a_row(receipt) if each.standing == "finding" or not receipt.account)
    found = [*_mutants(receipt), *tests, *map(_place, places)]
    return sorted(found, key=lambda result: rows.urgency(result.explanation.standing))


def _test(group: new_tests.NewTestGroup, change: Change) -> Result:
    explained = new_tests.explain(group)
    if group.verdict == "cannot fail":
        explained = replace(explained, advice=[*explained.advice, _waiver(group.id)])
    file, line = change.place_of_test(group.function) or (rows.file_of(group.function), 0)
    title, says = f"new test {group.name}", f"{group.says} {group.fix}".strip()
    ids = [test.id for test in group.tests]
    return Result("t", ids[0], explained, title, says, file, line, " ".join(ids), caught=group.caught)


def _place(place: account.Place) -> Result:
    name = place.location if place.ranges else f"{place.location} {place.scope} {place.says[:40]}"
    return Result("p", name, place.explanation(), place.where, place.says, place.file, place.line)


def _mutants(receipt: Receipt) -> Iterator[Result]:
    mutants = summary.findings_first(receipt)
    if receipt.kind == "discover":
        mutants.sort(key=lambda row: (not receipt.status_of(row), bool(row.dead_function), not rows.is_guard(row)))
    context = {path: _code_around(text) for path, text in receipt.sources.items()}
    uncalled: dict[tuple[str, str], list[Row]] = {}
    for row in mutants:
        if row.dead_function:
            uncalled.setdefault((rows.place(row)[0], row.dead_function), []).append(row)
    for row in mutants:
        file, line = rows.place(row)
        words = " ".join([*_words(row), context.get(file, {}).get(line, "")])
        result = Result("m", row.id, _explain(receipt, row), *_sentences(receipt, row), file, line, words, row)
        match uncalled.get((file, row.dead_function)):
            case [first, *others] if first is row:
                title = f"No test calls {code(row.dead_function)} ({rows.where(row)})"
                yield replace(result, title=title, summary=f"{plural(1 + len(others), 'mutant')} in it survived")
            case [first, *_]:
                yield replace(result, listed_as=first.id)
            case _:
                yield result


def _sentences(receipt: Receipt, row: Row) -> tuple[str, str]:
    standing, title = rows.standing(receipt, row), rows.edit(row)
    if standing == "proof":
        says = f"noticed by {rows.some_tests(rows.functions(receipt, rows.catchers(row)))}"
        says = "; ".join(filter(None, [says, rows.gain(receipt, row)]))
    elif standing == "accepted":
        says = rows.why(row) or rows.observed(row)
    elif receipt.kind == "prove" and not row.drift:
        title, says = f"{rows.where(row)} {change_tables.unnoticed(receipt, row)}", change_tables.remedy(row)
    else:
        # A fix that ends in a colon makes no sense without the excerpt that follows it.
        says = rows.drift(row) or (row.cause if row.fix.endswith(":") else row.fix or row.cause)
    return title, (f"{code(row.id)} · " if row.spec else "") + "; ".join([says, *rows.reservations(row)])


def _explain(receipt: Receipt, row: Row) -> Explanation:
    """The row's explanation, with the commands that only the page has room for."""
    explained, commands = explanation.of_row(receipt, row), []
    if row.spec:
        purpose, command = ("To repair its spec", "repair") if row.drift else ("To judge it again", "check")
        name = [*["--"] * row.id.startswith("-"), row.id]
        commands.append(ShellCommand(purpose, shlex.join(["falsify", command, *name])))
    elif row.verdict == "proved" and row.command:
        commands.append(ShellCommand("To keep it as a spec", row.command))
    if receipt.kind == "prove" and receipt.status_of(row) == Exit.NOT_PROVED:
        commands += [] if row.spec else [_waiver(row.id)]
        explained = replace(explained, verdict=change_tables.verdict(row))
    return replace(explained, advice=[*explained.advice, *commands])


def _waiver(name: str) -> ShellCommand:
    return ShellCommand("To waive it, end a commit message with", change_tables.waiver(name))


def _words(row: Row) -> Iterator[str]:
    yield from (row.dead_function, row.cause, rows.why(row), rows.message(row))
    yield from (*row.claim.falsifiers[:50], *row.failed[:50], *row.lost_with[:50])
    for edit in row.edits:
        yield from (edit.scope or "", *(argument[:1000] for argument in edit.args))


def _code_around(source: str) -> dict[int, str]:
    """For each line: itself, and the heads of the blocks that hold it, such as its function's, going by indentation."""
    found = {}
    heads: list[tuple[int, str]] = []
    for number, line in enumerate(re.split("\r\n|\r|\n", source), 1):
        text, indent = line.strip()[:200], len(line) - len(line.lstrip())
        if text and not text.startswith((")", "{")):
            while heads and heads[-1][0] >= indent:
                heads.pop()
            found[number] = " ".join([*(head for _, head in heads), text])
            heads.append((indent, _PARAMETERS.sub(" ", text)))
    return found
