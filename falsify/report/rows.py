"""Phrases about one mutant and its tests, from which tables and explanations are made.

They are sentences in the sense of `model.words`: users' text is in backtick spans.
"""

import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import accumulate

from falsify.model import Edit
from falsify.model.explanations import SURVIVALS
from falsify.model.receipt import Counts, Obligation, Receipt, Row
from falsify.model.stored import CAUGHT
from falsify.model.words import code, describe_edits, plural, shorten, shorten_code, some
from falsify.report.document import Standing

MOST_LISTED = 20

_ON_BASE = {"survived": "survived", "caught": "already caught", "new-code": "new code", "unknown": "unknown"}
_OBLIGATIONS: dict[Obligation, str] = {
    "baseline": "the tests pass with nothing broken",
    "viable": "the broken code still loads",
    "read": "the tests used the broken file",
    "declared": "the failure is in the test's own body",
    "confirmed": "the failure comes again",
    "restored": "the tests pass again afterwards",
}
_PATH = re.compile(r"/|^\.$|\.(py|[cm]?[jt]sx?)$")


def standing(receipt: Receipt, row: Row) -> Standing:
    if receipt.status_of(row):
        return "finding"
    if row.shown_verdict in ("accepted", "noted"):
        return "accepted"
    return "proof" if row.verdict == "proved" and not row.drift else "open"


def urgency(mark: Standing) -> int:
    """A sort key that puts findings first, and leaves proofs and accepted survivors in their order."""
    return {"finding": 0, "open": 1}.get(mark, 2)


def verdict(receipt: Receipt, row: Row) -> str:
    """The verdict as a report names it."""
    return CAUGHT if receipt.kind == "discover" and row.shown_verdict == "proved" else row.shown_verdict


def place(row: Row) -> tuple[str, int]:
    """The file and the line at which a row is reported. They are empty and 0 where they are not known."""
    if row.sites:
        return row.sites[0].file, row.line or row.sites[0].line
    return next((edit.file for edit in row.edits if edit.file), ""), row.line


def is_guard(row: Row) -> bool:
    return [edit.kind for edit in row.edits] == ["delete_guard"]


def edit(row: Row) -> str:
    """What was broken, and where."""
    return describe_edits(row.edits, row.sites, row.label)


def bare_edit(row: Row) -> str:
    """What was broken, for a reader who has been told where."""
    return describe_edits([Edit(edit.kind, edit.args, scope=edit.scope) for edit in row.edits], label=row.label)


def where(row: Row) -> str:
    """Such as `cart.py:4`, in a span."""
    file, line = place(row)
    return code(shorten(f"{file}:{line}" if line else file or row.spec or row.id, 300))


def hunks(row: Row) -> str:
    """The diff, without its header if it is of one file."""
    return row.diff[row.diff.find("\n@@") + 1 :] if row.diff.count("\n+++ ") == 1 else row.diff


def file_of(test: str) -> str:
    """The file or folder with which a test's id starts, or nothing if it starts with none."""
    start, _, name = test.partition("::")
    return start if name and _PATH.search(start) else ""


def short_name(test: str) -> str:
    """A test's id without its file."""
    return test.partition("::")[2] if file_of(test) else test


def functions(receipt: Receipt, tests: Iterable[str]) -> list[str]:
    """The ids of these tests, with the cases of one test function given once, as that function."""
    return list(dict.fromkeys(receipt.cases.get(test, test) for test in tests))


def some_tests(tests: Sequence[str]) -> str:
    return first_few([code(shorten(short_name(test), 200)) for test in tests])


def first_few(names: Sequence[str], most: int = 3, length: int = 80) -> str:
    """The first name, those after it that fit within `length`, and how many more there are."""
    count = max(1, sum(total <= length for total in accumulate(map(len, names[:most]))))
    return ", ".join(names[:count]) + (f" and {len(names) - count} more" if names[count:] else "")


def expected(row: Row) -> str:
    """What must go RED."""
    claim = row.claim
    if claim.expect == "green":
        return "nothing (expected green)"
    names = some_tests(claim.falsifiers)
    if claim.expect == "hang":
        return f"{names}, by hanging"
    return f"{names} (×{claim.failures})" if isinstance(claim.failures, int) else names


def catchers(row: Row) -> Sequence[str]:
    """The tests that noticed a mutant, by failing or by hanging as declared."""
    return row.claim.falsifiers if row.claim.expect == "hang" else row.failed


def observed(row: Row) -> str:
    """The counts, and what they amount to where that takes more than the verdict."""
    counts = str(row.counts) if row.counts else ""
    if counts and row.assertions:
        counts += f" ({row.assertions[1]} of {plural(row.assertions[0], 'assertion')} failed)"
    if row.verdict == "baseline-red" and row.baseline:
        return "" if row.baseline == Counts() else f"without the edit, {row.baseline}"
    if row.verdict == "survived" and row.survival:
        return "; ".join(filter(None, [counts, SURVIVALS[row.survival]]))
    if manner := unusual_proof(row):
        return manner if row.claim.expect == "hang" or not counts else f"{manner}: {counts}"
    return counts


def unusual_proof(row: Row) -> str:
    """How a proof differs from a test that went RED, if it does."""
    if row.verdict != "proved" or row.claim.expect == "red":
        return ""
    return "green as declared" if row.claim.expect == "green" else "hang as declared: it overran the time limit"


def reservations(row: Row) -> list[str]:
    """Clauses on what a reader might wrongly take the verdict to cover."""
    clauses = [
        unchecked([row]),
        row.cases_gone and f"{plural(len(row.cases_gone), 'case')} gone",
        row.cases_new and f"{plural(len(row.cases_new), 'case')} new",
    ]
    return [clause for clause in clauses if clause]


def unchecked(rows: Iterable[Row]) -> str:
    """A clause on the obligations of a proof that the runner of these rows could not check."""
    names = dict.fromkeys(name for row in rows for name in row.unchecked)
    listed = ", ".join(f"{code(name)} (that {_OBLIGATIONS[name]})" for name in names)
    return listed and f"not checked: {listed}"


def listed_tests(row: Row) -> list[tuple[str, list[str]]]:
    """The lists of tests that a report names beside the verdict, each with its title."""
    lists = (
        ("Also failed, as allowed", row.also_failed),
        ("Cases that ran only without the mutant", row.cases_gone),
        ("Cases that ran only with the mutant", row.cases_new),
    )
    return [(title, tests) for title, tests in lists if tests]


def suite(row: Row) -> str:
    """The tests that ran, and the names of the variables that a run of them needs."""
    tests = code(shorten(shlex.join(row.suite), 1000)) if row.suite else "all the tests"
    variables = f", with {some(row.variables, MOST_LISTED)} set" if row.variables else ""
    return f"{tests} under {code(shorten(row.runner, 100))}{variables}"


def message(row: Row) -> str:
    """The first failure's message, shortened. This is users' text, not in a span."""
    return shorten_code(row.failures[0].message.strip()) if row.failures else ""


def base_name(receipt: Receipt) -> str:
    """The base, as prose."""
    return shorten(receipt.base.revision.replace("`", "'"), 40) if receipt.base else "the base"


def gain(receipt: Receipt, row: Row) -> str:
    """A clause for a break that the base's tests miss and today's catch."""
    is_gain = row.base == "survived" and row.shown_verdict == "proved"
    return f"missed on {base_name(receipt)}, caught now" if is_gain else ""


def before(receipt: Receipt, row: Row) -> str:
    """What the same mutant did on the base."""
    return gain(receipt, row) or (_ON_BASE[row.base] if row.base else "")


def cause(receipt: Receipt, row: Row) -> str:
    """The reason for the verdict, with the input that shows a survivor and the tests that used to catch it."""
    said = [row.cause]
    if (found := row.difference) and found.call not in row.cause:
        call, mutant, now = (code(shorten_code(text)) for text in (found.call, found.mutant, found.now))
        other = f"{mutant}, not {now}" if mutant != now else f"another {mutant}, which only looks the same"
        said.append(f"{call} then gives {other}.")
    if lost := [test for test in functions(receipt, row.lost_with) if short_name(test) not in row.cause]:
        said.append(f"On {base_name(receipt)}, {some_tests(lost)} caught this.")
    return " ".join(filter(None, said))


def why(row: Row) -> str:
    """Why the mutant was declared, or why it may survive."""
    return row.why or row.note


def fix(row: Row) -> str:
    """The next step, unless the row needs none."""
    return "" if row.shown_verdict in ("accepted", "noted", "drift") else row.fix


def drift(row: Row) -> str:
    return row.drift and f"`falsify repair` would mend this spec: {row.drift}"
