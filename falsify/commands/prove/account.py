"""The account: one status, with its evidence, for each changed line and each removal."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from falsify.changes.comparison import Compared
from falsify.changes.hunks import Hunk, flattened, walk
from falsify.changes.pieces import is_documentation
from falsify.changes.waivers import Waiver
from falsify.commands.prove.mutants import Planned
from falsify.commands.prove.platforms import Platforms
from falsify.commands.prove.subproject import SubProject
from falsify.commands.prove.table import Judged, reason_for
from falsify.languages.diff import new_lines, split_lines
from falsify.languages.source import load
from falsify.model.notes import NOTES
from falsify.model.receipt import AccountEntry
from falsify.model.words import code
from falsify.proof import findings
from falsify.proof.findings import Status
from falsify.proof.protection import is_crash

STOPPED = "The run stopped before it was judged."
_SAME = "Only comments, layout, order or the names of locals changed."
_MOVED = "It only moved, or follows a new name."
_UNREAD = "Nothing reads it, or it means what it did."
_NOTHING_TO_BREAK = "It has nothing that can be taken away."


class _Verdict(NamedTuple):
    status: Status
    rows: tuple[str, ...] = ()
    reason: str = ""
    blocking: bool = False


class Account:
    """Of one sub-project. `pending` are the mutants that a stopped run had yet to judge, and None if it finished."""

    def __init__(
        self, sub: SubProject, judged: Iterable[Judged], waivers: Sequence[Waiver], pending: Iterable[Planned] | None
    ) -> None:
        self._sub, self._pieces, self._waivers, self._is_complete = sub, sub.pieces, waivers, pending is None
        self._unfinished = {hunk for planned in pending or () for hunk in planned.hunks}
        self._platforms = Platforms(sub)
        self._evidence: defaultdict[Hunk, list[Judged]] = defaultdict(list)
        for each in judged:
            for hunk in each.planned.hunks:
                self._evidence[hunk].append(each)
        self._main, self._without_effect = set(self._pieces.main), set(self._pieces.without_effect)
        self._by_file = defaultdict(list)
        for hunk in self._pieces.hunks:
            self._by_file[hunk.place.path].append(hunk)

    def entries(self, file: Compared, shown_as_added: Collection[int] | None) -> list[AccountEntry]:
        """`shown_as_added` are the lines of git's diff, where git knows the file."""
        path, hunks = file.file.path, self._by_file[file.file.path]
        if file.file.after is None:
            return [_entry(path, self._of_removed_file(hunks), None)]
        changed = set(_added_lines(file) if shown_as_added is None else shown_as_added)
        verdicts = {line: (_Verdict("no-effect", reason=_SAME), "") for line in changed}
        for hunk, verdict in self._outside_the_pieces(file):
            verdicts |= dict.fromkeys(changed.intersection(_lines(file, hunk)), (verdict, _scope(hunk)))
        for hunk in hunks:
            lines = changed.intersection(_lines(file, hunk)) or _lines(file, hunk)
            for line, verdict in self._by_line(file, hunk, sorted(lines)):
                earlier = verdicts.get(line, (None,))[0]
                if not earlier or earlier.status == "test" or _rank(verdict) <= _rank(earlier):
                    verdicts[line] = verdict, _scope(hunk)
        removals = [_entry(path, self._of_hunk(hunk), None, _scope(hunk)) for hunk in hunks if not hunk.new]
        removals = [entry for entry in removals if entry.status != "no-effect"]
        return [*_joined(path, verdicts), *removals] or [_entry(path, _Verdict("no-effect", reason=_SAME), None)]

    def _outside_the_pieces(self, file: Compared) -> Iterator[tuple[Hunk, _Verdict]]:
        moves = self._pieces.moves
        for hunk in file.hunks:
            if hunk.place.is_test:
                yield hunk, _Verdict("test")
            elif hunk in moves.moved:
                yield hunk, _Verdict("no-effect", reason=_MOVED)
        for removal, hunk in moves.renamed.items():
            if hunk.place.path == file.file.path:
                yield hunk, self._of_hunk(removal)

    def _by_line(self, file: Compared, hunk: Hunk, lines: list[int]) -> Iterator[tuple[int, _Verdict]]:
        unreached = self._unreached_lines(file, hunk) if self._is_complete and hunk in self._main else {}
        for line in lines:
            if reason := self._platforms.reason_at(hunk.place.path, line):
                yield line, _Verdict("not-judged", reason=reason)
            elif (verdict := self._of_hunk(hunk, line)).blocking or line not in unreached:
                yield line, verdict
            elif unreached[line]:
                yield line, self._as_unreached(hunk, line, verdict)
            else:  # it was only carried over
                yield line, _Verdict("noted", reason=NOTES["older-gap"]) if verdict.status == "pinned" else verdict

    def _of_hunk(self, hunk: Hunk, line: int | None = None, seen: frozenset[Hunk] = frozenset()) -> _Verdict:
        """The status of one of a hunk's lines, or of the hunk as a whole."""
        pieces = self._pieces
        evidence = [each for each in self._evidence[hunk] if _covers(each, line)]
        if reader := next(filter(_is_only_read, evidence), None):
            return self._unpinned(hunk, line, f"{code(reader.row.failed[0])} only reads its text, and does not run it.")
        if proofs := [each for each in evidence if each.outcome != "no-proof"]:
            statuses = {each: findings.status_of(each.row, each.is_cleared) for each in proofs}
            status = findings.combined(statuses.values())
            if status == "pinned" and hunk in self._unfinished:
                return _Verdict("not-judged", reason=STOPPED, blocking=True)
            rows = [each.row for each in proofs if statuses[each] == status]
            reason = "" if status == "unpinned" else rows[0].why or rows[0].note
            return _Verdict(status, tuple(dict.fromkeys(row.id for row in rows)), reason)
        if pieces.files[hunk.place.path].file.after and (excuse := self._platforms.excuse(hunk)):
            return _Verdict("not-judged", reason=excuse)
        if hunk in pieces.supporting:
            users = [self._of_hunk(user, None, seen | {hunk}) for user in pieces.supporting[hunk] if user not in seen]
            status = findings.of_supporting_code(each.status for each in users)
            alike = [each for each in users if each.status == status] or [_Verdict(status, reason=_NOTHING_TO_BREAK)]
            return alike[0]._replace(rows=tuple(dict.fromkeys(row for each in alike for row in each.rows)))
        if hunk in self._without_effect:
            return _Verdict("no-effect", reason=_MOVED if pieces.moves.only_follows_a_rename(hunk) else _UNREAD)
        if not self._is_complete and not evidence:
            return _Verdict("not-judged", reason=STOPPED, blocking=True)
        if hunk.role == "removed" and not evidence:
            is_renamed = hunk in pieces.moves.renamed
            return _Verdict("no-effect", reason=_MOVED) if is_renamed else _Verdict("noted", reason=NOTES["unused"])
        if hunk in pieces.noted:
            return _Verdict("noted", reason=NOTES[pieces.noted[hunk]])
        if line is not None and (whole := self._of_hunk(hunk)).status == "pinned":
            return whole
        return _Verdict("not-judged", reason=_why_no_proof(evidence[0]) if evidence else _NOTHING_TO_BREAK)

    def _of_removed_file(self, hunks: list[Hunk]) -> _Verdict:
        verdicts = [self._of_hunk(hunk) for hunk in hunks if self._evidence[hunk]]
        if verdicts:
            return min(verdicts, key=_rank)
        has_own_code = any(hunk.role != "import" for hunk in hunks)
        note = NOTES["documentation" if hunks and is_documentation(hunks[0].place.path) else "unused"]
        return _Verdict("noted", reason=note) if has_own_code else _Verdict("no-effect", reason=_MOVED)

    def _unreached_lines(self, file: Compared, hunk: Hunk) -> dict[int, bool]:
        """The lines of simple statements that no test runs, but for placeholders and notes, and whether each is new."""
        path, found = hunk.place.path, dict[int, bool]()
        for statement, place in walk(hunk.new, hunk.place):
            body = flattened(place.owner.blocks[0]) if place.owner and place.owner.blocks else []
            is_placeholder = place.function and place.owner and not place.owner.stub and len(body) == 1
            must_run = not (statement.blocks or statement.name or statement.head_without_notes == "" or is_placeholder)
            if must_run and self._sub.tests_reaching(path, (statement.start, statement.start + 1)) == frozenset():
                is_new = statement.code not in self._pieces.old_heads
                found |= dict.fromkeys(file.lines_of(statement.start, statement.end), is_new)
        return found

    def _as_unreached(self, hunk: Hunk, line: int, verdict: _Verdict) -> _Verdict:
        """The survivor before such a line, if there is one, is what keeps the tests out of it."""
        if findings.combined([verdict.status], is_reached=False) == verdict.status:
            return verdict
        before = [each for each in self._evidence[hunk] if each.outcome == "missed" and each.planned.line <= line]
        before = [each for each in before if each.planned.kind in ("always-true", "never-true", "case", "operand")]
        if nearest := max(before, key=lambda each: each.planned.line, default=None):
            return _Verdict(findings.status_of(nearest.row), (nearest.row.id,), nearest.row.why or nearest.row.note)
        return self._unpinned(hunk, line, "No test runs this code.")

    def _unpinned(self, hunk: Hunk, line: int | None, reason: str) -> _Verdict:
        """A finding that has no row, and so is waived by its place."""
        line = line or self._pieces.files[hunk.place.path].source.line_at(hunk.start)
        waiver = reason_for(self._waivers, [f"{hunk.place.path}:{line}"])
        return _Verdict("accepted", reason=waiver) if waiver else _Verdict("unpinned", reason=reason)


def _covers(judged: Judged, line: int | None) -> bool:
    """The outermost mutants speak for a hunk as a whole."""
    planned = judged.planned
    if line is None:
        return planned.lines is None or planned.kind == "stub" or judged.outcome == "caught"
    return planned.lines is None or line in planned.lines


def _is_only_read(judged: Judged) -> bool:
    """Whether the tests that run the code miss this mutant, and only one that looks at its text fails."""
    row = judged.row
    is_trip = judged.planned.kind == "stub" and any(is_crash(each.message) for each in row.failures)
    return judged.outcome == "no-proof" and row.verdict == "proved" and not is_trip and not judged.planned.note


def _why_no_proof(judged: Judged) -> str:
    row = judged.row
    if row.verdict == "proved":
        return f"{code(row.failed[0])} only trips over the value of a stub, and checks nothing."
    return f"Each break of it keeps the tests from reaching their checks, so none is a proof. {row.cause}"


def _rank(verdict: _Verdict) -> int:
    return findings.PRECEDENCE.index(verdict.status) if verdict.status in findings.PRECEDENCE else 99


def _lines(file: Compared, hunk: Hunk) -> list[int]:
    return [line for each in hunk.new for line in file.lines_of(each.start, each.end)]


def _scope(hunk: Hunk) -> str:
    own = [each.name for each in (*hunk.new, *hunk.old) if hunk.role in ("added", "removed")]
    return ".".join([*hunk.place.scope, *own[:1]])


def _added_lines(file: Compared) -> list[int]:
    old = split_lines(load(file.file.path, b"" if file.file.origin else file.file.before or b"").text)
    return new_lines(old, split_lines(file.source.text))


def _entry(path: str, verdict: _Verdict, lines: tuple[int, int] | None, scope: str = "") -> AccountEntry:
    status, rows, reason, blocking = verdict
    return AccountEntry(
        file=path, status=status, lines=lines, rows=list(rows), reason=reason, scope=scope, blocking=blocking
    )


def _joined(path: str, verdicts: dict[int, tuple[_Verdict, str]]) -> list[AccountEntry]:
    """One entry for each run of lines with the same status in the same def."""
    found: list[AccountEntry] = []
    for line, (verdict, scope) in sorted(verdicts.items()):
        entry, last = _entry(path, verdict, (line, line), scope), found[-1] if found else None
        is_alike = last and (last.status, last.reason, last.scope) == (entry.status, entry.reason, entry.scope)
        if last and last.lines and is_alike and last.lines[1] == line - 1:
            last.lines, last.rows = (last.lines[0], line), list(dict.fromkeys([*last.rows, *entry.rows]))
        else:
            found.append(entry)
    return found
