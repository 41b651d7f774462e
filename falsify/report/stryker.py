"""The mutation-testing report format, which Stryker's viewer and dashboard read."""

import re
from typing import Any

from falsify.model.receipt import Receipt, Row, Site, Verdict
from falsify.model.words import one_line
from falsify.report import explanation, plain, rows, summary
from falsify.report.json import dumps

# The viewer counts Killed and Timeout as detected, so only a proof may have either. It leaves the two errors out of
# its score, so a run that finished but not as declared is Survived, and lowers it.
_STATUSES: dict[Verdict, str] = {
    "stale": "CompileError",
    "unviable": "CompileError",
    "baseline-red": "RuntimeError",
    "crashed": "RuntimeError",
    "timeout": "RuntimeError",
    "not-loaded": "NoCoverage",
}
_PROOFS = {"red": "Killed", "hang": "Timeout"}
_LANGUAGES = {"py": "python", "pyi": "python", "rs": "rust", "js": "javascript", "ts": "typescript", "sh": "bash"}
_NOWHERE = "(mutants with no location)"


def render(receipt: Receipt) -> str:
    files: dict[str, dict[str, Any]] = {}
    lines: dict[str, list[str]] = {}
    unplaced: list[dict[str, Any]] = []
    for row in receipt.mutants:
        # A mutant has one location in this format. To repeat it at each of its sites would inflate the counts.
        site = next((site for site in row.sites if site.file in receipt.sources), None)
        if site is None:
            unplaced.append(_mutant(receipt, row))
            continue
        if site.file not in files:
            source, suffix = receipt.sources[site.file], site.file.rpartition(".")[2]
            language = _LANGUAGES.get(suffix, suffix if suffix.isalnum() else "text")
            files[site.file] = {"language": language, "source": source, "mutants": []}
            lines[site.file] = re.split("\r\n|\r|\n", source)
        place = {"location": _location(site, lines[site.file]), "replacement": site.replacement}
        files[site.file]["mutants"].append(_mutant(receipt, row) | place)
    reason = f"Not judged: the run is incomplete, {summary.pending(receipt)}."
    for name in [] if summary.is_complete(receipt) else receipt.pending or ["the run"]:
        unplaced.append({"id": name, "mutatorName": "pending", "status": "Pending", "statusReason": reason})
    if unplaced:
        files[_NOWHERE] = _listing(unplaced)
    version = {"version": receipt.versions["falsify"]} if "falsify" in receipt.versions else {}
    report = {
        "schemaVersion": "2",
        "thresholds": {"high": 100, "low": 100},  # each declared mutant has to be proved
        "framework": {"name": "falsify", **version},
        "config": {"summary": "".join(summary.headline(receipt)), "command": summary.command(receipt)},
        "files": files,
        "testFiles": _test_files(receipt),
    }
    return dumps(report)


def _mutant(receipt: Receipt, row: Row) -> dict[str, Any]:
    status = _status(row)
    mutant = {
        "id": row.id,
        "mutatorName": "+".join(dict.fromkeys(edit.kind for edit in row.edits)) or "edit",
        "description": f"{one_line(row.id)}: {rows.edit(row)}",
        "status": status,
        "statusReason": f"{row.shown_verdict}. {plain.whole(explanation.of_row(receipt, row))}",
        "duration": round(row.seconds * 1000, 3),
    }
    return mutant | {"killedBy": row.failed} if status == "Killed" else mutant


def _status(row: Row) -> str:
    if row.shown_verdict in ("accepted", "noted", "drift"):
        return "Ignored"
    if row.verdict == "proved":
        return _PROOFS[row.claim.expect]
    if row.verdict == "survived" and row.survival == "not-reached":
        return "NoCoverage"
    return _STATUSES.get(row.verdict, "Survived")


def _location(site: Site, lines: list[str]) -> dict[str, Any]:
    return {"start": _position(site.line, site.column, lines), "end": _position(site.end_line, site.end_column, lines)}


def _position(line: int, column: int, lines: list[str]) -> dict[str, int]:
    before = lines[line - 1][: column - 1] if 0 < line <= len(lines) else ""
    return {"line": max(line, 1), "column": max(column, 1) + _units(before) - len(before)}


def _units(text: str) -> int:
    """The length of `text` to the viewer, which is JavaScript and so counts UTF-16 units."""
    return len(text) + sum(character > "\uffff" for character in text)


def _listing(mutants: list[dict[str, Any]]) -> dict[str, Any]:
    """A made-up file with one id a line, because the format has no place for a mutant outside a file."""
    names = [one_line(mutant["id"]) for mutant in mutants]
    for line, (mutant, name) in enumerate(zip(mutants, names, strict=True), 1):
        mutant["location"] = {"start": {"line": line, "column": 1}, "end": {"line": line, "column": _units(name) + 1}}
    return {"language": "text", "source": "\n".join(names) + "\n", "mutants": mutants}


def _test_files(receipt: Receipt) -> dict[str, Any]:
    """The new tests, and those that `killedBy` names. The viewer refuses a reference that it cannot resolve."""
    files: dict[str, Any] = {}
    killers = {test for row in receipt.mutants if _status(row) == "Killed" for test in row.failed}
    for test in sorted(killers.union(test.id for test in receipt.tests)):
        tests = files.setdefault(rows.file_of(test) or "tests", {"tests": []})["tests"]
        tests.append({"id": test, "name": one_line(rows.short_name(test))})
    return files
