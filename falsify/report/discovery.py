"""What the report of `discover` says: one entry for each line, function or file that wants a test."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from falsify.model.receipt import Receipt, Row
from falsify.model.stored import CAUGHT
from falsify.model.words import code, plural
from falsify.report import explanation, rows
from falsify.report.document import Block, Bullets, Code, Explanation, Paragraph

_Key = TypeVar("_Key")
_MOST_OTHERS = 5


class Gap(NamedTuple):
    """A line, function or file that wants a test. `row` is the first of the mutants that it stands for."""

    row: Row
    explanation: Explanation


class GapGroup(NamedTuple):
    heading: str
    gaps: list[Gap]
    counted_as: tuple[str, str] | None = None
    """For the headline: the noun for one gap, and the words that follow it."""


def groups(receipt: Receipt) -> list[GapGroup]:
    """Those that have gaps, the most pressing first."""
    by_verdict = _grouped(sorted(receipt.mutants, key=rows.place), lambda row: rows.verdict(receipt, row))

    def having(*verdicts: str) -> list[Row]:
        return sorted((row for verdict in verdicts for row in by_verdict.pop(verdict, [])), key=rows.place)

    def gap(row: Row, *advice: Block, name: str = "") -> Gap:
        name = name or f"{rows.where(row)} {rows.bare_edit(row)}"
        return Gap(row, Explanation(name, rows.verdict(receipt, row), rows.standing(receipt, row), advice))

    having(CAUGHT, "unviable")
    red = [gap(row, _says(row), Code(row.excerpt), name="The suite") for row in having("baseline-red")[:1]]
    unloaded = _grouped(having("not-loaded"), lambda row: rows.place(row)[0])
    cut = _grouped(having("timeout", "crashed"), rows.place)
    accepted = [gap(row, Paragraph(rows.why(row))) for row in having("accepted")]
    uncaught = having(*by_verdict)
    dead = _grouped((row for row in uncaught if row.dead_function), lambda row: (rows.place(row)[0], row.dead_function))
    uncalled = [
        gap(first, _never_called(1 + len(rest)), name=f"{rows.where(first)} {code(first.dead_function)}")
        for first, *rest in dead.values()
    ]
    # On each line a guard leads, and after it a mutant whose way of surviving is known.
    uncaught.sort(key=lambda row: (rows.place(row), not rows.is_guard(row), not row.survival))
    live = _grouped((row for row in uncaught if not row.dead_function), rows.place)
    lines = [gap(first, *explanation.advice(receipt, first), *_also(rest)) for first, *rest in live.values()]
    guards = [line for line in lines if rows.is_guard(line.row)]
    others = [line for line in lines if not rows.is_guard(line.row)]
    found = [
        GapGroup("Baseline", red),
        GapGroup("Unpinned guards", guards, ("unpinned guard", "")),
        GapGroup("Other uncaught mutants", others, ("other line" if guards else "line", " with an uncaught mutant")),
        GapGroup("Never called", uncalled, ("function", " that no test calls")),
        GapGroup(
            "Not loaded",
            [gap(first, _says(first), name=code(file)) for file, (first, *_) in unloaded.items()],
            ("file", " that no test was seen to load"),
        ),
        GapGroup("Cut short", [gap(first, _says(first)) for first, *_ in cut.values()]),
        GapGroup("Accepted", accepted),
    ]
    return [group for group in found if group.gaps]


def score(receipt: Receipt) -> list[str]:
    """The findings, counted. There is nothing to say if no mutant was judged."""
    if any(row.verdict == "baseline-red" for row in receipt.mutants):
        return ["the suite is not green, so its mutants cannot be judged"]
    if counted := [(len(group.gaps), *group.counted_as) for group in groups(receipt) if group.counted_as]:
        return [", ".join(plural(count, noun) + rest for count, noun, rest in counted)]
    if not any(row.verdict in ("proved", "survived") for row in receipt.mutants):
        return []
    if receipt.unjudged:
        return ["no finding in what was judged"]
    survived = any(row.verdict == "survived" for row in receipt.mutants)
    return ["only accepted mutants survived" if survived else "no mutant survived"]


def tally(receipt: Receipt) -> str:
    counts = Counter(rows.verdict(receipt, row) for row in receipt.mutants)
    listed = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    return f"{plural(len(receipt.mutants), 'mutant')} in {receipt.seconds:.1f} s: {listed}"


def _also(mutants: list[Row]) -> list[Bullets]:
    listed = [f"{rows.bare_edit(row)}: {row.verdict}" for row in mutants[:_MOST_OTHERS]]
    listed += [f"and {len(mutants) - _MOST_OTHERS} more"] if mutants[_MOST_OTHERS:] else []
    return [Bullets("Also on this line", listed)] if listed else []


def _never_called(count: int) -> Paragraph:
    survived = f"{plural(count, 'mutant')} in it survived"
    return Paragraph(f"No test calls this function, so {survived}. Write a test that does, or delete the function.")


def _says(row: Row) -> Paragraph:
    return Paragraph(f"{row.cause} {row.fix}".strip())


def _grouped(mutants: Iterable[Row], key: Callable[[Row], _Key]) -> dict[_Key, list[Row]]:
    groups: dict[_Key, list[Row]] = {}
    for row in mutants:
        groups.setdefault(key(row), []).append(row)
    return groups
