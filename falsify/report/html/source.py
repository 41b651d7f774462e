"""The source, or the change, highlighted, with each line marked by its status."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.util import ClassNotFound
from unidiff.patch import PatchedFile

from falsify.model.receipt import Receipt, Row
from falsify.model.words import common_ends, preformatted, printable
from falsify.report import account, change_tables, rows
from falsify.report.account import Place
from falsify.report.change import Change
from falsify.report.html.results import Result

_CONTEXT = 3
_FEWEST_FOLDED = 6
_FILE_HEADER = re.compile(r'(?:---|\+\+\+) "?(?:[ab]/|/dev/null)')
_DIFF_KINDS = {"+": "added", "-": "removed", "@": "hunk"}


@dataclass(frozen=True)
class Note:
    """A sentence that is shown in the change, about the lines above it. A finding's note links to its `result`."""

    status: str
    sentence: str
    result: Result | None = None


@dataclass
class Line:
    """`number` is 0 for a line that the change removed. `results` are those that are reported at this line."""

    number: int
    code: str
    change: str = ""
    mark: str = ""
    results: list[Result] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


@dataclass
class Listing:
    """One file. Each of `parts` is a run of lines, with whether it is folded away. `notes` are about no one line."""

    path: str
    parts: list[tuple[bool, list[Line]]]
    marks: Counter[str]
    notes: list[Note]
    results: list[Result]
    is_subject: bool
    """It has code that the run set out to judge. A file of tests has none, nor has one outside the change."""

    @property
    def has_finding(self) -> bool:
        return any(result.explanation.standing == "finding" for result in self.results)


def listings(receipt: Receipt, results: Sequence[Result]) -> list[Listing]:
    """The files with a finding come first, and those with no lines to show last."""
    changes = Change(receipt).files
    by_file: dict[str, list[Result]] = {}
    for result in results:
        files = [site.file for site in result.row.sites] if result.row else [result.file]
        for file in dict.fromkeys(files):
            by_file.setdefault(file, []).append(result)
    places: dict[str, list[Place]] = {}
    for place in account.places(receipt) if receipt.account else []:
        places.setdefault(place.file, []).append(place)
    paths = sorted({*changes, *(by_file.keys() & receipt.sources.keys()), *places})
    found = [_listing(receipt, path, changes.get(path), by_file.get(path, []), places.get(path, [])) for path in paths]
    return sorted(found, key=lambda listing: (not listing.has_finding, not listing.is_subject, not listing.parts))


def diff_lines(diff: str) -> Iterator[tuple[str, Markup]]:
    """The kind and the markup of each line. Where one line takes the place of another, their difference is marked."""
    lines = preformatted(diff).split("\n")
    signs = "".join("@" if _FILE_HEADER.match(line) else line[:1] or " " for line in lines)
    marked = {}
    for pair in re.finditer(r"(?<!-)-\+(?!\+)", signs):
        start, end = common_ends(lines[pair.start()][1:], lines[pair.start() + 1][1:])
        for at in (pair.start(), pair.start() + 1):
            line, stop = lines[at], len(lines[at]) - end
            marked[at] = Markup("{}<mark>{}</mark>{}").format(line[: start + 1], line[start + 1 : stop], line[stop:])
    for at, line in enumerate(lines):
        yield _DIFF_KINDS.get(signs[at], ""), marked.get(at, escape(line))


def _listing(
    receipt: Receipt, path: str, patch: PatchedFile | None, results: list[Result], places: list[Place]
) -> Listing:
    source = receipt.sources.get(path, "")
    texts = re.split("\r\n|\r|\n", source.rstrip("\r\n")) if source else []
    current = {number: Line(number, text) for number, text in enumerate(texts, 1)}
    removed: dict[int, list[Line]] = {}
    for hunk in patch or []:
        number = hunk.target_start + (not hunk.target_length)
        for line in hunk:
            text = line.value.rstrip("\r\n")
            if line.is_removed:
                removed.setdefault(number, []).append(Line(0, text, "removed"))
            elif line.is_added or line.is_context:
                current.setdefault(number, Line(number, text)).change = "added" if line.is_added else ""
                number += 1
    for result in results:
        if line_of_result := current.get(_line_in(path, result)):
            line_of_result.results.append(result)
    notes = []
    if places:
        notes = _mark_by_account(receipt, current, places, results)
    elif not receipt.account:
        _mark_by_rows(receipt, path, current, [result.row for result in results if result.row])
    _highlight(path, [current[number] for number in sorted(current)])
    _highlight(path, [line for run in removed.values() for line in run])
    lines = []
    for number in sorted({*current, *removed}):
        lines += [*removed.get(number, []), *([current[number]] if number in current else [])]
    marks = Counter(line.mark for line in lines if line.mark)
    is_subject = any(place.wants_a_test for place in places) if receipt.account else bool(results)
    return Listing(path, _folded(lines), marks, notes, results, is_subject)


def _line_in(path: str, result: Result) -> int:
    """The line of this file at which a result is shown. A mutant may have edits in several files."""
    if result.file == path or not result.row:
        return result.line
    return next(site.line for site in result.row.sites if site.file == path)


def _mark_by_account(
    receipt: Receipt, lines: dict[int, Line], places: list[Place], results: list[Result]
) -> list[Note]:
    """Give each changed line its status, and each place its notes. Return the notes that have no line."""
    findings = {result.id: result for result in results if result.row and result.explanation.standing == "finding"}
    unplaced: list[Note] = []
    end = max(lines, default=0)
    for place in places:
        numbers = (number for first, last in place.ranges for number in range(max(first, 1), min(last, end) + 1))
        covered = [lines[number] for number in numbers if number in lines]
        for line in covered:
            line.mark = place.verdict
        own = [row for row in place.evidence if row.id in findings]
        notes = [Note(place.verdict, change_tables.unnoticed(receipt, row), findings[row.id]) for row in own]
        if not notes and (not covered or (place.says and place.status != "no-effect")):
            notes = [Note(place.verdict, place.says)]
        (covered[-1].notes if covered else unplaced).extend(notes)
    return unplaced


def _mark_by_rows(receipt: Receipt, path: str, lines: dict[int, Line], mutants: list[Row]) -> None:
    """One survivor makes a line unpinned, whatever else is caught there."""
    on_line: dict[int, set[str]] = {}
    for row in mutants:
        standing = rows.standing(receipt, row)
        mark = "unpinned" if standing == "finding" and row.verdict in ("survived", "not-loaded") else standing
        sites = [site for site in row.sites if site.file == path]
        first = rows.place(row)[1] if sites[0] is row.sites[0] else sites[0].line
        covered = {first}
        # That a test notices a stub says nothing of each line of the function.
        if mark != "proof" or all(edit.kind != "stub" for edit in row.edits):
            for site in sites:
                covered.update(range(site.line, min(site.end_line + (site.end_column > 1), site.line + len(lines))))
        for number in covered:
            on_line.setdefault(number, set()).add(mark)
    for number, line in lines.items():
        marks = on_line.get(number, set())
        if "unpinned" in marks:
            line.mark = "unpinned"
        elif marks and marks <= {"proof", "accepted", "open"} and marks != {"open"}:
            line.mark = "accepted" if "accepted" in marks else "pinned"
        elif marks or (line.code.strip() and (line.change or receipt.kind != "prove")):
            line.mark = "not judged"


def _highlight(path: str, lines: Sequence[Line]) -> None:
    """Replace each line's code with its markup."""
    if not lines:
        return
    try:
        lexer = get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    text = "".join(f"{printable(line.code)}\n" for line in lines)
    for line, markup in zip(lines, highlight(text, lexer, HtmlFormatter(nowrap=True)).split("\n"), strict=False):
        line.code = Markup(markup)


def _folded(lines: list[Line]) -> list[tuple[bool, list[Line]]]:
    """Long runs of lines that are far from any result and any change are folded."""
    notable = (
        at for at, line in enumerate(lines) if line.change or line.results or line.mark not in ("", "not judged")
    )
    near = {at + step for at in notable for step in range(-_CONTEXT, _CONTEXT + 1)}
    parts = []
    for is_far, run in groupby(enumerate(lines), key=lambda pair: pair[0] not in near):
        part = [line for _, line in run]
        parts.append((is_far and len(part) >= _FEWEST_FOLDED, part))
    return parts
