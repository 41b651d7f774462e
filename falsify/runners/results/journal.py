"""The journal: a file of JSON lines that falsify's own reporters write while tests run.

| `event`  | fields | meaning |
| `start`  | `test`, `at` | The test began. `at` is in seconds since the epoch. |
| `result` | `test`, `at`, `outcome`, `reason`, `failures`, `reran`, `replaces` | It ended. |
| `leave`  | `test` | It has subtests, which run and report in its place. |
| `late`   | `test`, `failures` | A hook that ran after this test's result has failed. |
| `broken` | `file`, `reason` | A test file did not load. |
| `turn`   | | The results since the last such event are those of one of `Job.turns`. |
| `end`    | | The runner went through all its tests. |
"""

import time
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from falsify.model.run import Failure, Outcome, Result
from falsify.runners.results.base import MOST_TESTS, Reader, Report, plain


class _Entry(msgspec.Struct):
    event: Literal["start", "leave", "result", "late", "broken", "turn", "end"]
    test: str = ""
    file: str = ""
    at: float = 0.0
    outcome: Outcome = "failed"
    reason: str = ""
    failures: tuple[Failure, ...] = ()
    reran: bool = False
    replaces: bool = False


class JournalReader(Reader):
    def __init__(self, path: Path, runner: str) -> None:
        self.source = f"by {runner}"
        self._path, self._runner = path, runner
        self._offset = 0
        self._started: dict[str, float] = {}
        self._report = Report()

    def report(self) -> Report:
        report = self._report
        for line in self._new_lines():
            try:
                self._take(msgspec.json.decode(line, type=_Entry))
            except msgspec.DecodeError as error:
                report.problem = f"the results of {self._runner} are damaged ({error})"
        if len(report.tests) > MOST_TESTS:
            report.problem = f"over {MOST_TESTS:,} results were reported"
        report.running = {test: time.monotonic() - (time.time() - at) for test, at in self._started.items()}
        report.unfinished = "" if report.is_sealed and not report.running else f"{self._runner} ended early"
        if (self.status or 0) > 0 and not (report.tests or report.turns or report.running or report.broken_modules):
            report.unbuilt = f"{self._runner} cannot start the suite"
        return report

    def _new_lines(self) -> list[bytes]:
        if not self._path.exists():
            return []
        with self._path.open("rb") as file:
            file.seek(self._offset)
            *lines, _unfinished = file.read().split(b"\n")
        self._offset += sum(len(line) + 1 for line in lines)
        return lines

    def _latest(self, test: str) -> int:
        return max(place for place, (name, _) in enumerate(self._report.tests) if name == test)

    def _take(self, entry: _Entry) -> None:
        report = self._report
        failures = tuple(
            replace(failure, message=plain(failure.message.encode()), detail=plain(failure.detail.encode()))
            for failure in entry.failures
        )
        if entry.event == "start":
            self._started[entry.test] = entry.at
        elif entry.event == "leave":
            self._started.pop(entry.test, None)
        elif entry.event == "result":
            if entry.replaces:
                del report.tests[self._latest(entry.test)]
            seconds = entry.at - self._started.pop(entry.test, entry.at)
            report.add(entry.test, Result(entry.outcome, entry.reason, failures, entry.reran, seconds))
        elif entry.event == "late":
            place = self._latest(entry.test)
            result = report.tests[place][1]
            report.tests[place] = entry.test, replace(result, outcome="failed", failures=result.failures + failures)
        elif entry.event == "broken":
            report.broken_modules[entry.file] = plain(entry.reason.encode())
        elif entry.event == "turn":
            report.turns.append(Report(report.tests))
            report.tests = []
        else:
            report.is_sealed = True
